"""What the codemod sees of a file, whatever its format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class UnreadableSource(Exception):
    """A file cannot be read as Python source. The message is the cause."""


class Location(NamedTuple):
    """A place as the user sees it. Both numbers count from 1, and markdown cells count."""

    line: int
    cell: int | None = None


class Source(ABC):
    """A file as one Python module with `\\n` line ends."""

    def __init__(self, path: Path, original: bytes, text: str, skipped: Mapping[int, str]) -> None:
        self.path = path
        self.original = original
        self.text = text
        self.skipped = skipped
        """Lines of `text` that stand for code that could not be read, each with the reason."""

    @abstractmethod
    def locate(self, line: int) -> Location:
        """Return where a line of `text` is in the file."""

    @abstractmethod
    def render(self, new_text: str) -> bytes:
        """Return the file with `new_text` for `text`, and every other byte as it was."""


Change = tuple[Source, str]
