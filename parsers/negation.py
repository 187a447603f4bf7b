"""Notice prose that takes a statement back. This can only refuse a route, never choose one."""

import re

from .names import Names
from .statements import Statement

_FLAGS = re.VERBOSE | re.IGNORECASE
_FENCE = re.compile(r"(?:```+|~~~+)\w*")
_CLAUSE_END = re.compile(r"[.!?,;。！？，；]|\b(?:but|so)\b(?=\s+\w)")
_SENTENCE_END = re.compile(r"[.!?\n。！？]")
_NOT = r"\b(?:not|never|cannot|neither|nor)\b | n['’]t\b"
_REJECTS = r"""\b(?:avoid|ignore|reject(?:ed)?|refuse|discard(?:ed)?|excluded?|rule[ds]?\s+out
    |incorrect|invalid|wrong|bad|mistake)\b"""
_EXCEPTS = r"\b(?:anything\s+but|except|instead\s+of|than)\b"
_CHINESE_NOT = "不要|不是|不能|不应|不该|不选|别用|别选|而非|错误的"

# A heading is about the reply in general, unless its negation is about the answering.
_HEADING_REFUSES = re.compile(
    rf"""(?: (?:{_NOT})
            (?: (?:\s+\w+){{0,2}}?
                \s+(?:use|choose|pick|select|route|send|go|say|answer|reply|output|return|be)\b
                (?!\s+the\s+(?:question|request|input)\b(?!\s+to\b)) (?:\s+\w+){{0,4}}
              | \s+(?:this|that)(?:\s+\w+)? )?
          | {_REJECTS} (?:\s+\w+)? (?:\s+(?:is|would\s+be))?
          | {_EXCEPTS} | (?:{_CHINESE_NOT})\w{{0,4}}
        ) [\s:：*`\[{{]* \Z""",
    _FLAGS,
)
_OPEN_CLAUSE = re.compile(r"[^\n:：]*\w[ *`\[{]*\Z")
_NEGATIVE = re.compile(f"{_NOT} | {_REJECTS} | {_EXCEPTS} | {_CHINESE_NOT}", _FLAGS)
# Joined to a sentence by one of these words, a statement is discussed and not given.
_DISCUSSED_BEFORE = re.compile(
    r"\b(?:against|between|like|versus|vs\.?|either|or|whether|if|unless)[ *`\[{]*\Z", _FLAGS
)
_DISCUSSED_AFTER = re.compile(
    r"""[ }\]`*,]* (?: (?:and|or|but|versus|vs|unless|only\s+if)\b(?![ `]*\{)
      | (?:is|was|would|could|might|does|did)(?:n['’]t)?\b(?!\s+(?:that|this|there|you)\b)
        (?!(?:\s+be)?\s+(?:my|(?:the\s+)?(?:answer|best|correct|right|route|result))\b) )""",
    _FLAGS,
)
_DISOWNS = re.compile(
    r"""[\s}\]`*]* (?:[?？]|~~)
    | [\s}\]`*.,(—<-]* (?:(?:no|wait|sorry|oops|actually|but)\b[\s,.!]*){0,3}
      (?:(?:this|that|which)(?:\s+(?:one|answer|route))?\s*)?
      (?: (?:is|was|['’]s|would\s+be)\s+(?:wrong|incorrect|a\s+mistake)
        | (?:(?:is|was|['’]s)\s+not|isn['’]t)\s+(?:right|correct|it|(?:the|my)\s+(?:\w+\s+)?answer)
        | (?:should|must)\s*n[o'’]t\s+be\s+used
        | (?:scratch|ignore|disregard|forget)\s+(?:that|this|the\s+above)
        | I\s+take\s+(?:that|it)\s+back | 是错 | 不对 )""",
    _FLAGS,
)
_SECOND_THOUGHT = re.compile(
    r"""\A\W* (?:or|no(?=,)|sorry|otherwise)\b
    | \b(?: actually|wait|oops|hmm+|correction|meant?|second\s+thoughts?|alternatively|instead
          | maybe|perhaps|better|reflection|hold\s+on
          | (?:final|correct|right|real)\s+(?:answer|choice|destination|route|team) )\b
    | 或者 | 否则 | 更正""",
    _FLAGS,
)
_RULED_OUT = re.compile(
    rf"""(?:{_NOT} | {_EXCEPTS} | {_CHINESE_NOT})
    (?:\s+(?:an?|the|to|for|about|be|go)\b)* (?P<what>[^,;，；]*)""",
    _FLAGS,
)
# A name that ends its clause after one of these words is given as an answer, not just mentioned.
_ANSWERS = re.compile(
    r"""(?: \b(?:to|is|be|with|pick|choose|use|say|make\s+(?:it|that))\s | ['’]s\s | [是为选] )
    (?= (?: the\s(?P<team>[^,;:]+?)\s(?:team|department|chain|route)
          | (?P<name>[^,;:，]+?)(?:\sinstead)? ) \s*(?:[,;:，：]|\Z) )""",
    _FLAGS,
)
_CONDITION = re.compile(r"\b(?:if|unless|whether)\b | 如果", _FLAGS)
_WEIGHING = re.compile(r"\b(?:could|might|may|first|but|or)\b | 可能", _FLAGS)


def is_taken_back(statement: Statement, route: str, names: Names) -> bool:
    before, after = _FENCE.sub("", statement.before), _FENCE.sub("", statement.after)
    if before.strip() and (_DISCUSSED_BEFORE.search(before) or _refuses(before, route, names)):
        return True
    if after.strip() and (
        _DISOWNS.match(after) or (statement.braced and _DISCUSSED_AFTER.match(after))
    ):
        return True
    return bool(names.mentioned(f"{before}\n{after}")) and (
        _concludes_otherwise(before, route, names) or _corrects(after, route, names)
    )


def _refuses(before: str, route: str, names: Names) -> bool:
    clause = _CLAUSE_END.split(before.rstrip())[-1]
    if not _NEGATIVE.search(clause):
        return False
    # Where the statement is part of a sentence, any negation in its clause may be about it.
    last_line = _CLAUSE_END.split(before.rpartition("\n")[2])[-1]
    runs_on = _NEGATIVE.search(last_line) and _OPEN_CLAUSE.match(last_line)
    # "It cannot be billing:" refuses another route, not the one that follows.
    return bool(runs_on or _HEADING_REFUSES.search(clause)) and names.mentioned(clause) <= {route}


def _concludes_otherwise(before: str, route: str, names: Names) -> bool:
    """Other routes may be weighed on the way to an answer, but not concluded."""
    conclusion = _SENTENCE_END.split(before.rstrip(" \t\r\n.。"))[-1]
    answers = _answers(conclusion, names)
    return bool(answers) and route not in answers and not _WEIGHING.search(conclusion)


def _corrects(after: str, route: str, names: Names) -> bool:
    for sentence in _SENTENCE_END.split(after.partition("{")[0]):
        if any(names.find(denial["what"]) == route for denial in _RULED_OUT.finditer(sentence)):
            return True
        named = _answers(sentence, names)
        if _SECOND_THOUGHT.search(affirmed := _RULED_OUT.sub("", sentence)):
            named |= names.mentioned(affirmed)
        if named - {route}:
            return True
    return False


def _answers(sentence: str, names: Names) -> set[str]:
    found = _ANSWERS.finditer(_RULED_OUT.sub("", sentence))
    answers = {name for one in found if (name := names.find(one["team"] or one["name"]))}
    return set() if answers and _CONDITION.search(sentence) else answers
