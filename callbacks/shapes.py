"""Recognise keys and passwords by their look alone."""

import re
from typing import NamedTuple

REDACTED = "[redacted]"
SECRET_NAMES = (
    r"api[_ -]?key|(?:access|secret|private|subscription)[_-]?key|secret|password|passwd"
    r"|passphrase|token|authorization|credentials?|cookie"
)
# A value without a digit is more often prose or code: `token = tokenizer.encode()`.
_ASSIGNED = (
    r"(?: provided| is)?\\?['\"]? {0,3}[:=] {0,3}\\?['\"]?(?=[^\s'\",;()\\]{0,200}\d)"
    r"(?=[\w+/=.~*!@#$%^-]{8})"
)


class _Shape(NamedTuple):
    """Patterns are slow, so one runs only on text that passes these quicker tests in turn."""

    marks: str  # the text holds one of these characters,
    hints: str  # and one of these words, in any case,
    follows: str  # with this after it
    pattern: str  # what its first group matches is kept


_SHAPES = [
    _Shape(
        "-", "sk-", r"[\w*-]{12}", r"(\b|\\[nrt])sk-(?=[\w*-]{0,200}[\dA-Z*]|[a-z]{20})[\w*-]{12,}"
    ),
    _Shape(
        "_-",
        "k_ hf_ r8_ lsv2_ ls__ pplx- xai-",
        r"\w{16}",
        r"()\b(?:[sr]k_(?:live|test)_|gsk_|hf_|r8_|lsv2_\w\w_|ls__|pplx-|xai-)[^\W_]{16}\w*",
    ),
    _Shape("_", "ghp_ gho_ ghs_ _pat_", "", r"()\b(?:gh[pos]_|github_pat_)\w{20,}"),
    _Shape("-", "xox", "", r"()\bxox[abprs]-[\w-]{10,}"),
    _Shape("A", "akia asia aiza", r"[\w-]{16}", r"()\b(?:A[KS]IA[A-Z\d]{16}\b|AIza[\w-]{30,})"),
    _Shape("J", "eyj", "", r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    _Shape("-", "-begin", "", r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[\w\s+/=\\]+"),
    _Shape(
        "@",
        "://",
        r"[^\s/]{1,701}@",
        r"(://[^\s/:@]{0,200}:|://(?=[\w-]{16,200}@))[^\s/]{1,500}(?=@)",
    ),
    _Shape(
        "=",
        "key token secret sig pass",
        r"\w{0,6}=",
        r"(?i)([?&][\w-]{0,40}(?:key|token|secret|sig|signature|password)=)[^\s&#'\"]{6,}",
    ),
    _Shape(
        " ",
        "bearer basic",
        r" [\w+/=.~*-]{8}",
        r"(?i)(\bbearer |authorization\W{1,5}basic )(?![a-z]{1,15}\.?(?![\w.-]))[\w+/=.~*-]{8,}",
    ),
    _Shape(
        ":=",
        "key secret pass token authorization credential cookie",
        rf"\w{{0,6}}{_ASSIGNED}",
        rf"(?i)((?:{SECRET_NAMES}){_ASSIGNED})[\w+/=.~*!@#$%^-]{{7,}}[\w=*!]",
    ),
    _Shape(":", "key", " provided", r"(?i)(api key provided: )[^\s'\"]*[^\s'\".]"),
]
_CHECKS_BY_MARK = {
    mark: [
        (hint, re.compile(hint + shape.follows), index)
        for index, shape in enumerate(_SHAPES)
        if mark in shape.marks
        for hint in shape.hints.split()
    ]
    for mark in "".join(shape.marks for shape in _SHAPES)
}.items()


def without_shapes(text: str) -> str:
    lowered = text.lower()
    suspects = set()
    for mark, checks in _CHECKS_BY_MARK:
        if mark in text:
            for hint, context, index in checks:
                if hint in lowered and context.search(lowered):
                    suspects.add(index)
    for index in sorted(suspects):
        text = re.sub(_SHAPES[index].pattern, rf"\1{REDACTED}", text, flags=re.A)
    return text
