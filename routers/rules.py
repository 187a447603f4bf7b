"""Rules that pick a route without a model."""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, Callable, Union

from ..chains.steps import Values

# A keyword, several keywords, a compiled pattern, or a predicate on the inputs.
Rule = Union[str, Collection[str], "re.Pattern[str]", Callable[[Values], object]]

# A letter or digit of a script that puts spaces between its words: not Thai, Chinese or Japanese.
SPACED = r"[^\W\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff]"


def route_by_rule(rules: Mapping[str, Rule], inputs: Values, text: str) -> str | None:
    """Return the route whose rule holds. If several do, the request is not an obvious one."""
    names = [name for name, rule in rules.items() if _holds(rule, inputs, text)]
    return names[0] if len(names) == 1 else None


def is_rule(rule: Any) -> bool:
    if isinstance(rule, re.Pattern):
        return isinstance(rule.pattern, str)
    if callable(rule):
        return not inspect.iscoroutinefunction(rule)  # its coroutine would always count as true
    words = [rule] if isinstance(rule, str) else rule
    is_list = isinstance(words, Collection) and len(words) > 0
    return is_list and all(isinstance(word, str) and word.strip() for word in words)


def _holds(rule: Rule, inputs: Values, text: str) -> bool:
    if callable(rule):
        return bool(rule(inputs))
    if not isinstance(rule, re.Pattern):
        rule = _keywords((rule,) if isinstance(rule, str) else tuple(rule))
    return rule.search(text) is not None


@lru_cache(maxsize=1024)
def _keywords(words: tuple[str, ...]) -> re.Pattern[str]:
    """Match whole words in any case, so that "bill" is not found in "billion"."""

    def whole(word: str) -> str:
        before = f"(?<!{SPACED})" if re.match(SPACED, word[0]) else ""
        after = f"(?!{SPACED})" if re.match(SPACED, word[-1]) else ""
        return before + re.escape(word) + after

    return re.compile("|".join(map(whole, words)), re.IGNORECASE)
