"""Make the rest of a project run on another LangChain line."""

from .table import canonical, kind

__all__ = ["canonical", "kind"]
