"""Stand between a class's instances and whoever reads their attributes."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, Callable, Optional

# What a provider implements, and so where a call would leave the process.
MODEL_METHODS = {"_generate", "_agenerate", "_stream", "_astream"}
TEXT_MODEL_METHODS = {*MODEL_METHODS, "_call", "_acall"}  # programs call their own `_call` too
EMBEDDING_METHODS = {"embed_documents", "aembed_documents", "embed_query", "aembed_query"}

# Takes the instance, the attribute's name and a function that reads its real value.
Hook = Callable[[Any, str, Callable[[], Any]], Any]


@contextmanager
def hooked(cls: Any, names: Optional[Collection[str]], hook: Hook) -> Iterator[None]:
    """Let `hook` answer for these attributes, or with None for all, in every thread.

    Replacing the methods themselves would miss subclasses that override them or are defined
    later, and would upset LangChain's tests for which methods a model implements.
    """
    own = vars(cls).get("__getattribute__")
    read = cls.__getattribute__

    def __getattribute__(self: Any, name: str) -> Any:
        if names is None or name in names:
            return hook(self, name, lambda: read(self, name))
        return read(self, name)

    cls.__getattribute__ = __getattribute__
    try:
        yield
    finally:
        if own is None:
            del cls.__getattribute__
        else:
            cls.__getattribute__ = own


def reader_of_attribute() -> FrameType:
    """Return, inside a hook, the frame of the code that is reading the attribute."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame


def self_of(frame: FrameType) -> Any:
    """Return the first argument of a running method, whatever it is called."""
    return frame.f_locals.get(next(iter(frame.f_code.co_varnames), ""))
