"""What the flows share."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from langchain_core.runnables import Runnable
from langchain_core.runnables.graph import Graph, Node

from ..contract.error import kind_of
from ..steps import Place, Run, Step, Values, checks
from ..steps.transform import keys_read_by, may_read_any_key
from ..steps.waiting import off_the_loop


class Flow(Step):
    """A step that decides when its parts run. Flows have no stock twin, so they always check."""

    checked: bool = True

    # Whether a part's tokens are sure to be the flow's own answer.
    streams: ClassVar[bool] = False

    def refuse_faults(self) -> None:
        self.check_options()
        super().refuse_faults()

    def check_options(self) -> None:
        """Raise for an option that makes no sense."""

    @property
    def input_keys(self) -> list[str]:
        return self.needs_of_parts()

    def needs_of_parts(self) -> list[str]:
        return unique(key for _, part in self.parts() for key in self.adopt(part).needs)

    def foresee(self, known: Values, place: Place) -> None:
        known = {**checks.admit(known, place), **dict.fromkeys(self.memory_keys, checks.LATER)}
        for name, part in self.parts():
            step = self.adopt(part)
            step.foresee(self.foreseen(known), Place(step, place, name))

    def foreseen(self, known: Values) -> Values:
        """Return what a part will be given, with `LATER` for the values not yet known."""
        return known

    def part_run(self, place: str, run: Run) -> Run:
        below = super().part_run(place, run)
        written = below.step.output_keys if run.wants else ()
        below.wants = [w for w in run.wants if w.key in written and (w.review or self.streams)]
        return below

    def draw(self, graph: Graph, sources: list[Node]) -> list[Node]:
        ends = [end for _, part in self.parts() for end in self.adopt(part).draw(graph, sources)]
        return ends or super().draw(graph, sources)

    def require_number(self, option: str, least: float, *, whole: bool = False) -> None:
        require_number(f"{self.title}'s {option}", getattr(self, option), least, whole=whole)

    def require_function(self, option: str) -> None:
        if not (callable(value := getattr(self, option)) or isinstance(value, Runnable)):
            raise TypeError(f"{self.title}'s {option} must be a function, not {kind_of(value)}.")


def require_number(name: str, value: Any, least: float, *, whole: bool = False) -> None:
    is_number = isinstance(value, int if whole else (int, float)) and not isinstance(value, bool)
    if not (is_number and least <= value < float("inf")):
        wanted = "a whole number" if whole else "a number of seconds"
        got = value if is_number else kind_of(value)
        raise ValueError(f"{name} must be {wanted}, at least {least}, not {got}.")


async def consult(function: Any, values: Values, run: Run, *, may_block: bool = False) -> Any:
    """Call the user's function, async function or runnable on a copy of `values`."""
    values = dict(values)
    if isinstance(function, Runnable):
        return await run.call(function, "invoke", values, run.child_config())
    is_moved = may_block and run.is_async
    result = await off_the_loop(function, values) if is_moved else function(values)
    if not inspect.isawaitable(result):
        return result
    if run.is_async:
        return await result
    if inspect.iscoroutine(result):
        result.close()
    raise TypeError(f"{run.where} was given an async function: call the chain with ainvoke.")


async def decide(function: Any, values: Values, run: Run) -> Any:
    """Consult a condition, and explain a key that it reads in vain."""
    try:
        return await consult(function, values, run)
    except KeyError as error:
        key: Any = error.args[0] if error.args else None
        if key in values or key not in keys_read_by(function):
            raise
        raise checks.not_given([key], values, run) from error


def reads_of(condition: Any, declared: Sequence[str]) -> Values:
    """Return the fields of `Shape` that say what a condition reads."""
    reads_any = not declared and may_read_any_key(condition)
    return {"code_reads": keys_read_by(condition), "reads_any": reads_any}


def unique(keys: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(keys))
