"""Every difference between LangChain's lines, and between pydantic 1 and 2."""

import re
import sys
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Optional

import langchain_core
from langchain_core.utils.input import get_colored_text

_CORE_VERSION = tuple(map(int, re.findall(r"\d+", langchain_core.__version__)))
LINE = _CORE_VERSION[:2]
LEGACY_PACKAGE = "langchain_classic" if LINE >= (1, 0) else "langchain"

# Later lines give `on_chain_start` no description of the chain.
SERIALIZES_CHAINS = LINE < (0, 2)
# Later lines leave an empty message out of the history that a retrieval chain is given.
HISTORY_KEEPS_EMPTY_MESSAGES = LINE < (0, 2)

if TYPE_CHECKING or LINE >= (0, 3):
    from pydantic import BaseModel as ChainModel
    from pydantic import Field, create_model
else:
    from langchain_core.pydantic_v1 import BaseModel as ChainModel
    from langchain_core.pydantic_v1 import Field, create_model

if TYPE_CHECKING:
    from langchain_classic.chains.base import Chain
    from langchain_classic.chains.conversation.base import ConversationChain
    from langchain_classic.chains.llm import LLMChain
    from langchain_classic.chains.router.llm_router import LLMRouterChain
    from langchain_classic.chains.router.multi_prompt import MultiPromptChain
    from langchain_classic.chains.sequential import SequentialChain, SimpleSequentialChain
    from langchain_classic.chains.transform import TransformChain

__all__ = [
    "Chain",
    "ChainModel",
    "ConversationChain",
    "LLMChain",
    "LLMRouterChain",
    "MultiPromptChain",
    "SequentialChain",
    "SimpleSequentialChain",
    "TransformChain",
]

_STOCK_MODULES = {
    "Chain": "base",
    "ConversationChain": "conversation.base",
    "LLMChain": "llm",
    "LLMRouterChain": "router.llm_router",
    "MultiPromptChain": "router.multi_prompt",
    "SequentialChain": "sequential",
    "SimpleSequentialChain": "sequential",
    "TransformChain": "transform",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import a stock class on first use, since the LCEL builders need none."""
        if name not in _STOCK_MODULES:
            raise AttributeError(name)
        return legacy(f"chains.{_STOCK_MODULES[name]}.{name}")


def legacy(path: str) -> Any:
    """Import `path`, such as "chains.conversation.prompt.PROMPT", from the legacy package."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"{LEGACY_PACKAGE}.{module}"), name)


def legacy_path(cls: type) -> Optional[str]:
    """Return the path of a stock class as `legacy` takes it, or None for any other class."""
    package, _, module = cls.__module__.partition(".")
    return f"{module}.{cls.__name__}" if package == LEGACY_PACKAGE else None


def is_chain(value: object) -> bool:
    base = sys.modules.get(f"{LEGACY_PACKAGE}.chains.base")
    return base is not None and isinstance(value, base.Chain)


def shown_prompt(prompt: str) -> dict[str, Any]:
    """Return the arguments of `on_text` with which an LLMChain shows its prompt."""
    heading = "Prompt after formatting:\n"
    if _CORE_VERSION >= (1, 9, 10):  # it would print the colour codes in a text as text
        return {"text": heading + prompt, "color": "green"}
    return {"text": heading + get_colored_text(prompt, "green")}


@lru_cache
def graph_saves_before_each_step() -> bool:
    """Whether LangGraph has `durability="sync"`. The newest that 0.2 can install has not."""
    return hasattr(import_module("langgraph.types"), "Durability")


def interrupt_id(interrupt: Any) -> str:
    return str(getattr(interrupt, "id", None) or interrupt.interrupt_id)  # LangGraph before 0.6


def schema_of_keys(title: str, keys: list[str]) -> Any:
    """Return a model with an untyped field for each key, in the pydantic that LangChain uses."""
    if LINE >= (0, 3):
        from langchain_core.utils.pydantic import create_model_v2

        return create_model_v2(title, field_definitions=dict.fromkeys(keys, (Any, None)))
    fields: dict[str, Any] = {}
    for key in keys:
        is_reserved = hasattr(ChainModel, key) or key.startswith("_")  # as "schema" is
        fields[f"key_{key}" if is_reserved else key] = (Any, Field(None, alias=key))
    return create_model(title, **fields)


# A user's model may be of either pydantic, whichever of the two LangChain uses.


def is_model_class(model: Any) -> bool:
    return isinstance(model, type) and any(cls.__name__ == "BaseModel" for cls in model.__mro__)


def field_names(model: Any) -> list[str]:
    return list(model.model_fields if hasattr(model, "model_fields") else model.__fields__)


def validated(model: Any, values: Any) -> Any:
    validate = model.model_validate if hasattr(model, "model_validate") else model.parse_obj
    return validate(values)


def unvalidated(model: Any, **values: Any) -> Any:
    construct = model.model_construct if hasattr(model, "model_construct") else model.construct
    return construct(**values)


def json_schema(model: Any) -> dict[str, Any]:
    describe = model.model_json_schema if hasattr(model, "model_json_schema") else model.schema
    return dict(describe())
