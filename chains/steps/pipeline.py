"""Steps in a row: SequentialChain's and SimpleSequentialChain's behaviour."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from langchain_core.utils.input import get_color_mapping

from ..contract.order import upstream, waits
from ..contract.shape import Kind
from . import adoption, checks
from .base import Step
from .concurrency import together
from .opaque import Opaque
from .run import Place, Run, Values, Want
from .streaming import stripping


class Row(Step):
    chains: Sequence[Any]

    def parts(self) -> list[tuple[str, Any]]:
        return [(f"step {number}", chain) for number, chain in enumerate(self.chains, 1)]

    def part(self, place: str) -> Any:
        return self.chains[int(place.removeprefix("step ")) - 1]

    def handed_down(self, wants: Sequence[Want], place: str) -> list[Want]:
        """Only the last step streams, since a later one could still fail or change the value."""
        is_last = place == f"step {len(self.chains)}"
        return [want for want in wants if want.review or is_last]


class Pipeline(Row):
    """Runs steps in order. Each can read the inputs and all that earlier steps wrote."""

    input_variables: list[str]
    output_variables: Any = None
    return_all: bool = False
    max_concurrency: int = 1

    kind: ClassVar[Kind] = "sequence"
    replaces: ClassVar[Sequence[str]] = ("chains.sequential.SequentialChain",)

    def _built(self) -> None:
        self.chains = list(self.chains)
        if self.output_variables is None:
            writers = self.chains if self.return_all else self.chains[-1:]
            written = [key for chain in writers for key in self.adopt(chain).output_keys]
            self.output_variables = [*self.memory_keys, *written] if self.return_all else written
        super()._built()

    def refuse_faults(self) -> None:
        if self.max_concurrency < 1:
            raise ValueError(f"{self.title}'s max_concurrency must be at least 1.")
        super().refuse_faults()

    @property
    def input_keys(self) -> list[str]:
        return list(self.input_variables)

    @property
    def output_keys(self) -> list[str]:
        return list(self.output_variables)

    @property
    def main_key(self) -> str | None:
        last = self.adopt(self.chains[-1]).main_key if self.chains else None
        return last if last in self.output_variables else super().main_key

    def foresee(self, known: Values, place: Place) -> None:
        known = {**checks.admit(known, place), **dict.fromkeys(self.memory_keys, checks.LATER)}
        for name, chain in self.parts():
            step = chain
            if not (_only_needs_keys(chain) and known.keys() >= set(chain.input_keys)):
                step = self.adopt(chain)
                step.foresee(known, Place(step, place, name))
            known.update(dict.fromkeys(step.output_keys, checks.LATER))

    async def work(self, inputs: Values, run: Run) -> Values:
        known = dict(inputs)
        completed: Values = {}
        try:
            if self.max_concurrency > 1:
                known = await self._side_by_side(inputs, completed, run)
            else:
                for place, _ in self.parts():
                    outputs = await self.part_run(place, run).perform(known)
                    known.update(outputs)
                    completed.update(outputs)
        except Exception as error:
            keep_completed(error, completed)
            raise
        return {key: known[key] for key in self.output_variables}

    def waits(self) -> list[set[int]]:
        shapes = [self.adopt(chain).shape() for chain in self.chains]
        return waits(shapes, self.reads)

    async def _side_by_side(self, inputs: Values, completed: Values, run: Run) -> Values:
        """A step sees only the steps that it waits for, so the result never depends on timing."""
        order, places = self.waits(), [place for place, _ in self.parts()]
        before = upstream(order)
        written: dict[int, Values] = {}

        def known(indexes: Iterable[int]) -> Values:
            return {
                **inputs,
                **{k: value for index in indexes for k, value in written[index].items()},
            }

        async def one(index: int) -> None:
            below = self.part_run(places[index], run)
            below.wants = [want for want in below.wants if want.review]
            written[index] = await below.perform(known(before[index]))
            completed.update(written[index])

        await together(one, order, self.max_concurrency, run)
        return known(range(len(order)))

    def part_run(self, place: str, run: Run) -> Run:
        below = super().part_run(place, run)
        if run.wants:
            written = below.step.output_keys
            below.wants = [w for w in self.handed_down(run.wants, place) if w.key in written]
        return below


class SimplePipeline(Row):
    """Runs steps in order, and gives each the one value that the step before it wrote."""

    strip_outputs: bool = False
    input_key: str = "input"
    output_key: str = "output"

    kind: ClassVar[Kind] = "simple_sequence"
    replaces: ClassVar[Sequence[str]] = ("chains.sequential.SimpleSequentialChain",)

    @property
    def input_keys(self) -> list[str]:
        return [self.input_key]

    @property
    def output_keys(self) -> list[str]:
        return [self.output_key]

    def foresee(self, known: Values, place: Place) -> None:
        value = checks.admit(known, place)[self.input_key]
        for name, chain in self.parts():
            step = self.adopt(chain)
            given = value if isinstance(value, dict) else dict.fromkeys(step.needs, value)
            step.foresee(given, Place(step, place, name))
            value = checks.LATER

    async def work(self, inputs: Values, run: Run) -> Values:
        value = inputs[self.input_key]
        completed: Values = {}
        count = len(self.chains)
        colors = get_color_mapping(list(map(str, range(count)))) if run.is_heard else {}
        for index, (place, _) in enumerate(self.parts()):
            below = self.part_run(place, run)
            key = below.step.output_keys[0]
            try:
                value = (await below.perform(value))[key]
            except Exception as error:
                keep_completed(error, completed)
                raise
            completed[place] = value = self.passed_on(value)
            color = colors.get(str(index))
            await run.tell("on_text", value, color=color, end="\n", verbose=self.verbose)
        return {self.output_key: value}

    def part_run(self, place: str, run: Run) -> Run:
        below = run.below(self.part(place), place)
        below.tag = place.replace(" ", "_")
        # Inside stock's container, a wrapper takes a value that is a dict for shared inputs.
        below.takes_bare_value = self.checked or isinstance(below.step, Opaque)
        if run.wants and place == f"step {len(self.chains)}":
            below.wants = [self._renamed(want, below.step.output_keys[0]) for want in run.wants]
        return below

    def passed_on(self, value: Any) -> Any:
        return value.strip() if self.strip_outputs else value

    def _renamed(self, want: Want, key: str) -> Want:
        sink = stripping(want.sink) if want.sink and self.strip_outputs else want.sink
        return Want(key, want.review, sink)


def _only_needs_keys(chain: Any) -> bool:
    """Whether nothing but a missing key can be foreseen, which saves adopting most steps."""
    known = adoption.ancestor_of(chain)
    is_leaf = known is not None and known.step_class.kind in ("model", "transform")
    return is_leaf and chain.memory is None and not vars(chain).get("input_model")


def keep_completed(error: Exception, outputs: Values) -> None:
    """Add what was already paid for to the error's `completed_outputs`."""
    vars(error)["completed_outputs"] = {**outputs, **getattr(error, "completed_outputs", {})}
