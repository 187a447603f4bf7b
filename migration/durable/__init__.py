"""Runs that outlive a process: LangGraph keeps the checkpoints, and Temporal spreads the work."""
