"""Keep keys and passwords out of text that is logged, recorded or shown."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

REDACTED = "[redacted]"

_NAMES = (
    r"api[_ -]?key|(?:access|secret|private|subscription)[_-]?key|secret|password|passwd"
    r"|passphrase|token|authorization|credentials?|cookie"
)
_SECRET_NAME = re.compile(rf"(?:{_NAMES})$", re.I)
# `output_key` is harmless and `gateway_key` is not: under these names the value decides.
_DOUBTFUL_NAME = re.compile(r"(?:key|auth|sig|signature|pass|pwd)$", re.I)
_RANDOM_LOOKING = re.compile(r"(?=\D*\d)[\w+=.~-][\w+/=.~-]{15,}", re.A)
_URL_SECRET = re.compile(
    r"://[^\s/:@]*:([^\s/]+)@|://([^\s/:@]+)@|[?&][\w-]*(?:key|token|secret|sig|code)=([^\s&#]+)",
    re.I,
)

# Each pattern runs only on text that holds one of its hints, which is much the quicker test.
# What a pattern's first group matches is kept.
_SHAPES = [
    (hints, re.compile(pattern, re.A))
    for hints, pattern in [
        (("sk-",), r"(\b|\\[nrt])sk-(?=[\w*-]{0,200}[\dA-Z*]|[a-z]{20})[\w*-]{12,}"),
        (
            ("k_", "hf_", "r8_", "lsv2_", "ls__", "pplx-", "xai-"),
            r"()\b(?:[sr]k_(?:live|test)_|gsk_|hf_|r8_|lsv2_\w\w_|ls__|pplx-|xai-)[^\W_]{16}\w*",
        ),
        (("ghp_", "gho_", "ghs_", "_pat_"), r"()\b(?:gh[pos]_|github_pat_)\w{20,}"),
        (("xox",), r"()\bxox[abprs]-[\w-]{10,}"),
        (("akia", "asia", "aiza"), r"()\b(?:A[KS]IA[A-Z\d]{16}\b|AIza[\w-]{30,})"),
        (("eyj",), r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
        (("private key-",), r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[\w\s+/=\\]+"),
        (("://",), r"(://[^\s/:@]{0,200}:|://(?=[\w-]{16,200}@))[^\s/]{1,500}(?=@)"),
        (
            ("key=", "token=", "secret=", "sig=", "signature=", "password="),
            r"(?i)([?&][\w-]{0,40}(?:key|token|secret|sig|signature|password)=)[^\s&#'\"]{6,}",
        ),
        (
            ("bearer ", "basic "),
            r"(?i)(\bbearer |authorization\W{1,5}basic )(?![a-z]{1,15}\b[^\w-])[\w+/=.~*-]{8,}",
        ),
        (
            ("key", "secret", "pass", "token", "authorization", "credential", "cookie"),
            # A value without a digit is more often prose or code: `token = tokenizer.encode()`.
            rf"(?i)((?:{_NAMES})(?: provided| is)?\\?['\"]? {{0,3}}[:=] {{0,3}}\\?['\"]?)"
            r"(?=[^\s'\",;()\\]{0,200}\d)[\w+/=.~*!@#$%^-]{7,}[\w=*!]",
        ),
        (("key provided",), r"(?i)(api key provided: )[^\s'\"]*[^\s'\".]"),
    ]
]
_HINT = re.compile("|".join(re.escape(hint) for hints, _ in _SHAPES for hint in hints))


def scrub(text: str) -> str:
    """Return `text` without what looks like a key, and without the environment's secrets."""
    return Scrubber().scrub(text)


class Scrubber:
    """Removes what has a secret's shape, and the exact values that it has learned."""

    def __init__(self) -> None:
        self._known: list[str] = []
        for name in os.environ:
            if _name_rank(name):
                self.learn(os.environ.get(name), name)

    def learn(self, value: Any, name: str = "") -> None:
        """Remember the secrets in `value`, which may be nested settings or inputs."""
        for secret in _secrets_in(value, name, depth=4):
            # Removing a short or plain word, such as the password "postgres", would maul prose.
            distinctive = len(secret) >= (16 if secret.isalpha() else 8)
            if distinctive and secret not in self._known:
                self._known = sorted([*self._known, secret], key=len, reverse=True)

    def scrub(self, text: str) -> str:
        if len(text) < 8:
            return text
        for secret in self._known:
            text = text.replace(secret, REDACTED)
        lowered = text.lower()
        if len(text) < 200 and not _HINT.search(lowered):
            return text
        for hints, pattern in _SHAPES:
            for hint in hints:
                if hint in lowered:
                    text = pattern.sub(rf"\1{REDACTED}", text)
                    break
        return text


def is_secret(name: str, value: Any) -> bool:
    """Whether a value stored under this name must stay out of a log."""
    rank = _name_rank(name)
    if rank == 1:
        return isinstance(value, str) and _RANDOM_LOOKING.fullmatch(value) is not None
    return rank == 2 and value is not None and not isinstance(value, bool)


@lru_cache(maxsize=4096)
def _name_rank(name: str) -> int:
    ending = name[-40:]
    return 2 if _SECRET_NAME.search(ending) else 1 if _DOUBTFUL_NAME.search(ending) else 0


def _secrets_in(value: Any, name: str, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        if len(value) > 4096:
            return
        if is_secret(name, value):
            yield value
            if value.lower().startswith(("bearer ", "basic ", "token ")):
                yield value.partition(" ")[2]
        elif "://" in value[:30]:
            for match in _URL_SECRET.finditer(value):
                secret = match[match.lastindex or 0]
                yield from (secret, unquote(secret))
    elif isinstance(value, Mapping):
        for key, item in list(value.items()) if depth else ():
            # Any header may carry a gateway's key.
            inner = f"{key}-key" if "headers" in name and not _name_rank(str(key)) else str(key)
            yield from _secrets_in(item, inner, depth - 1)
    elif hasattr(type(value), "get_secret_value"):
        yield from _secrets_in(value.get_secret_value(), "secret", 0)
