"""Stand between a class's instances and whoever reads their attributes."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, Callable

# What a provider implements, and so where a call would leave the process.
MODEL_METHODS = {"_generate", "_agenerate", "_stream", "_astream"}
TEXT_MODEL_METHODS = {*MODEL_METHODS, "_call", "_acall"}  # programs call their own `_call` too
EMBEDDING_METHODS = {"embed_documents", "aembed_documents", "embed_query", "aembed_query"}

# Takes the instance, the attribute's name and a function that reads its real value.
Hook = Callable[[Any, str, Callable[[], Any]], Any]


@contextmanager
def hooked(cls: Any, names: Collection[str], hook: Hook) -> Iterator[None]:
    """Let `hook` answer for these attributes, in every thread.

    Replacing the methods themselves would miss subclasses that override them or are defined
    later, and would upset LangChain's tests for which methods a model implements.
    """
    own = vars(cls).get("__getattribute__")
    read = cls.__getattribute__

    def __getattribute__(self: Any, name: str) -> Any:
        if name in names:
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
