"""ParallelChain's behaviour."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ..contract.error import kind_of
from ..contract.order import turns
from ..contract.shape import Kind
from ..steps import Run, Values
from ..steps.concurrency import together
from ..steps.pipeline import keep_completed
from .base import Flow, unique


class Parallel(Flow):
    """Gives the same inputs to several chains at once, and returns what they all write."""

    chains: Any  # a list, or a mapping from the names that errors and graphs should use
    max_concurrency: int | None = None

    kind: ClassVar[Kind] = "parallel"

    def check_options(self) -> None:
        if not isinstance(self.chains, (Mapping, Sequence)):
            got = kind_of(self.chains)
            raise TypeError(f"{self.title}'s chains must be a list or a mapping, not {got}.")
        if self.max_concurrency is not None:
            self.require_number("max_concurrency", 1, whole=True)

    def parts(self) -> list[tuple[str, Any]]:
        named = self.chains.items() if isinstance(self.chains, Mapping) else None
        return [(f"branch {name!r}", chain) for name, chain in named or enumerate(self.chains, 1)]

    @property
    def output_keys(self) -> list[str]:
        return unique(key for _, chain in self.parts() for key in self.adopt(chain).output_keys)

    def waits(self) -> list[set[int]]:
        return turns([self.adopt(chain).shape() for _, chain in self.parts()])

    async def work(self, inputs: Values, run: Run) -> Values:
        places = [place for place, _ in self.parts()]
        written: Values = {}

        async def branch(index: int) -> None:
            below = self.part_run(places[index], run)
            outputs = await below.perform(dict(inputs))
            written.update({key: outputs[key] for key in below.step.output_keys})

        try:
            await together(branch, self.waits(), self.max_concurrency or len(places), run)
        except Exception as error:
            keep_completed(error, written)
            raise
        return {key: written[key] for key in self.output_keys}
