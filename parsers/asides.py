"""Find the end of an aside: a reasoning block, a comment, or the stock prompt's input."""

import re

_REASONING = r"think(?:ing)?|thoughts?|reason(?:ing)?|reflection|analysis|scratch_?pad|monologue"
# <think>, <think mode="deep">, <|begin_of_thought|>, <seed:think>, ◁think▷ and [THINK], or an end.
TAG = re.compile(
    rf"""(?: [<◁]\|? | \[(?=/?th(?:ink|ought)) )
    (?: (?P<closes>/|end_(?:of_)?) | (?:begin|start)_(?:of_)? )?
    (?:\w{{1,12}}:|inner_)? (?P<name>{_REASONING})
    (?:[ ]\w{{1,20}}=[^<>\n]{{0,80}})? [ |]? [>▷\]]""",
    re.VERBOSE | re.IGNORECASE,
)
# The asides that have no tags: what opens each, and what closes it.
_UNTAGGED = {
    "```thinking": r"\n```(?!\w)",
    "<|channel|>analysis": r"<\|channel\|>final(?:<\|message\|>)?",
    "<< input >>": r"<< output[^<>]*>>",
    "<!--": "-->",
    "/*": r"\*/",
    "//": r"\n",
}
# After other text, a slash may be part of a path or an address.
OPENER = "(?a:{})".format(
    "|".join(rf"(?<!\S){re.escape(one)}" if one[0] == "/" else re.escape(one) for one in _UNTAGGED)
)


def end_of_untagged(text: str, opener: str, start: int) -> int:
    end = re.compile(_UNTAGGED[opener.lower()], re.IGNORECASE).search(text, start)
    return end.end() if end else len(text)


def end_of_tagged(text: str, name: str, start: int) -> int:
    depth = 1
    for tag in TAG.finditer(text, start):
        if tag["name"].lower() == name.lower():
            depth += -1 if tag["closes"] else 1
        if not depth:
            return tag.end()
    return len(text)


def has_closing_tag(text: str) -> bool:
    return any(tag["closes"] for tag in TAG.finditer(text))
