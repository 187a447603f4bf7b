"""Quoted text as models write it: any quotation marks, and not always escaped."""

import json
import re
from typing import Any, Final

UNSURE: Final[Any] = object()
"""Stands for a value that is cut off or has more than one reading."""

# What may close each opening mark. Only a straight quote closes a straight one, as in JSON.
QUOTES = {
    "＂": "＂",
    '"': '"',
    "'": "'",
    "“": '”"',
    "”": '”"',
    "„": "“”",
    "«": "»",
    "‘": "’'",
    "’": "’",
    "「": "」",
    "『": "』",
    "`": "`",
}

_ESCAPE = re.compile(
    r"""\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}
      | \\u[0-9a-fA-F]{4} | \\x[0-9a-fA-F]{2} | \\U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4} | \\.""",
    re.VERBOSE | re.DOTALL,
)
_CONTRACTS = re.compile(
    r"(?:\b(?:i|you|s?he|it|we|they|that|there|what|let|can|don|won|aren|haven)|[sd]n|s)\Z",
    re.IGNORECASE,
)


def may_go_on(body: str, quote: str, cut_off: bool) -> bool:
    """Say whether a `quote` that ends the reply may open a quotation or be an apostrophe."""
    if quote in "'’" and body[-1:].isalpha():
        return cut_off or bool(_CONTRACTS.search(body[-8:]))
    return body.endswith(" ")


def unescape(body: str, quote: str) -> Any:
    """Return the text that `body` spells, or UNSURE.

    A backslash that starts no escape was copied from the input, as in `C:\\Users`. Beside such a
    one, `\\n` may as well be a new line as the start of a folder's name.
    """
    if "\\" not in body:
        return body
    copied = escaped = False

    def decode(match: re.Match[str]) -> str:
        nonlocal copied, escaped
        escape, letter = match[0], match[0][1]
        if letter in "\"'":
            return letter
        if letter in "\\/bfnrt" or (letter == "u" and len(escape) > 2):
            escaped = True
            return str(json.loads(f'"{escape}"'))
        if len(escape) > 2:  # Python's own escapes, which in JSON's quotes may be a copy too
            escaped, copied = True, copied or quote != "'"
            return chr(int(escape[2:], 16))
        copied = True
        return escape

    text = _ESCAPE.sub(decode, body)
    return UNSURE if copied and escaped else text


def is_one_string(body: str, marks: str, strays: int) -> bool:
    """Say whether the `strays` unescaped quotes in `body` are surely part of its text.

    They may instead end it early, as in `"a" + "b"` and `"a""`, or show that it has run into the
    next field.
    """
    mark = f"[{marks}]"
    if re.match(rf"[^{marks}]*{mark}[\s,+]*{mark}", body):
        return False
    return strays % 2 == 0 or not re.search(rf"{mark}(?:\s*[:：]|\Z)", body)
