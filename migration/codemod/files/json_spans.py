"""Find and replace values in JSON text without reformatting the rest."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from .lines import split_lines

_decode = json.JSONDecoder().raw_decode
_PUNCTUATION = re.compile(r"[\s,:]*")


def children(text: str, start: int) -> Iterator[tuple[str | int, slice]]:
    """Yield the key or index, and the place, of each value in the object or array at `start`.

    The text must be valid JSON.
    """
    start = _skip(text, start)
    position = _skip(text, start + 1)
    index = 0
    while text[position] not in "]}":
        key: str | int = index
        if text[start] == "{":
            key, position = _decode(text, position)
            position = _skip(text, position)
        _, end = _decode(text, position)
        yield key, slice(position, end)
        position, index = _skip(text, end), index + 1


def dump_like(model: str, value: str, *, ensure_ascii: bool) -> str:
    """Write `value` in the style of `model`: one JSON string, or an array with a string a line."""
    if model.startswith('"'):
        return json.dumps(value, ensure_ascii=ensure_ascii)
    places = [place for _, place in children(model, 0)]
    opening, closing = (
        (model[: places[0].start], model[places[-1].stop :]) if places else ("[", "]")
    )
    separator = model[places[0].stop : places[1].start] if len(places) > 1 else "," + opening[1:]
    # Editors differ in what they escape, so an unchanged line keeps its spelling.
    spelled = {json.loads(model[place]): model[place] for place in places}
    items = [
        spelled.get(line) or json.dumps(line, ensure_ascii=ensure_ascii)
        for line in split_lines(value)
    ]
    return opening + separator.join(items) + closing if items else "[]"


def _skip(text: str, position: int) -> int:
    found = _PUNCTUATION.match(text, position)
    return found.end() if found else position
