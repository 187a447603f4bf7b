"""Carry an error to another process, so that `except` and `retry_on` still know its type."""

from __future__ import annotations

import contextlib
from typing import Any

from ...callbacks.failures import failure_fields, learn_secrets
from ...callbacks.secrets import Scrubber
from ...callbacks.text import shorten
from ...chains.contract import ContractError
from ...chains.steps import Values

LONGEST_MESSAGE = 2000


def described(error: BaseException) -> Values:
    secrets = Scrubber()
    learn_secrets(error, secrets)
    kept = ["failed_step", *(["step", "keys"] if isinstance(error, ContractError) else [])]
    return {
        "types": [_name(cls) for cls in type(error).__mro__ if issubclass(cls, Exception)],
        "message": shorten(secrets.scrub(failure_fields(error)["error_message"]), LONGEST_MESSAGE),
        "fields": {name: vars(error)[name] for name in kept if name in vars(error)},
    }


def revived(description: Values) -> Exception:
    """Return an error of the nearest class that this process has loaded. Nothing is imported."""
    known: dict[str, Any] = {_name(Exception): Exception}
    for name in reversed(description["types"]):
        if name in known:
            known.update({_name(cls): cls for cls in known[name].__subclasses__()})
    message = description["message"]
    error = Exception(message)
    for cls in [known[name] for name in description["types"] if name in known]:
        # The class's own constructor and `__str__` may need fields that did not travel.
        members = {"__module__": __name__, "__str__": lambda _: message}
        with contextlib.suppress(TypeError):  # it cannot be subclassed, or be made empty
            error = cls.__new__(type(cls.__name__, (cls,), members))
            break
    error.args = (message,)
    vars(error).update(description["fields"])
    return error


def _name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"
