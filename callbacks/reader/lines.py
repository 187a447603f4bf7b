"""Find the events in a log file, whatever else shares it."""

import json
import os
from collections.abc import Iterator
from typing import Any, Optional, Union

from ..events import SCHEMA, Event

_decode = json.JSONDecoder().raw_decode
_EVENT_OPENING = '{"schema"'


class LogError(ValueError):
    """A log that cannot be read, or that lacks what was asked for."""


class LogFile:
    """Iterates over a file's events, and counts the lines that hold none."""

    def __init__(self, path: Union[str, "os.PathLike[str]"]) -> None:
        self.path = os.fspath(path)
        self.events = self.skipped = self._first_skipped = 0
        self._other_schema: Any = None

    def __iter__(self) -> Iterator[Event]:
        try:
            # A torn line may end in half a character.
            with open(self.path, encoding="utf-8-sig", errors="replace") as file:
                for number, line in enumerate(file, 1):
                    event = self._parse(line, 0) or self._parse_after_prefix(line)
                    if event:
                        self.events += 1
                        yield event
                    elif line.strip():
                        self.skipped += 1
                        self._first_skipped = self._first_skipped or number
        except OSError as error:
            raise LogError(f"cannot read {self.path}: {error.strerror}") from None
        if self.skipped and not self.events:
            why = self._schema_note() or "expected UTF-8 JSON Lines written by ChainLogger"
            raise LogError(f"{self.path} holds no chainkeep events: {why}")

    def remark(self) -> Optional[str]:
        """What the reader of the result should know, once the file has been read."""
        if not self.skipped:
            return None if self.events else f"{self.path} is empty: nothing has been logged to it"
        lines = "1 line, line" if self.skipped == 1 else f"{self.skipped:,} lines, first line"
        why = self._schema_note() or "torn, or written by something else"
        return f"{self.path}: skipped {lines} {self._first_skipped} ({why})"

    def _schema_note(self) -> Optional[str]:
        if isinstance(self._other_schema, int):
            return f"log format {self._other_schema} needs another version of chainkeep"
        return None

    def _parse(self, line: str, start: int) -> Optional[Event]:
        try:
            event: Event = _decode(line, start)[0]
            if type(event["event"]) is type(event["run_id"]) is type(event["trace_id"]) is str:
                if event["schema"] != SCHEMA:
                    self._other_schema = event["schema"]
                elif type(event["name"]) is str:
                    return event
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        return None

    def _parse_after_prefix(self, line: str) -> Optional[Event]:
        """An event may follow a `logging` format's prefix, or what a killed process left."""
        start = line.find(_EVENT_OPENING, 1)
        return self._parse(line, start if start > 0 else len(line) - len(line.lstrip()))
