"""Read `key: value` records: JSON, and what models write in its place.

Punctuation between values is forgiven. The values themselves are never repaired: one that is not
certain comes back as UNSURE. The position only moves forward, so time is linear.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from . import asides, syntax
from .errors import unreadable
from .strings import QUOTES, UNSURE, is_one_string, may_go_on, unescape

MAX_DEPTH = 100

_WRAPPERS = re.compile(
    "answer|arg(?:ument)?s|data|decision|output|parameters|response|result|rout(?:e|er|ing)",
    re.IGNORECASE,
)
_CLOSERS = {"{": "}｝", "｛": "}｝", "[": "]", "(": ")"}
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None}
_NESTED = {list, tuple}
_JSON = json.JSONDecoder(object_pairs_hook=tuple)  # pairs keep a repeated key


class Bare(str):
    """Text that stood without quotes."""


@dataclass
class Record:
    """The fields of an object, or of a run of `key: value` without braces."""

    braced: bool
    fields: list[tuple[str, Any]] = field(default_factory=list)
    wrapped: list["Record"] = field(default_factory=list)  # as in {"result": {...}}
    closed: bool = False


class RecordReader:
    """Reads records from `text`; `cut_off` says that its end is not the end of a value."""

    def __init__(self, text: str, cut_off: bool) -> None:
        self._text = text
        self._cut_off = cut_off
        self._at = 0
        self._try_json = True

    def read(self, start: int) -> tuple[Record, int]:
        """Return the record whose opening brace, or first key, is at `start`, and its end."""
        braced = self._text[start] in "{｛"
        if self._try_json and syntax.JSON_OPENING.match(self._text, start):
            try:
                pairs, end = _JSON.raw_decode(self._text, start)
                if _NESTED.isdisjoint([type(value) for _, value in pairs]):
                    return Record(braced, list(pairs), closed=True), end
            except (ValueError, RecursionError):
                self._try_json = False  # each of its errors costs a pass over the text
        self._at = start + braced
        return self._record("}｝" if braced else "", depth=1), self._at

    def _record(self, closers: str, depth: int) -> Record:
        record = Record(braced=bool(closers))
        while True:
            if self._closes(closers or "}｝"):
                record.closed = True
                return record
            key = syntax.KEY.match(self._text, self._at)
            if not key or (key["word"] and not closers):
                return record
            quoted = key["quoted"]
            name = unescape(quoted[1:-1], quoted[0]) if quoted else key["field"] or key["word"]
            if name is UNSURE:
                return record
            self._at = _end_of(syntax.SPACE, self._text, key.end())
            if plain := syntax.PLAIN_STRING.match(self._text, self._at):  # only to be quick
                self._at = plain.end()
                record.fields.append((name, plain[0][1:-1]))
            elif depth == 1 and self._text.startswith("{", self._at) and _WRAPPERS.fullmatch(name):
                self._at += 1
                record.wrapped.append(self._record("}｝", depth + 1))
            elif "\n" in self._text[key.end() : self._at] and syntax.KEY.match(
                self._text, self._at
            ):
                record.fields.append((name, UNSURE))  # empty, or nested by indentation
            else:
                value = self._value(closers, depth, name, not quoted)
                if isinstance(value, list) and not self._goes_on(self._at, closers, bare_key=True):
                    value = UNSURE  # only the start of a text, as in `[urgent] help`
                record.fields.append((name, value))

    def _value(self, closers: str, depth: int, key: str = "", bare_key: bool = False) -> Any:
        first = self._text[self._at : self._at + 1]
        if self._text.startswith("```", self._at):
            return UNSURE
        if python := syntax.PYTHON_OPENING.match(self._text, self._at):
            return self._python_string(python, closers)
        if first in QUOTES:
            return self._string(closers, bare_key)
        if first not in _CLOSERS or (first == "(" and not closers):
            return self._bare(closers, key, bare_key)
        if depth >= MAX_DEPTH:
            raise unreadable(f"The reply is nested more than {MAX_DEPTH} levels deep.")
        self._at += 1
        if first in "[(":
            return self._items(_CLOSERS[first], depth + 1)
        if self._text.startswith("{", self._at):  # doubled, as in a prompt template
            inner = self._value(closers, depth + 1)
            return inner if self._closes("}") else UNSURE
        record = self._record(_CLOSERS[first], depth + 1)
        if not record.closed or any(value is UNSURE for _, value in record.fields):
            return UNSURE
        return {name: _as_text(value) for name, value in record.fields}

    def _items(self, closer: str, depth: int) -> Any:
        items = []
        while not self._closes(closer):
            start = self._at
            items.append(_as_text(self._value(closer, depth)))
            if self._at == start:
                return UNSURE
        return UNSURE if any(item is UNSURE for item in items) else items

    def _python_string(self, opening: re.Match[str], closers: str) -> Any:
        """Read a string that has a prefix or triple quotes."""
        start, quote = opening.end(), opening["quote"]
        end = self._text.find(quote, start)
        if len(quote) == 3 and end >= 0:
            self._at = end + 3
            is_whole = self._goes_on(self._at, closers, bare_key=True)
            value = unescape(self._text[start:end], quote[0]) if is_whole else UNSURE
        else:
            self._at = opening.start("quote")
            value = self._string(closers, bare_key=False)
        is_raw = opening["prefix"] == "r" and value is not UNSURE
        return self._text[start : self._at - len(quote)] if is_raw else value

    def _string(self, closers: str, bare_key: bool) -> Any:
        """Read to the first quote after which the record goes on."""
        text, left = self._text, self._text[self._at]
        start, right = self._at + 1, QUOTES[left]
        strays = braces = 0
        self._at = len(text)
        for mark in syntax.MARKS[left].finditer(text, start):
            char = mark[0]
            if char in "{}":
                braces += 1 if char == "{" else -1
            elif char == "\n" and strays and not closers:  # prose that quotes a field
                self._at = mark.start()
                break
            elif char in left + right:
                # In `"see {"a": "b"} here"`, the quote before the brace belongs to the text.
                may_end = char in right and not (strays and braces > 0)
                if may_end and self._goes_on(mark.end(), closers, bare_key, strays):
                    self._at, body = mark.end(), text[start : mark.start()]
                    if not strays:
                        is_cut = self._at == len(text) and may_go_on(body, char, self._cut_off)
                        return UNSURE if is_cut else unescape(body, left)
                    if closers not in ("]", ")") and is_one_string(body, left + right, strays):
                        return unescape(body, left)
                    break
                strays += 1
        passed = text[start : self._at]
        if syntax.SWALLOWED.search(passed) or asides.has_closing_tag(passed):
            raise unreadable("A quotation in the reply is not closed.")
        return UNSURE

    def _bare(self, closers: str, key: str, bare_key: bool) -> Any:
        """Read a number, a constant, or text up to the end of its line."""
        text, start = self._text, self._at
        is_input = syntax.plain_key(key) == "nextinputs"
        word = syntax.WORD.match(text, start)
        if word and self._goes_on(word.end(), closers, bare_key=True):
            value = _scalar(word[0])
            if not (is_input and bare_key):  # there, a word may be the start of a sentence
                self._at = word.end()
                is_placeholder = is_input and isinstance(value, Bare)  # as in `...` or `string`
                return UNSURE if is_placeholder or self._may_be_cut(closers) else value
        end = syntax.BARE_END.search(text, start)
        assert end  # the pattern matches at the end of the text
        self._at = end.start()
        if self._may_be_cut(closers) or end[0] in ("{", "｛") or closers in ("]", ")"):
            return UNSURE
        if is_input and not (bare_key and self._ends_bare_input(closers)):
            return UNSURE
        line = text[start : self._at].strip()
        if is_input and (not line.strip(".…") or (closers and syntax.OTHER_KEY.search(line))):
            return UNSURE
        return _scalar(line.rstrip(",，") if closers else line)

    def _ends_bare_input(self, closers: str) -> bool:
        """Say whether nothing follows that could be more of an unquoted input."""
        at = _end_of(syntax.SEPARATOR, self._text, self._at)
        if key := syntax.KEY.match(self._text, at):
            return not key["word"]
        return bool((syntax.OBJECT_END if closers else syntax.REPLY_END).match(self._text, at))

    def _goes_on(self, end: int, closers: str, bare_key: bool, strays: int = 0) -> bool:
        """Say whether what stands at `end` can follow a value."""
        text = self._text
        at = _end_of(syntax.SEPARATOR, text, end)
        separator = text[end:at]
        if text.startswith(tuple(closers or "}｝"), at):
            return True
        if closers in ("]", ")"):
            return bool(separator.strip())
        if key := syntax.KEY.match(text, at):
            if strays % 2:
                name = key["quoted"][1:-1] if key["quoted"] else bare_key and key["field"]
                return bool(name and re.fullmatch(syntax.FIELD_KEY, name))
            return bool(key["quoted"] or (separator and (key["field"] or bare_key)))
        if not closers and (at == len(text) or "\n" in separator or text.startswith("<", at)):
            return not (strays and self._cut_off)
        set_apart = separator or text.startswith(("// ", "/* "), at)
        if strays % 2 == 0 and set_apart and syntax.COMMENT.match(text, at):
            return True
        if strays:
            return False
        if not self._cut_off and syntax.LAST_PARAGRAPH.match(text, end):  # the brace is left out
            return True
        cut = at == len(text) or (separator.strip() and syntax.CUT_KEY.match(text, at))
        return bool(cut or syntax.UNBRACED_END.match(text, at))

    def _may_be_cut(self, closers: str) -> bool:
        return self._at == len(self._text) and (self._cut_off or bool(closers))

    def _closes(self, closers: str) -> bool:
        """Pass separators and comments, and then one of `closers` if it is next."""
        self._at = _end_of(syntax.GAP, self._text, self._at)
        found = self._text.startswith(tuple(closers), self._at)
        self._at += found
        return found


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _scalar(word: str) -> Any:
    if not syntax.NUMBER.fullmatch(word):
        return _CONSTANTS.get(word.lower(), Bare(word))
    try:
        return json.loads(word)
    except ValueError:  # more digits than Python converts
        return UNSURE


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Bare) else value
