"""What the steps of one part of a run share: a way to be stopped, a deadline and a budget.

A scope is found through a context variable, so it also reaches the model calls of agents, stock
chains and the user's own functions.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Callable

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

SCOPE: ContextVar[Scope | None] = ContextVar("chainkeep_scope", default=None)
register_configure_hook(SCOPE, inheritable=False)

_counting = threading.Lock()


class BudgetExceeded(RuntimeError):
    """A run needed more model calls than its `max_model_calls`."""


class Halt(BaseException):
    """Ends the work in a scope. It is no Exception, so that no retry or fallback can swallow it."""

    def __init__(self, scope: Scope, error: Exception) -> None:
        super().__init__(str(error))
        self.scope, self.error = scope, error


class Scope(BaseCallbackHandler):
    raise_error = run_inline = True
    ignore_chain = ignore_agent = ignore_custom_event = True

    def __init__(
        self,
        owner: str,
        *,
        position: str = "",
        deadline: float = math.inf,
        max_calls: float = math.inf,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.owner, self.deadline, self.max_calls, self.clock = owner, deadline, max_calls, clock
        self.position = position  # under which a durable run saves its count
        self.calls = 0
        self.stopped: Exception | None = None
        self.sleepers: set[Callable[[], object]] = set()  # each wakes one that waits to retry
        self.abandoned = False  # nobody waits for its work any more
        outer = SCOPE.get()
        self.outers: tuple[Scope, ...] = (outer, *outer.outers) if outer else ()

    @property
    def lineage(self) -> tuple[Scope, ...]:
        return (self, *self.outers)

    @contextmanager
    def entered(self) -> Iterator[None]:
        token = SCOPE.set(self)
        try:
            yield
        except Halt as halt:
            if halt.scope is not self:
                raise
            raise halt.error from None
        finally:
            SCOPE.reset(token)

    def stop(self, error: Exception) -> None:
        self.stopped = self.stopped or error
        for wake in list(self.sleepers):
            wake()

    def check(self) -> None:
        """Raise if nothing more may start here."""
        for scope in self.lineage:
            if scope.stopped:
                raise Halt(scope, scope.stopped)
            if scope.clock() >= scope.deadline:
                raise Halt(scope, scope.too_late())

    def too_late(self) -> TimeoutError:
        return TimeoutError(f"{self.owner} passed its deadline.")

    def spend(self, calls: int = 1) -> None:
        """Count model calls against every budget, or raise and count none."""
        with _counting:
            for scope in self.lineage:
                if scope.calls + calls > scope.max_calls:
                    problem = f"needs more model calls than its max_model_calls={scope.max_calls}."
                    raise Halt(scope, BudgetExceeded(f"{scope.owner} {problem}"))
            for scope in self.lineage:
                scope.calls += calls

    @property
    def calls_left(self) -> float:
        return min(scope.max_calls - scope.calls for scope in self.lineage)

    @property
    def seconds_left(self) -> float:
        return min(scope.deadline - scope.clock() for scope in self.lineage)

    @contextmanager
    def waking(self, wake: Callable[[], object]) -> Iterator[None]:
        """Have `wake` called, from any thread, if this scope is stopped meanwhile."""
        try:
            for scope in self.lineage:
                scope.sleepers.add(wake)
            self.check()
            yield
        finally:
            for scope in self.lineage:
                scope.sleepers.discard(wake)

    def on_llm_start(self, *args: Any, **kwargs: Any) -> None:
        self.check()
        self.spend()

    def on_tool_start(self, *args: Any, **kwargs: Any) -> None:
        self.check()

    on_chat_model_start = on_llm_start
    on_retriever_start = on_tool_start


def abandoned() -> Scope | None:
    """Return the scope around this code that has timed out, if one has."""
    scope = SCOPE.get()
    return scope and next((each for each in scope.lineage if each.abandoned), None)


@contextmanager
def unrestricted() -> Iterator[None]:
    token = SCOPE.set(None)
    try:
        yield
    finally:
        SCOPE.reset(token)
