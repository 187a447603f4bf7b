"""Look through the parts of any chain or runnable."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable, RunnableGenerator, RunnableLambda


def runnables_in(chain: Any) -> Iterator[tuple[str, Any]]:
    """Yield each runnable but the models, once, with its path."""
    pending: deque[tuple[str, Any]] = deque([("", chain)])
    seen = set()
    while pending:
        path, value = pending.popleft()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, Mapping):
            pending.extend((f"{path}[{key!r}]", item) for key, item in value.items())
        elif isinstance(value, (list, tuple)):
            pending.extend((f"{path}[{index}]", item) for index, item in enumerate(value))
        elif isinstance(value, Runnable) and not isinstance(value, BaseLanguageModel):
            yield path, value
            pending.extend((f"{path}.{name}", item) for name, item in vars(value).items())


def is_async_only(chain: Any) -> bool:
    return any(
        (isinstance(part, RunnableLambda) and not hasattr(part, "func"))
        or (isinstance(part, RunnableGenerator) and not hasattr(part, "_transform"))
        for _, part in runnables_in(chain)
    )
