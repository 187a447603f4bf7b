"""MapChain's behaviour."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from ..contract.error import kind_of, quoted
from ..contract.shape import Kind
from ..steps import Run, Values, checks
from ..steps.concurrency import together
from .base import Flow, unique


class Map(Flow):
    """Runs `chain` on each item of a list, and returns the results in the items' order."""

    chain: Any
    input_key: str = "items"
    item_key: str | None = None  # by default the only key that `chain` reads, or else "item"
    output_key: str = "results"
    max_concurrency: int = 1

    kind: ClassVar[Kind] = "map"

    def check_options(self) -> None:
        self.require_number("max_concurrency", 1, whole=True)

    def parts(self) -> list[tuple[str, Any]]:
        return [("each item", self.chain)]

    def part(self, place: str) -> Any:
        return self.chain

    def part_run(self, place: str, run: Run) -> Run:
        below = super().part_run(place, run)
        below.wants = ()  # they are about the whole list
        return below

    @property
    def taker(self) -> str:
        """The key under which `chain` is given its item."""
        if self.item_key:
            return self.item_key
        needs = self.needs_of_parts()
        return needs[0] if len(needs) == 1 else "item"

    @property
    def input_keys(self) -> list[str]:
        taker = self.taker
        return unique([self.input_key, *(key for key in self.needs_of_parts() if key != taker)])

    @property
    def output_keys(self) -> list[str]:
        return [self.output_key]

    @property
    def width(self) -> int:
        """How many items may run at once. Those that share a memory take turns."""
        remembers = any(part.memories for _, part in self.adopt(self.chain).shape().walk())
        return 1 if remembers else self.max_concurrency

    def particulars(self) -> Values:
        return {"inner_inputs": {self.taker: self.input_key}}

    def foreseen(self, known: Values) -> Values:
        return {**known, self.taker: checks.LATER}

    async def work(self, inputs: Values, run: Run) -> Values:
        items, taker, shared = await self.items(inputs, run), self.taker, self.shared(inputs)
        results: dict[int, Any] = {}

        async def one(index: int) -> None:
            below = self.part_run(f"item {index + 1}", run)
            results[index] = self.result(await below.perform({**shared, taker: items[index]}))

        try:
            await together(one, [()] * len(items), self.width, run)
        except Exception as error:
            vars(error)["completed_outputs"] = {self.output_key: dict(sorted(results.items()))}
            raise
        return {self.output_key: [results[index] for index in range(len(items))]}

    async def items(self, inputs: Values, run: Run) -> list[Any]:
        given = inputs[self.input_key]
        if isinstance(given, (str, bytes, Mapping, set, frozenset)) or not isinstance(
            given, Iterable
        ):
            problem = f"needs a list in {quoted([self.input_key])}, but was given {kind_of(given)}."
            raise run.violation([self.input_key], problem)
        items = list(given)
        await run.announce("map.started", items=len(items), max_concurrency=self.width)
        return items

    def shared(self, inputs: Values) -> Values:
        """Leave the list out unless `chain` reads it: each item would check, log and save it."""
        needs = self.needs_of_parts()
        return {key: each for key, each in inputs.items() if key != self.input_key or key in needs}

    def result(self, outputs: Values) -> Any:
        keys = self.adopt(self.chain).output_keys
        return outputs[keys[0]] if len(keys) == 1 else {key: outputs[key] for key in keys}
