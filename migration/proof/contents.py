"""Read what a memory or chat history holds, whatever its class."""

from collections import deque
from typing import Any, Optional

from langchain_core.chat_history import BaseChatMessageHistory

from ...chains._compat import legacy
from .plain import plain
from .stores import HeldHistory

MEMORY_KINDS: tuple[type, ...] = (legacy("schema.BaseMemory"), BaseChatMessageHistory)

# The fields in which stock memory keeps what it was told, as opposed to its settings.
_CONTENT = ("messages", "buffer", "moving_summary_buffer", "entity_cache", "entities")
_DATA = (str, int, float, list, dict, set, tuple, deque)


def content_of(holder: Any) -> dict[str, Any]:
    if isinstance(holder, HeldHistory):
        return {"messages": holder.stored}
    fields = {**vars(holder), "entities": entities_of(holder)}
    return {name: fields[name] for name in _CONTENT if fields.get(name) is not None}


def entities_of(memory: Any) -> Optional[dict[str, Any]]:
    store = getattr(vars(memory).get("entity_store"), "store", None)
    return store if isinstance(store, dict) else None


def private_fields(owner: Any) -> dict[str, Any]:
    """Return pydantic's private attributes, which `vars` leaves out."""
    names = getattr(owner, "__private_attributes__", ())
    return {name: getattr(owner, name) for name in names if hasattr(owner, name)}


def fields_of(holder: Any) -> dict[str, Any]:
    return {**vars(holder), **private_fields(holder), **content_of(holder)}


def view_of(holder: Any) -> dict[str, Any]:
    """Return a memory's own data, without the models and other memory that it refers to."""
    if isinstance(holder, BaseChatMessageHistory):
        return {"messages": plain(content_of(holder)["messages"])}
    fields = fields_of(holder)
    if hasattr(fields.get("kg"), "get_triples"):
        fields["kg"] = fields["kg"].get_triples()
    own_module = type(holder).__module__ if _is_users(holder) else None
    return {
        name: plain(value)
        for name, value in fields.items()
        if (isinstance(value, _DATA) or type(value).__module__ == own_module)
        and not _is_memory(value)
    }


def does_its_own_saving(holder: Any) -> bool:
    """Whether it is of the user's own class, and has no other memory to pass a turn on to."""
    return _is_users(holder) and not any(map(_is_memory, vars(holder).values()))


def _is_users(holder: Any) -> bool:
    return not type(holder).__module__.startswith(("langchain", "chainkeep."))


def _is_memory(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return any(isinstance(item, MEMORY_KINDS) for item in items)
