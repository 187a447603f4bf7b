"""Read logs back. Nothing here imports LangChain."""
