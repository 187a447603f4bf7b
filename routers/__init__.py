"""Drop-in routers that read a sloppy reply, and ask again rather than guess."""

from typing import TYPE_CHECKING

from ..callbacks.lazy import lazy_names

if TYPE_CHECKING:
    from .wrappers import LLMRouterChain, MultiPromptChain

__all__ = ["LLMRouterChain", "MultiPromptChain"]

__getattr__ = lazy_names(__name__, dict.fromkeys(__all__, ".wrappers"))
