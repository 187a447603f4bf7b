"""The tokens of a record. No pattern may rescan unbounded text from many starting points."""

import re

from .strings import QUOTES

ROUTE_KEY = r"destination|route\\?[_ -]?type"
FIELD_KEY = rf"{ROUTE_KEY}|next\\?[_ -]?inputs|reason|confidence"

_QUOTED = "|".join(
    rf"{left}[^{left}{right}\\]*(?:\\.[^{left}{right}\\]*)*[{right}]"
    for left, right in QUOTES.items()
)
# `\ remark` is how the stock router's prompt writes a comment.
_LINE_COMMENT = r"(?://|\#|\\{1,2}[ ])"
_BETWEEN = r"[\s,;，；、]"
GAP = re.compile(
    rf"(?:{_BETWEEN}+|\.(?=\s+[\"'])|{_LINE_COMMENT}[^\n]*|/\*.*?(?:\*/|\Z))*", re.DOTALL
)
SPACE = re.compile(r"(?:\s+|//[ ][^\n]*|/\*.*?(?:\*/|\Z))*", re.DOTALL)
KEY = re.compile(
    rf"""(?:[-*][ ])? (?P<bold>\*\*)?
    (?: u?(?P<quoted>{_QUOTED})
      | ["'“]? (?P<field>{FIELD_KEY}) ["'”]?  # its quotes need not pair
      | (?P<word>\w[\w-]*) )
    (?(bold) (?:\*\*[:：]|[:：]\*\*) | \s*(?:[:：]|=>?) )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
SEPARATOR = re.compile(rf"(?:\.(?=\s+[\"']))?{_BETWEEN}*")
JSON_OPENING = re.compile(r'\{\s*"')
PLAIN_STRING = re.compile(r"""(?:"[^"\\]*"|'[^'\\]*')(?=\s*\}|[\s,]+(?:"\w+"|'\w+'):)""")
PYTHON_OPENING = re.compile(r"""(?P<prefix>[ur]?)(?P<quote>"{3}|'{3}|(?<=[ur])["'])""")
# With an odd number of quotes, a "comment" is the rest of a string that holds a `#` or `//`.
_REMARK = r'[^"\n]{0,200}'
COMMENT = re.compile(rf'/\*|{_LINE_COMMENT}{_REMARK}(?:"{_REMARK}"{_REMARK}){{0,8}}(?:\n|\Z)')
CUT_KEY = re.compile(r"""(?:"[^"]*(?:"\s*)?|'[^']*(?:'\s*)?|\w*\s*)\Z""")
# A closing fence, or a last bracket of the wrong kind, where the brace should be.
UNBRACED_END = re.compile(r"`{3,9}(?!\S)|[\])]\s*(?:```|\Z)")
LAST_PARAGRAPH = re.compile(r"""(?:[ \r]*\n){2}[^"”}]{0,500}\Z""")
REPLY_END = re.compile(r"(?:`{3,9}\s*)?\Z")
OBJECT_END = re.compile(r"[}｝](?![^\n]{0,200}?\w)")
MARKS = {left: re.compile(rf"\\.|[{left}{right}{{}}\n]", re.S) for left, right in QUOTES.items()}
SWALLOWED = re.compile(rf"""(?:{ROUTE_KEY})["'”’]\s*[:：]""", re.IGNORECASE)
OTHER_KEY = re.compile(r"[,;，；][ ]*\w+[ ]*[:：=]")
NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|Infinity)|NaN")
WORD = re.compile(r"[\w.+%-]+")
BARE_END = re.compile(
    rf"""[\n{{}}｛｝] | ``` | </ | <\| | \Z
    | [,;，；][ ]*(?: ["'“][\w ]+["'”] | {FIELD_KEY} )[ ]*[:：=]""",
    re.VERBOSE | re.IGNORECASE,
)
_USUAL_KEYS = {"destination": "destination", "next_inputs": "nextinputs", "reason": "reason"}


def plain_key(key: str) -> str:
    """Return `key` without the case and separators that models vary, and `route_type` renamed."""
    if usual := _USUAL_KEYS.get(key):
        return usual
    key = key.strip().lower().replace("\\", "").replace("_", "").replace("-", "").replace(" ", "")
    return "destination" if key == "routetype" else key
