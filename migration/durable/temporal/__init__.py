"""A chain as a Temporal workflow."""
