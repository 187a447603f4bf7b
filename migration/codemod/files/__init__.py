"""Find a project's files, read them as plain Python, and write them back as they were saved."""

from .discovery import discover, project_root
from .patch import diff
from .reading import read
from .source import Change, Location, Source, UnreadableSource
from .writing import write_all

__all__ = [
    "Change",
    "Location",
    "Source",
    "UnreadableSource",
    "diff",
    "discover",
    "project_root",
    "read",
    "write_all",
]
