"""Make the rest of a project run on another LangChain line."""

from .notes import Note, Upgrade
from .runner import upgrade
from .table import canonical

__all__ = ["Note", "Upgrade", "canonical", "upgrade"]
