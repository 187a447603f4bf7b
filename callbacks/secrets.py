"""Keep keys and passwords out of text that is logged, recorded or shown."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from .shapes import REDACTED, SECRET_NAMES, without_shapes

_HARMLESS_LENGTH = _HARMLESS_COUNT = 2_000
_SECRET_NAME = re.compile(rf"(?:{SECRET_NAMES})$", re.I)
# `output_key` is harmless and `gateway_key` is not: under these names the value decides.
_DOUBTFUL_NAME = re.compile(r"(?:key|auth|sig|signature|pass|pwd)$", re.I)
_RANDOM_LOOKING = re.compile(r"(?=\D*\d)[\w+=.~-][\w+/=.~-]{15,}", re.A)
_UNBROKEN_RUN = re.compile(r"[A-Za-z\d]{16,}")
_URL_SECRET = re.compile(
    r"://[^\s/:@]*:([^\s/]+)@|://([^\s/:@]+)@|[?&][\w-]*(?:key|token|secret|sig|code)=([^\s&#]+)",
    re.I,
)


def scrub(text: str) -> str:
    """Return `text` without what looks like a key, and without the environment's secrets."""
    return Scrubber().scrub(text)


class Scrubber:
    """Removes what has a secret's shape, and the exact values that it has learned."""

    def __init__(self) -> None:
        self._known: list[str] = []
        # Short texts already found to hold no secret. Most pass through many steps unchanged.
        self.harmless: set[str] = set()
        for name in filter(secrecy, os.environ):
            self.learn(os.environ.get(name), name)

    def learn(self, value: Any, name: str = "") -> None:
        """Remember the secrets in `value`, which may be nested settings or inputs."""
        self.learn_exactly(_secrets_in(value, name, depth=4))

    def learn_exactly(self, secrets: Iterable[str]) -> None:
        for secret in list(secrets):
            # Removing a short or plain word, such as the password "postgres", would maul prose.
            distinctive = len(secret) >= (16 if secret.isalpha() else 8)
            if distinctive and secret not in self._known:
                self._known = sorted([*self._known, secret], key=len, reverse=True)
                self.harmless.clear()

    def scrub(self, text: str) -> str:
        if text in self.harmless:
            return text
        scrubbed = text
        if len(text) >= 8:
            for secret in self._known:
                scrubbed = scrubbed.replace(secret, REDACTED)
            scrubbed = without_shapes(scrubbed)
        if len(text) <= _HARMLESS_LENGTH and scrubbed == text:
            if len(self.harmless) >= _HARMLESS_COUNT:
                self.harmless.clear()
            self.harmless.add(text)
        return scrubbed


def is_secret(name: str, value: Any) -> bool:
    """Whether a value stored under this name must stay out of a log."""
    rank = secrecy(name)
    if rank == 1:
        return isinstance(value, str) and _RANDOM_LOOKING.fullmatch(value) is not None
    return rank == 2 and value is not None and not isinstance(value, bool)


def could_be_key(name: Any, value: Any) -> bool:
    """Whether this is one opaque token of letters and digits, and not named as an id."""
    if not (isinstance(value, str) and len(value) <= 4096 and _RANDOM_LOOKING.fullmatch(value)):
        return False
    mixed = any(not (run.isalpha() or run.isdigit()) for run in _UNBROKEN_RUN.findall(value))
    return mixed and not str(name).lower().endswith("id")


@lru_cache(maxsize=512)
def secrecy(name: str) -> int:
    """2 if the name is a secret's, 1 if the value decides, else 0."""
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
            inner = f"{key}-key" if "headers" in name and not secrecy(str(key)) else str(key)
            yield from _secrets_in(item, inner, depth - 1)
    elif hasattr(type(value), "get_secret_value"):
        yield from _secrets_in(value.get_secret_value(), "secret", 0)
