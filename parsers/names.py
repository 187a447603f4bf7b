"""Match what the model wrote to a destination: by its whole name, never by likeness."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Optional

from .strings import QUOTES

_PAIRS = {**QUOTES, **dict(zip("*_[({<【《（", "*_])}>】》）"))}
_MAX_LAYERS = 8
_MAX_FOLDED = 500  # normalizing a long run of accents takes quadratic time
_NOT_PART_OF_A_LABEL = re.compile(
    r"```+(?:\w*(?=\r?\n))?|</?(?:s|b|answer|output|destination|route)>|<\|\w+\|>"
    r"|<< OUTPUT[^<>]*>>|\ufeff"
)
BULLET = re.compile(r"\s*(?:[-*•+]|\d{1,3}[.)])\s")
_LEAD_IN = re.compile(
    rf"""{BULLET.pattern} | \#+\s | [-=]?> | →
    | \** (?:(?:my|the|final|correct|best)[ ]){{0,3}}
      (?: answer|category|choice|class(?:ification)?|decision|department|label|output|result
        | route|team|答案|路由|类别|分类|部门 ) \** \s*[:：] (?:\*\*(?=\s))?""",
    re.VERBOSE | re.IGNORECASE,
)


class Names:
    """The destinations and the default's name. With `destinations` None, any name may exist."""

    def __init__(self, destinations: Optional[Sequence[str]], default: str) -> None:
        self.open_ended = destinations is None
        self.default = default
        self._destinations = dict.fromkeys(destinations or ())
        self._exact = {name for name in self._destinations if name.lower() != default.lower()}

    def find(self, written: str) -> Optional[str]:
        """Return the known name that `written` is, apart from case and decoration."""
        if written in self._exact:
            return written
        text = written.strip()
        for _ in range(_MAX_LAYERS):
            if text.lower() == self.default.lower():
                return self.default
            if text in self._destinations:
                return text
            if len(text) <= _MAX_FOLDED and (matches := self._by_folded.get(_fold(text))):
                return matches[0] if len(matches) == 1 else None
            if not (text := _unwrap(text).strip()):
                break
        return None

    def find_label(self, answer: str) -> Optional[str]:
        """Return the known name that is the whole of `answer`."""
        label = _NOT_PART_OF_A_LABEL.sub("", answer).strip()
        lead_in = _LEAD_IN.match(label)
        return self.find(label) or (self.find(label[lead_in.end() :]) if lead_in else None)

    def mentioned(self, prose: str) -> set[str]:
        folded = _fold(prose)
        return {
            name
            for key, names in self._by_folded.items()
            if key in folded and re.search(rf"(?<!\w){re.escape(key)}(?!\w)", folded, re.ASCII)
            for name in names
        }

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in self._destinations:
            index.setdefault(_fold(name), []).append(name)
        return index


names_of = lru_cache(maxsize=128)(Names)  # so that a router indexes its names once


def _unwrap(text: str) -> str:
    """Return what one layer of decoration holds, if any. Half a pair is none: it shows a cut."""
    if len(text) > 2 and text[-1] in _PAIRS.get(text[0], ""):
        return text[1:-1]
    return text[:-1] if text.endswith((".", "。", "!", "！")) and not text.endswith("..") else ""


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold().replace("\\_", "_")
