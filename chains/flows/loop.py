"""LoopChain's behaviour."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ..contract.shape import Kind
from ..steps import Run, Values, checks
from ..steps.pipeline import keep_completed
from .base import Flow, decide, reads_of, unique


class Loop(Flow):
    """Runs `chain` until a condition holds, and returns what the last round wrote."""

    chain: Any
    until: Any
    max_iterations: int = 3
    feedback: Mapping[str, str] | None = None  # an input, and the output that it next takes
    initial: Values | None = None  # such inputs' values in the first round
    iteration_key: str | None = None  # gives the round's number to `chain`, and returns it
    input_variables: Sequence[str] = ()  # what `until` reads from outside

    kind: ClassVar[Kind] = "loop"
    effects: ClassVar[Sequence[str]] = ("is_over",)

    def check_options(self) -> None:
        self.require_function("until")
        self.require_number("max_iterations", 1, whole=True)

    def parts(self) -> list[tuple[str, Any]]:
        return [("each round", self.chain)]

    def part(self, place: str) -> Any:
        return self.chain

    @property
    def _own_keys(self) -> list[str]:
        return [*(self.initial or ()), *self._counted(0)]

    def _counted(self, number: int) -> Values:
        return {self.iteration_key: number} if self.iteration_key else {}

    @property
    def input_keys(self) -> list[str]:
        own = self._own_keys
        return unique(k for k in [*self.needs_of_parts(), *self.input_variables] if k not in own)

    @property
    def output_keys(self) -> list[str]:
        return [*self.adopt(self.chain).output_keys, *self._counted(0)]

    def particulars(self) -> Values:
        return {
            **reads_of(self.until, self.input_variables),
            "supplies": self._own_keys,
            "inner_inputs": self.feedback or {},
        }

    def foreseen(self, known: Values) -> Values:
        return {**known, **dict.fromkeys(self._own_keys, checks.LATER)}

    async def work(self, inputs: Values, run: Run) -> Values:
        number = 0
        outputs: Values = {}
        try:
            while True:
                number += 1
                await self.begin_round(number, run)
                given = self.round_inputs(inputs, outputs, number)
                outputs = await self.part_run(f"round {number}", run).perform(dict(given))
                if await self.is_over({"values": {**given, **outputs}, "round": number}, run):
                    return self.result(outputs, number)
        except Exception as error:
            keep_completed(error, outputs)
            raise

    async def begin_round(self, number: int, run: Run) -> None:
        await run.announce("loop.round", round=number, max_iterations=self.max_iterations)

    def round_inputs(self, inputs: Values, previous: Values, number: int) -> Values:
        given = {**inputs, **copy.deepcopy(self.initial or {}), **self._counted(number)}
        if number > 1:
            # A key that the chain both reads and writes goes round by itself.
            given.update({key: previous[key] for key in self.needs_of_parts() if key in previous})
            given.update({key: previous[source] for key, source in (self.feedback or {}).items()})
        return given

    async def is_over(self, ended: Values, run: Run) -> bool:
        holds = bool(await decide(self.until, ended["values"], run))
        if not holds and ended["round"] < self.max_iterations:
            return False
        await run.announce("loop.finished" if holds else "loop.exhausted", rounds=ended["round"])
        return True

    def result(self, outputs: Values, number: int) -> Values:
        return {**outputs, **self._counted(number)}
