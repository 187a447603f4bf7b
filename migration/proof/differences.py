"""Find where two values first differ, and show it so that whitespace can be seen."""

import json
from typing import Any, NamedTuple, Optional

from ...callbacks.secrets import scrub
from ...callbacks.text import shorten

_BEFORE, _AFTER = 40, 50  # characters shown around the first that differs
_VISIBLE = {" ": "·", "·": "\\xb7", "\\": "\\\\"}


class Words(str):
    """A side of a difference that is our description, and not a value."""


ABSENT = Words("(absent)")


class Difference(NamedTuple):
    what: str
    before: Any
    after: Any

    def describe(self, labels: tuple[str, str]) -> str:
        before, after = (side if isinstance(side, Words) else _scrubbed(side) for side in self[1:])
        if type(before) is type(after) is str:
            at = shared_start(before, after)
            start = max(0, at - _BEFORE)
            sides = [_excerpt(text, start, at + _AFTER) for text in (before, after)]
            pointer = [" " * (len(_excerpt(before[:at], start, at)) - 1) + "^"]
            if before == after:
                pointer = ["(the difference is inside a secret)"]
        else:
            sides, pointer = [_shown(before), _shown(after)], []
        margins = [f"{label}:".ljust(max(map(len, labels)) + 2) for label in labels]
        margins.append(" " * len(margins[0]))
        rows = [f"  {margin}{row}" for margin, row in zip(margins, sides + pointer)]
        return "\n".join([_escaped(scrub(self.what)), *rows])


def first_difference(what: str, before: Any, after: Any, path: str = "") -> Optional[Difference]:
    """Compare JSON data. The order of a dict's keys does not count."""
    if isinstance(before, dict) and isinstance(after, dict):
        pairs = [
            (f".{shorten(key, 60)}", before.get(key, ABSENT), after.get(key, ABSENT))
            for key in {**before, **after}
        ]
    elif isinstance(before, list) and isinstance(after, list):
        padded = zip([*before, ABSENT], [*after, ABSENT])
        pairs = [(f"[{index}]", *pair) for index, pair in enumerate(padded)]
    elif before == after and type(before) is type(after):
        return None
    else:
        place = f" at {path.lstrip('.')}" if path else ""
        return Difference(f"{what} differs{place}", before, after)
    for step, old, new in pairs:
        if difference := first_difference(what, old, new, path + step):
            return difference
    return None


def shared_start(one: str, other: str) -> int:
    unequal = (index for index, (a, b) in enumerate(zip(one, other)) if a != b)
    return next(unequal, min(len(one), len(other)))


def _scrubbed(value: Any) -> Any:
    return scrub(value) if isinstance(value, str) else value


def _excerpt(text: str, start: int, end: int) -> str:
    shown = _escaped("".join(_VISIBLE.get(letter, letter) for letter in text[start:end]))
    return f'"{"…" * (start > 0)}{shown}{"…" * (end < len(text))}"'


def _shown(value: Any) -> str:
    if type(value) is str:
        return _excerpt(value, 0, _BEFORE + _AFTER)
    text = scrub(value if isinstance(value, Words) else json.dumps(value, ensure_ascii=False))
    return _escaped(text[:200]) + "…" * (len(text) > 200)


def _escaped(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
