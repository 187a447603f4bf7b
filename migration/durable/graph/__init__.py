"""A chain as a LangGraph graph."""
