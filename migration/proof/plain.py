"""Reduce values to JSON data that is equal when they mean the same, on any LangChain line."""

import dataclasses
import math
import re
import sys
import sysconfig
from collections import deque
from collections.abc import Mapping
from enum import Enum
from itertools import islice
from types import GeneratorType, MemberDescriptorType
from typing import Any

from langchain_core import messages
from langchain_core.documents import Document
from langchain_core.outputs import ChatGeneration, Generation
from langchain_core.runnables import Runnable

from ...chains._compat import json_schema

_ROLES = {
    messages.HumanMessage: "user",
    messages.AIMessage: "assistant",
    messages.SystemMessage: "system",
    messages.ToolMessage: "tool",
    messages.FunctionMessage: "function",
}
# LangChain gives messages random ids, which reach a prompt or the output inside their reprs.
_RUN_ID = re.compile(
    r"(id=\\?['\"](?:lc_|run-)(?:run)?-{0,2})[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")
_INSTALLED = re.compile(rf"(?:site|dist)-packages|^{re.escape(sysconfig.get_path('stdlib'))}")
_LAZY = (GeneratorType, map, filter, zip)
_MOST_LAZY_ITEMS = 100_000  # it may have no end


def is_projects(file: str) -> bool:
    """Whether a source file is the user's own, and not a library's."""
    return not _INSTALLED.search(file)


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, (dict, list, tuple)) and not value)


def without_accidents(text: str) -> str:
    """Take out what differs between any two runs: addresses in memory, and messages' ids."""
    return _ADDRESS.sub("", _RUN_ID.sub(r"\1…", text))


def is_pydantic(cls: type) -> bool:
    return hasattr(cls, "model_fields") or hasattr(cls, "__fields__")


def plain(value: Any, *, typed: bool = False, _within: tuple[int, ...] = ()) -> Any:
    """With `typed`, a tuple differs from a list, and an object from the dict of its fields.

    That is for results, so it also uses up generators and looks at private attributes.
    """
    if isinstance(value, str) and not isinstance(value, Enum):
        return _RUN_ID.sub(r"\1…", str.__str__(value))  # 1.x returns a subclass of str
    if value is None or type(value) in (bool, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if id(value) in _within:
        return "<itself>"
    within = (*_within, id(value))
    if isinstance(value, Mapping):
        return {
            key if type(key) is str else _key(key, typed): plain(item, typed=typed, _within=within)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [plain(item, typed=typed, _within=within) for item in value]
    data = plain(_data(value, typed), typed=typed, _within=within)
    if not typed or isinstance(value, messages.BaseMessage):
        return data
    kind = "Generation" if isinstance(value, Generation) else type(value).__name__
    return {"<type>": kind, **(data if isinstance(data, dict) else {"value": data})}


def _key(key: Any, typed: bool) -> str:
    return f"<{key!r}>" if typed and not isinstance(key, str) else str(plain(key))


def _data(value: Any, typed: bool) -> Any:
    if isinstance(value, messages.BaseMessage):
        return _message(value)
    if isinstance(value, Document):
        return {"page_content": value.page_content, "metadata": value.metadata}
    if isinstance(value, Generation):
        return {"message": value.message} if isinstance(value, ChatGeneration) else value.text
    if isinstance(value, (tuple, deque)):
        return list(value)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, type):
        return json_schema(value) if is_pydantic(value) else value.__name__
    if hasattr(value, "get_secret_value"):
        return "<secret>"
    if typed and isinstance(value, _LAZY):
        return list(islice(value, _MOST_LAZY_ITEMS))
    shows_state = typed and _is_of_projects_class(value)
    if isinstance(value, Runnable) or (callable(value) and not shows_state):
        return getattr(value, "__name__", type(value).__name__)
    if hasattr(value, "tolist"):  # an array's repr leaves out its middle
        return value.tolist()
    if hasattr(value, "to_dict"):  # and so does a table's
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if is_pydantic(type(value)):
        return {**vars(value), **(getattr(value, "__pydantic_extra__", None) or {})}
    if shows_state:
        return _state(value)
    if repr(value) == object.__repr__(value) and hasattr(value, "__dict__"):
        return {name: item for name, item in vars(value).items() if not name.startswith("_")}
    return without_accidents(repr(value))


def _is_of_projects_class(value: Any) -> bool:
    module = type(value).__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    return is_projects(file) if file else module not in sys.builtin_module_names


def _state(value: Any) -> dict[str, Any]:
    members = (item for cls in type(value).__mro__ for item in vars(cls).items())
    slots = [name for name, member in members if isinstance(member, MemberDescriptorType)]
    state = {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
    if repr(value) != object.__repr__(value):  # a built-in base class keeps its state elsewhere
        state["<repr>"] = without_accidents(repr(value))
    return {**getattr(value, "__dict__", {}), **state}


def _message(message: Any) -> dict[str, Any]:
    """Return what a provider is sent of a message: no id, token counts or response metadata."""
    role = next((role for cls, role in _ROLES.items() if isinstance(message, cls)), None)
    calls = [*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())]
    optional = {
        **{name: item for name, item in message.additional_kwargs.items() if name != "parsed"},
        "name": message.name or message.additional_kwargs.get("name"),
        "tool_call_id": getattr(message, "tool_call_id", None),
    }
    if calls:
        optional["tool_calls"] = [
            {k: call.get(k) for k in ("id", "name", "args")} for call in calls
        ]
    return {
        "role": role or getattr(message, "role", message.type),
        "content": message.content,
        **{name: item for name, item in optional.items() if not is_blank(item)},
    }
