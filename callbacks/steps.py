"""Name a step, and find the keys that it reads and writes.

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

from .text import shorten

_MANAGER = "langchain_core.callbacks.manager"
_CHAIN_MODULES = ("langchain.chains.base", "langchain_classic.chains.base")
_DEFAULT_KEYS = ("text", "output", "response", "result", "output_text")


def calling_runnable() -> Any:
    """Return the object that is telling its callback manager that it has started."""
    frame: Optional[FrameType] = sys._getframe(3)
    in_manager = False
    for _ in range(10):
        if frame is None:
            break
        if frame.f_globals.get("__name__") == _MANAGER:
            in_manager = True
        elif in_manager:
            return frame.f_locals.get("self")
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
    return type(runnable) in (RunnableAssign, RunnableParallel)


def has_fallbacks(runnable: Any) -> bool:
    return RunnableWithFallbacks in type(runnable).__mro__


def is_legacy_chain(runnable: Any) -> bool:
    return _is_chain_class(runnable.__class__)


@lru_cache(maxsize=256)
def _is_chain_class(kind: type) -> bool:
    return any(base.__module__ in _CHAIN_MODULES for base in kind.__mro__)


def declared_keys(runnable: Any) -> tuple[Optional[list[str]], Optional[list[str]]]:
    """Return the keys that a stock step reads and writes, or None where it does not say."""
    fields = getattr(runnable, "__dict__", {})
    if is_legacy_chain(runnable):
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


def chain_name(chain: Any, writes: list[str], *, quote_prompt: bool) -> str:
    """Name a chain that its author did not name: by what it writes, or else by what it asks."""
    kind = type(chain).__name__
    fields = vars(chain)
    if len(writes) == 1 and writes[0] not in _DEFAULT_KEYS and "chains" not in fields:
        return f"{kind}({writes[0]})"
    function = getattr(fields.get("transform_cb"), "__name__", "<lambda>")
    if function != "<lambda>":
        return f"{kind}({function})"
    if quote_prompt and "destination_chains" not in fields:
        opening = _template(fields.get("prompt"))
        if opening.strip():
            return f'{kind}("{_opening_words(opening)}")'
    return kind


def _opening_words(template: str) -> str:
    # Whole words only: half of a key would no longer be recognised as one.
    line = shorten(template, 33)
    return f"{line.rpartition(' ')[0] or line[:8]}…" if line.endswith("…") else line


def _template(prompt: Any) -> str:
    fields = getattr(prompt, "__dict__", {})
    for message in fields.get("messages", ()):
        if template := _template(getattr(message, "prompt", None)):
            return template
    return str(fields.get("template") or fields.get("prefix") or fields.get("suffix") or "")
