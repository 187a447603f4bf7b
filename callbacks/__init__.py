"""Structured logs of what a chain did."""

from typing import TYPE_CHECKING

from .lazy import lazy_names

if TYPE_CHECKING:
    from .logger import ChainLogger
    from .spans import SpanLogger

__all__ = ["ChainLogger", "SpanLogger"]

__getattr__ = lazy_names(__name__, {"ChainLogger": ".logger", "SpanLogger": ".spans"})
