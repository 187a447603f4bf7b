"""Read a route out of a model's reply."""

from typing import TYPE_CHECKING

from ..callbacks.lazy import lazy_names

if TYPE_CHECKING:
    from .decision import RouteDecision
    from .errors import RouteParseError
    from .route import RouteParser
else:
    __getattr__ = lazy_names(
        __name__,
        {"RouteDecision": ".decision", "RouteParseError": ".errors", "RouteParser": ".route"},
    )

__all__ = ["RouteDecision", "RouteParseError", "RouteParser"]
