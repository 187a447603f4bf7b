"""Notice prose that takes a statement back. This can only refuse a route, never choose one."""

import re

from .names import Names
from .statements import Statement

_FENCE = re.compile(r"```+\w*")
_CLAUSE_END = re.compile(r"[.!?,;。！？，；]|\b(?:but|so)\b(?=\s+\w)")
_REFUSES = re.compile(
    r"""(?: (?:\bnot|n['’]t|\bnever|\bcannot)
            (?: (?:\s+\w+){0,2}?
                \s+(?:use|choose|pick|select|route|send|go|say|answer|reply|output|return|be)\b
                (?:\s+\w+){0,4}
              | \s+(?:this|that)(?:\s+\w+)? )?
          | \b(?:avoid|ignore|reject(?:ed)?|incorrect|invalid|wrong|bad)(?:\s+\w+)?
          | \b(?:anything\s+but|except|instead\s+of|rather\s+than|other\s+than)
          | (?:不要|不是|不能|不应|别用)\w{0,4}
        ) [\s:：*`\[{]* \Z""",
    re.VERBOSE | re.IGNORECASE,
)
_DISOWNS = re.compile(
    r"""[\s}\]`*.,]* (?:(?:this|that)\s+)?
    (?: (?:is|was|would\s+be)\s+(?:wrong|incorrect|not\s+(?:right|correct|the\s+answer))
      | scratch\s+that | ignore\s+th(?:at|is) | 是错 | 不对 )""",
    re.VERBOSE | re.IGNORECASE,
)
_SECOND_THOUGHT = re.compile(
    r"""(?:\A|[.!?\n。]) [ }\]`*,(—-]*
    (?: (?:actually|wait|no,|sorry|correction|i\s+meant?|on\s+second\s+thoughts?)(?!\w)
      | (?:or|otherwise|alternatively)\b | 或者 | 否则 )
    (?P<rest>[^.!?\n。{]*)""",
    re.VERBOSE | re.IGNORECASE,
)


def is_taken_back(statement: Statement, route: str, names: Names) -> bool:
    if before := _FENCE.sub("", statement.before).strip():
        clause = _CLAUSE_END.split(before)[-1]
        # "It cannot be billing:" refuses another route, not the one that follows.
        if _REFUSES.search(clause) and not names.mentioned(clause) - {route}:
            return True
    after = _FENCE.sub("", statement.after).strip()
    if not after:
        return False
    return bool(_DISOWNS.match(after)) or any(
        names.mentioned(thought["rest"]) - {route} for thought in _SECOND_THOUGHT.finditer(after)
    )
