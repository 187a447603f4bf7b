"""Note the state of a memory object, and put it back in place."""

from collections import deque
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable

from .contents import MEMORY_KINDS, private_fields

_CONTAINERS = (dict, list, set, deque)


class Snapshot:
    """Every container is refilled and none replaced, since the user may hold any of them."""

    def __init__(self, owner: Any) -> None:
        self._contents: dict[int, tuple[Any, Any]] = {}
        # The owner's own helpers hold its state. A database client's state must not be rewound.
        packages = ("langchain", "networkx", type(owner).__module__)
        self._owner, self._fields, self._private = owner, dict(vars(owner)), private_fields(owner)
        pending = [vars(owner), self._private]
        while pending:
            value = pending.pop()
            if isinstance(value, _CONTAINERS):
                if id(value) not in self._contents:
                    self._contents[id(value)] = value, value.copy()
                    pending.extend(value.values() if isinstance(value, dict) else value)
            elif isinstance(value, (Runnable, *MEMORY_KINDS)) or callable(value):
                continue  # other memory has a snapshot of its own
            elif isinstance(value, (BaseMessage, Document)) or (
                type(value).__module__.startswith(packages) and hasattr(value, "__dict__")
            ):
                pending.append(vars(value))

    def restore(self) -> None:
        for container, content in self._contents.values():
            if isinstance(container, (list, deque)):
                container.clear()
                container.extend(content)
            elif isinstance(container, set):
                container.intersection_update(content)
                container.update(content)
            else:
                _refill(container, content)
        _refill(vars(self._owner), self._fields)  # pydantic may have given it a new dict
        for name, value in self._private.items():
            setattr(self._owner, name, value)


def _refill(mapping: dict[Any, Any], content: dict[Any, Any]) -> None:
    for key in mapping.keys() - content.keys():
        del mapping[key]
    mapping.update(content)
