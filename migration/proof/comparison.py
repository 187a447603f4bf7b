"""Run a chain and its replacement on the same inputs, paying for one of them."""

import asyncio
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from copy import deepcopy
from typing import Any, Callable, NamedTuple, Optional

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langchain_core.runnables.config import ContextThreadPoolExecutor

from ...callbacks.secrets import scrub
from ...callbacks.text import shorten
from .differences import Difference, Words, count, first_difference
from .interception import intercepting
from .memory import Sandbox, UnsafeMemory
from .plain import plain
from .report import Report
from .routes import Routes
from .tape import Diverged, Player, Recorder
from .tree import is_async_only

_Invoke = Callable[[Any], Any]

_OUTAGES = {"APIConnectionError", "AuthenticationError", "ConnectError", "ConnectionError"}

# Models and memory are intercepted in every thread, so comparisons take turns.
_TURN = threading.RLock()


class _Outcome(NamedTuple):
    result: Any = None
    error: Optional[Exception] = None

    def __str__(self) -> str:
        if self.error is None:
            return "returned a result"
        return f"raised {type(self.error).__name__}: {shorten(scrub(str(self.error)), 160)}"


def compare(legacy: Any, candidate: Any, inputs: Iterable[Any]) -> Report:
    """Invoke both runnables on each input in turn, and report the first difference.

    Only `legacy` reaches a model: `candidate` is given its replies. Requests, results, exceptions
    and memory are compared. Both start from the legacy chain's memory, which is left as it was.
    """
    for name, side in ("legacy", legacy), ("candidate", candidate):
        if not hasattr(side, "invoke"):
            raise TypeError(
                f"{name} must be a chain or runnable, not {type(side).__name__}: "
                "wrap a function in RunnableLambda"
            )
    if isinstance(inputs, (str, bytes, Mapping)):
        raise TypeError("inputs must be a list of inputs: for a single one, pass [input]")
    cases = list(inputs)
    if not cases:
        raise ValueError("inputs is empty, so there is nothing to compare")
    try:
        with _TURN, _invoker(legacy) as old, _invoker(candidate) as new:
            return _compare(old, new, cases, Routes(legacy))
    except UnsafeMemory as refusal:
        raise ValueError(str(refusal)) from None


@contextmanager
def _invoker(runnable: Any) -> Iterator[_Invoke]:
    if not is_async_only(runnable):
        yield lambda case: runnable.invoke(case)  # read late, since routes are watched by a hook
        return
    # In a thread, since a notebook's has a loop already. One loop, since clients keep connections.
    with closing(asyncio.new_event_loop()) as loop, ContextThreadPoolExecutor(1) as pool:
        yield lambda case: pool.submit(loop.run_until_complete, runnable.ainvoke(case)).result()


def _compare(legacy: _Invoke, candidate: _Invoke, cases: list[Any], routes: Routes) -> Report:
    report, memory = Report(), Sandbox()
    failures = []
    for case in cases:
        recorder = Recorder()
        with memory.side(is_legacy=True), routes.watching(), intercepting(recorder):
            before = _invoke(legacy, case)
        player = Player(recorder.exchanges)
        with memory.side(is_legacy=False), intercepting(player):
            try:
                after = _invoke(candidate, case)
            except Diverged:
                if not player.unexpected:  # it came from a `verify` that is running this
                    raise
                after = _Outcome()
        report.inputs += 1
        report.requests += len(recorder.exchanges)
        report.difference = (
            player.unexpected
            or _failure_difference(before, after)
            or player.missing()
            or first_difference("the result", before.result, after.result)
            or memory.difference()
        )
        if report.difference:
            report.notes = _advice_on_a_bare_value(before.result, after.result)
            return report
        if before.error:
            failures.append((report.inputs, before, after))
    if len(failures) == len(cases) and all(_is_outage(old.error) for _, old, _ in failures):
        _, first, _ = failures[0]
        raise ValueError(f"the model is out of reach, so nothing was compared: legacy {first}")
    report.untaken_routes = routes.untaken()
    for number, before, after in failures[:1]:
        report.notes.append(f"Both failed on {count(len(failures), 'input')}. On input {number}:")
        report.notes += [f"  legacy {before}", f"  candidate {after}"]
    report.notes += memory.caveats()
    return report


def _is_outage(error: Optional[Exception]) -> bool:
    """Whether a client library found no server, or had its key refused."""
    classes = [cls for cls in type(error).__mro__ if cls.__module__ != "builtins"]
    return any(cls.__name__ in _OUTAGES for cls in classes)


def _advice_on_a_bare_value(before: Any, after: Any) -> list[str]:
    """`prompt | model | parser` returns one value where a legacy chain returns a dict."""
    if after is None or not isinstance(before, dict):
        return []
    return [
        f"The candidate returns only the value of {key!r}. If its callers expect that, "
        f"compare it with legacy.pick({key!r})."
        for key in [key for key, value in before.items() if value == after][-1:]
    ]


def _invoke(invoke: _Invoke, case: Any) -> _Outcome:
    own_copy = _copied(case)
    try:
        result = invoke(own_copy)
    except Exception as error:
        return _Outcome(error=error)
    return _Outcome(plain(result, typed=True))


def _copied(value: Any) -> Any:
    """Copy the data in an input, which a chain may change, but not the live objects."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(map(_copied, value))
    return deepcopy(value) if isinstance(value, (Document, BaseMessage)) else value


def _failure_difference(before: _Outcome, after: _Outcome) -> Optional[Difference]:
    # A subclass counts as the same, since every `except` that caught the old one catches it.
    if isinstance(after.error, type(before.error)):
        return None
    return Difference("the outcome differs", Words(before), Words(after))
