"""Switch a handler on for a block of code, without passing it to any chain."""

import asyncio
import threading
from contextvars import ContextVar
from typing import Any, NamedTuple

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook


class _Block(NamedTuple):
    handler: Any
    older_threads: frozenset[threading.Thread]


_in_context: ContextVar[tuple[Any, ...]] = ContextVar("chainkeep_loggers", default=())
# Threads inherit no context, so the main program's blocks also cover the threads started in them.
# A block in a worker thread or a task belongs to one request, and covers that context alone.
_in_main_program: list[_Block] = []
_slots: list["_Slot"] = []
_lock = threading.Lock()


class _Idle(BaseCallbackHandler):
    """LangChain reads a hook twice, and builds this if the block has ended in between."""


class _Slot:
    """Stands in for the context variable of a LangChain hook, which yields one handler."""

    def __init__(self, index: int) -> None:
        self._index = index

    def get(self) -> Any:
        handlers = _in_context.get()
        if _in_main_program:
            thread = threading.current_thread()
            handlers += tuple(b.handler for b in _in_main_program if thread not in b.older_threads)
        return handlers[self._index] if self._index < len(handlers) else None


def switch_on(handler: Any) -> None:
    if _is_main_program():
        older = frozenset(threading.enumerate()) - {threading.current_thread()}
        _in_main_program.append(_Block(handler, older))
    else:
        _in_context.set((*_in_context.get(), handler))
    with _lock:
        while len(_slots) < len(_in_main_program) + len(_in_context.get()):
            slot: Any = _Slot(len(_slots))
            _slots.append(slot)
            register_configure_hook(slot, inheritable=True, handle_class=_Idle)


def switch_off(handler: Any) -> None:
    handlers = _in_context.get()
    if handler in handlers:
        index = handlers.index(handler)
        _in_context.set(handlers[:index] + handlers[index + 1 :])
    elif threading.current_thread() is threading.main_thread():
        blocks = [block for block in _in_main_program if block.handler is handler]
        if blocks:
            _in_main_program.remove(blocks[-1])


def _is_main_program() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return threading.current_thread() is threading.main_thread()
    return False
