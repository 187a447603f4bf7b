"""Find the step that is starting, and the keys that it reads and writes.

From 0.2 on LangChain tells a handler only the class name of a chain, and hands it every key in
the pipeline. So the chain itself is looked up on the call stack. Where it is not found, the step
keeps LangChain's name and its inputs are all logged.
"""

import sys
from functools import lru_cache
from types import FrameType
from typing import Any, Optional

from langchain_core.runnables import RunnableAssign, RunnableParallel, RunnableWithFallbacks
from langchain_core.runnables.config import var_child_runnable_config

_MANAGER = "langchain_core.callbacks.manager"
_OUR_CALLER = "chainkeep.chains.steps.run"
_OUR_STEPS = "chainkeep.chains.steps.base"
_OUR_NODES = "chainkeep.migration.durable.graph.nodes"
_CHAINS = {"langchain.chains.base", "langchain_classic.chains.base", _OUR_STEPS}


def calling_runnable() -> Any:
    """Return the object that is telling its callback manager that it has started."""
    frame: Optional[FrameType] = sys._getframe(3)
    in_manager = False
    for _ in range(10):
        if frame is None:
            break
        module = frame.f_globals.get("__name__")
        if module == _MANAGER:
            in_manager = True
        elif in_manager:
            caller = frame.f_locals.get("self")
            return getattr(caller, "step", None) if module == _OUR_CALLER else caller
        frame = frame.f_back
    return None


def enclosing_run_id() -> Any:
    """Return the id of the LCEL run whose code is executing, if there is one."""
    config = var_child_runnable_config.get() or {}
    return getattr(config.get("callbacks"), "parent_run_id", None)


def is_placeholder(inputs: Any) -> bool:
    """Whether this is what a streaming step reports before its input has arrived."""
    given = inputs.get("input") if type(inputs) is dict and len(inputs) == 1 else None
    return type(given) is str and not given


def only_relays(runnable: Any) -> bool:
    """Whether a step's values are all its parent's or its children's, and so logged there."""
    return type(runnable) in (RunnableAssign, RunnableParallel) or _is_our_node(runnable)


def _is_our_node(runnable: Any) -> bool:
    """LangGraph runs a node as a sequence, which is given the whole state."""
    steps = fields_of(runnable).get("steps")
    return type(steps) is list and bool(steps) and has_base(steps[0], _OUR_NODES)


def has_fallbacks(runnable: Any) -> bool:
    return RunnableWithFallbacks in type(runnable).__mro__


def is_chain(runnable: Any) -> bool:
    """Whether it is a legacy chain, or one of our steps."""
    return not _CHAINS.isdisjoint(_modules(runnable.__class__))


def is_ours(runnable: Any) -> bool:
    """Whether it is a step that runs a wrapper, or that `to_lcel` or a builder made."""
    return has_base(runnable, _OUR_STEPS)


def has_base(value: Any, module: str) -> bool:
    """An `isinstance` for classes that cannot be imported from here."""
    return module in _modules(value.__class__)


@lru_cache(maxsize=256)
def _modules(kind: type) -> frozenset[str]:
    return frozenset(base.__module__ for base in kind.__mro__)


def users_chain(runnable: Any) -> Any:
    """Our steps are made for each call. What lasts is the chain, if any, that they stand in for."""
    return runnable.source if is_ours(runnable) else runnable


def fields_of(runnable: Any) -> dict[str, Any]:
    return getattr(runnable, "__dict__", {})


def declared_keys(runnable: Any) -> tuple[Optional[list[str]], Optional[list[str]]]:
    """Return the keys that a step reads and writes, or None where it does not say."""
    fields = fields_of(runnable)
    if is_chain(runnable):
        try:
            reads, writes = list(runnable.input_keys), list(runnable.output_keys)
            remembered = runnable.memory.memory_variables if fields.get("memory") else []
        except Exception:  # these are properties, and a user's own may raise
            return None, None
        if not reads and "agent" in fields:  # an agent made from a runnable declares nothing
            return None, writes
        return reads + [key for key in remembered if key not in reads], writes
    prompt = getattr(fields.get("first"), "__dict__", fields)
    if "input_variables" in prompt and "partial_variables" in prompt:
        return [*prompt["input_variables"], *prompt["partial_variables"]], None
    return None, None
