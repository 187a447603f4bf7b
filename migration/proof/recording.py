"""The recording file: JSON Lines of a header, the exchanges, the output and how the run ended.

People commit these files, so every version that was ever written must stay readable.
"""

import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Optional
from uuid import uuid4

from ...callbacks.text import shorten
from .keyboard import Typed
from .reply_format import decode_reply, encode_reply
from .requests import subject_of
from .tape import Exchange

FORMAT, VERSION = "chainkeep-recording", 1
_HEADER_LIMIT = 100_000


class RecordingError(Exception):
    """A recording cannot be made or read."""


@dataclass
class Ending:
    exit_code: int
    exception: Optional[str] = None  # the type of one that nothing caught


@dataclass
class Recording:
    langchain: str
    keys: list[str]  # the names of environment variables, for which a replay needs a placeholder
    exchanges: list[Exchange] = field(default_factory=list)
    typed: Typed = field(default_factory=Typed)
    output: str = ""
    ending: Optional[Ending] = None  # none if the run was interrupted

    def encode(self, clean: Callable[[Any], Any]) -> bytes:
        lines = (json.dumps(line, ensure_ascii=False) + "\n" for line in self._lines(clean))
        # A lone surrogate becomes the escape that JSON has for it.
        return "".join(lines).encode("utf-8", "backslashreplace")

    def _lines(self, clean: Callable[[Any], Any]) -> Iterator[dict[str, Any]]:
        about = {"langchain": self.langchain, "keys": self.keys, "terminal": self.typed.at_terminal}
        yield {"format": FORMAT, "version": VERSION, **about}
        for request, reply in self.exchanges:
            yield {"request": clean(request), "reply": encode_reply(reply, clean)}
        for kind, text in ("typed", self.typed.text), ("output", self.output):
            yield from ({kind: line} for line in clean(text).splitlines(keepends=True))
        yield {"ending": self.ending and vars(self.ending)}


def is_recording(path: Path) -> bool:
    with path.open("rb") as file:
        return _header(file.readline(_HEADER_LIMIT)) is not None


def read_recording(path: Path) -> Recording:
    try:
        with path.open("rb") as file:
            return _parse(path, _header(file.readline(_HEADER_LIMIT)), file)
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {error.strerror}") from None


def write_whole(path: Path, content: bytes) -> None:
    """Replace the file in one step, or raise OSError and leave it as it was."""
    draft = path.with_name(f".chainkeep-{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _header(line: bytes) -> Optional[dict[str, Any]]:
    try:
        header = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return header if isinstance(header, dict) and header.get("format") == FORMAT else None


def _parse(path: Path, header: Optional[dict[str, Any]], lines: Iterator[bytes]) -> Recording:
    if header is None:
        raise RecordingError(f"{path} is not a recording: make one with `chainkeep record`")
    if header.get("version") != VERSION:
        version = shorten(json.dumps(header.get("version")), 20)
        raise RecordingError(f"{path} is a version {version} recording: upgrade chainkeep")
    number, typed, output, ended = 1, [], [], False
    try:
        recording = Recording(_text(header["langchain"]), [_text(key) for key in header["keys"]])
        for line in lines:
            number += 1
            if not line.strip():
                continue
            entry = json.loads(line)
            if ended:
                raise ValueError("text after the end")
            if "request" in entry:
                recording.exchanges.append(_exchange(entry))
            elif "typed" in entry:
                typed.append(_text(entry["typed"]))
            elif "output" in entry:
                output.append(_text(entry["output"]))
            else:
                recording.ending, ended = entry["ending"] and Ending(**entry["ending"]), True
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise RecordingError(f"{path} is damaged at line {number}: record it again") from None
    if not ended:
        raise RecordingError(f"{path} is cut short after line {number}: record it again")
    recording.typed = Typed("".join(typed), bool(header.get("terminal")))
    recording.output = "".join(output)
    return recording


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError("not text")
    return value


def _exchange(entry: dict[str, Any]) -> Exchange:
    request = dict(entry["request"])
    if subject_of(request) is None:
        raise ValueError("a request for nothing")
    return Exchange(request, decode_reply(entry["reply"], is_chat="messages" in request))
