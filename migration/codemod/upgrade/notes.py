"""What an upgrade tells its user."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Note(NamedTuple):
    """Something left for the user to do or to know. `line` counts in the text that was given."""

    path: Path | None
    line: int | None
    code: str
    message: str


class Upgrade(NamedTuple):
    texts: dict[Path, str]
    """The new text of each file that changed."""
    notes: list[Note]
