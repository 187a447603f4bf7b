"""The one error that reading a reply raises."""

from collections.abc import Iterable
from typing import Any, Optional

from langchain_core.exceptions import OutputParserException

from ..callbacks.text import printable, shorten

_MESSAGE_LIMIT = 4000
_LINE_LIMIT = 300


class RouteParseError(OutputParserException):
    """A reply has no safe reading.

    Attributes:
        fault: A short sentence that can be shown to the model when asking again.
        unknown_destination: The name, if the reply cleanly named one that does not exist.
        next_inputs: The complete `next_inputs` that came with an unknown destination, if any.
        attempts: A router's record of each try. Those that are text are shortened.
    """

    def __init__(
        self,
        message: str,
        *,
        fault: str = "",
        unknown_destination: Optional[str] = None,
        attempts: Iterable[Any] = (),
    ) -> None:
        super().__init__(message)
        # Set afterwards, since later lines append a link, and unpickling would append another.
        self.args = (_clip(printable(message[: _MESSAGE_LIMIT + 1]), _MESSAGE_LIMIT),)
        self.fault = excerpt(fault)
        self.unknown_destination = unknown_destination and _clip(unknown_destination, _LINE_LIMIT)
        self.attempts = tuple(excerpt(one) if isinstance(one, str) else one for one in attempts)
        self.next_inputs: Any = None


def unreadable(fault: str) -> RouteParseError:
    return RouteParseError(fault, fault=fault)


def excerpt(text: str, limit: int = _LINE_LIMIT) -> str:
    """Return `text` as one short line that is safe to print."""
    return _clip(printable(shorten(text, limit)), limit)


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
