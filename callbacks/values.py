"""Turn whatever passes through a chain into JSON that is bounded and free of secrets."""

import dataclasses
import math
from collections import deque
from collections.abc import Mapping
from datetime import date, time, timedelta
from enum import Enum
from numbers import Number
from pathlib import PurePath
from typing import Any, Callable, Optional
from uuid import UUID

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langchain_core.prompt_values import ChatPromptValue, StringPromptValue
from langchain_core.runnables import Runnable

from .events import Event
from .replies import message_fields
from .secrets import Scrubber, is_secret, secrecy
from .shapes import REDACTED

TEXT_LIMIT = 1_000_000  # characters of one prompt, message or reply, or of a step's inputs
DEPTH_LIMIT = 20
_ITEM_COST = 20  # what a number or a list entry counts against the limit
_SHORT = 200  # text that is never cut
_LONG = 2_000  # a value that is logged only once in a trace
_WIDE = 20  # a dict whose entries are logged only once in a trace
_OVERLAP = 500  # scrubbed beyond a cut, so that no half of a key is left at its edge


class ValueWriter:
    """Converts the values of one trace, remembering its secrets and what it has logged."""

    def __init__(
        self, redact: Optional[Callable[[str], str]], report: Callable[[str, str], None]
    ) -> None:
        self.secrets = Scrubber()
        # Inputs of the trace that could be keys, until a step declares that it reads them.
        self.stowaways: set[str] = set()
        self._redact = redact
        self._report = report
        self._logged_values: set[int] = set()
        self._logged_entries: dict[Any, Any] = {}

    def text(self, text: str, limit: int = TEXT_LIMIT) -> str:
        if len(text) > limit + 2 * _OVERLAP:
            kept = limit // 2 + _OVERLAP
            head, tail = self._clean(text[:kept]), self._clean(text[-kept:])
            return f"{head[:-_OVERLAP]}[… cut from {len(text):,} characters …]{tail[_OVERLAP:]}"
        return self._clean(text)

    def whole(self, value: Any) -> Any:
        return value if self._is_plain(value) else self._convert(value, [TEXT_LIMIT], DEPTH_LIMIT)

    def fields(self, fields: Event) -> Event:
        """Convert the values of an event's own fields, each with the whole limit to itself."""
        return {name: self.whole(value) for name, value in fields.items()}

    def news(self, value: Any, *, repeat: bool = False) -> Any:
        """Convert a step's inputs or outputs, abbreviating bulk that the trace already holds.

        Pipelines hand each step all that came before, so logging it all would be quadratic.
        """
        if self.stowaways and isinstance(value, dict):
            value = {
                key: REDACTED if isinstance(item, str) and item in self.stowaways else item
                for key, item in value.items()
            }
        if type(value) is not list and self._is_plain(value):  # a list may have been logged before
            return value
        room = [TEXT_LIMIT]
        if not isinstance(value, dict):
            return self._once(value, room, repeat)
        entries = value
        if len(value) > _WIDE:
            logged = self._logged_entries
            if not repeat:
                entries = {k: v for k, v in value.items() if logged.get(k, logged) is not v}
            logged.update(entries)
        converted = self._mapping(entries, room, lambda item: self._once(item, room, repeat))
        if len(entries) < len(value):
            converted["…"] = f"[{len(value) - len(entries):,} more keys, logged earlier]"
        return converted

    def _is_plain(self, value: Any) -> bool:
        """Whether this is a short text, or a few of them, that can be logged as it is."""
        if self._redact is not None:
            return False
        kind = type(value)
        if kind not in (dict, list) or len(value) > _WIDE:
            texts: Any = (value,)
        else:
            texts = (*value, *value.values()) if kind is dict else value
        harmless = self.secrets.harmless
        for text in texts:
            if not isinstance(text, str):
                return False
            if text not in harmless and (len(text) > _LONG or self.secrets.scrub(text) != text):
                return False
        return kind is not dict or not any(map(secrecy, value))

    def _once(self, value: Any, room: list[int], repeat: bool) -> Any:
        if isinstance(value, str):
            if len(value) > _LONG and self._seen(hash(value)) and not repeat:
                start = self._clean(value[: _SHORT + _OVERLAP])[:-_OVERLAP]
                return f"{start}[… {len(value):,} characters, logged earlier]"
            return self._convert(value, room, DEPTH_LIMIT)
        before = room[0]
        converted = self._convert(value, room, DEPTH_LIMIT)
        if before - room[0] > _LONG and self._seen(hash(repr(converted))) and not repeat:
            room[0] = before
            return f"[a {type(value).__name__}, logged earlier]"
        return converted

    def _seen(self, digest: int) -> bool:
        seen = digest in self._logged_values
        self._logged_values.add(digest)
        return seen

    def _clean(self, text: str) -> str:
        text = self.secrets.scrub(text)
        if self._redact is None:
            return text
        try:
            return str(self._redact(text))
        except Exception as error:
            self._report("redact", f"the redact hook raised {type(error).__name__}")
            return REDACTED

    def _convert(self, value: Any, room: list[int], depth: int) -> Any:
        """`room` holds the characters that are left, which also bounds cyclic values."""
        if isinstance(value, str):
            text = (
                self._clean(value)
                if len(value) <= room[0]
                else self.text(value, max(room[0], _SHORT))
            )
            room[0] -= len(text)
            return text
        room[0] -= _ITEM_COST
        if value is None or (isinstance(value, int) and value.bit_length() < 1000):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else str(value)
        if not depth:
            return "[… nested too deeply]"
        try:
            if isinstance(value, (list, tuple)):
                return self._sequence(value, room, depth - 1)
            if BaseMessage in type(value).__mro__:
                value = message_fields(value)
            if self._is_plain(value):
                room[0] -= sum(map(len, (*value, *value.values())))
                return value
            if isinstance(value, (dict, Mapping)):
                return self._mapping(value, room, lambda item: self._convert(item, room, depth - 1))
            return self._convert(_simplify(value), room, depth - 1)
        except Exception:  # a user's object can raise anything
            kind = type(value).__name__
            if not type(value).__module__.startswith(("langchain", "langgraph", "chainkeep")):
                self._report("value", f"a value of type {kind} is logged as <{kind}>")
            return f"<{kind}>"

    def _mapping(
        self, mapping: Mapping[Any, Any], room: list[int], convert: Callable[[Any], Any]
    ) -> dict[str, Any]:
        converted: dict[str, Any] = {}
        for index, (key, item) in enumerate(list(mapping.items())):
            if room[0] < -TEXT_LIMIT:
                converted["…"] = f"[cut from {len(mapping):,} keys]"
                break
            name = self.secrets.scrub(str(key)[:1000])
            if name in converted:
                name = f"{name} #{index + 1}"
            room[0] -= len(name) + _ITEM_COST
            if secrecy(name) and is_secret(name, item):
                self.secrets.learn(item, name)
                converted[name] = REDACTED
            else:
                converted[name] = convert(item)
        return converted

    def _sequence(self, items: Any, room: list[int], depth: int) -> list[Any]:
        converted = []
        for item in items:
            if room[0] < 0:
                converted.append(f"[… cut from {len(items):,} items]")
                break
            room[0] -= _ITEM_COST
            converted.append(self._convert(item, room, depth))
        return converted


def _simplify(value: Any) -> Any:
    """Return an object's data. Never its repr, where clients and settings show their keys."""
    bases = type(value).__mro__  # `isinstance` is slow on pydantic's classes
    if ChatPromptValue in bases:
        return value.messages
    if StringPromptValue in bases:
        return value.text
    if Document in bases:
        return {"page_content": value.page_content, "metadata": value.metadata}
    if isinstance(value, deque):
        return list(value)
    if hasattr(value, "get_secret_value"):
        return REDACTED
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, (Number, date, time, timedelta, UUID, PurePath)):
        return str(value)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    if isinstance(value, (bytes, bytearray)):
        return f"<{len(value):,} bytes>"
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}"
    if isinstance(value, Runnable):
        return f"<{type(value).__name__}>"
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
    if hasattr(type(value), "model_fields") or hasattr(type(value), "__fields__"):
        return vars(value)
    raise TypeError("no JSON form")
