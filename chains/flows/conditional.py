"""ConditionalChain's behaviour."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from langchain_core.runnables.graph import Graph, Node

from ...callbacks.secrets import scrub
from ...callbacks.text import shorten
from ..contract.error import kind_of, listed
from ..contract.shape import Kind
from ..steps import Run, Values
from .base import Flow, decide, reads_of, unique


class Conditional(Flow):
    """Runs the branch that `condition` picks, or none."""

    condition: Any
    then: Any = None
    branches: Mapping[Any, Any] | None = None  # a branch that is None skips
    otherwise: Any = None
    defaults: Values | None = None  # for the keys that the path taken does not write
    input_variables: Sequence[str] = ()  # what `condition` reads

    kind: ClassVar[Kind] = "conditional"
    streams: ClassVar[bool] = True
    effects: ClassVar[Sequence[str]] = ("select",)

    def check_options(self) -> None:
        self.require_function("condition")
        if not isinstance(self.branches, (Mapping, type(None))):
            got = kind_of(self.branches)
            raise TypeError(f"{self.title}'s branches must map answers to chains, not be {got}.")
        if (self.then is None) == (not self.branches):
            raise ValueError(f"{self.title} takes either `then` or `branches`.")

    def paths(self) -> dict[str, Any]:
        """Return the chain at each place, or None where nothing runs."""
        if not self.branches:
            return {"then": self.then, "otherwise": self.otherwise}
        paths = {_place(name): chain for name, chain in self.branches.items()}
        return paths if self.otherwise is None else {**paths, "otherwise": self.otherwise}

    def parts(self) -> list[tuple[str, Any]]:
        return [(place, chain) for place, chain in self.paths().items() if chain is not None]

    @property
    def input_keys(self) -> list[str]:
        return unique([*self.input_variables, *self.needs_of_parts()])

    @property
    def output_keys(self) -> list[str]:
        """The keys that every path gives."""
        first, *others = [
            [*([] if chain is None else self.adopt(chain).output_keys), *(self.defaults or ())]
            for chain in self.paths().values()
        ]
        return unique(key for key in first if all(key in keys for keys in others))

    def particulars(self) -> Values:
        return reads_of(self.condition, self.input_variables)

    async def work(self, inputs: Values, run: Run) -> Values:
        choice = await self.select(inputs, run)
        if self.paths()[choice["place"]] is None:
            return self.settle(choice, inputs, {}, run)
        below = self.part_run(choice["place"], run)
        outputs = await below.perform(self.hand_over(choice, inputs, below))
        return self.settle(choice, inputs, outputs, run)

    async def select(self, inputs: Values, run: Run) -> Values:
        answer = await decide(self.condition, inputs, run)
        if not self.branches:
            name, place = bool(answer), "then" if answer else "otherwise"
        elif matches := [name for name in self.branches if name == answer]:
            name, place = matches[0], _place(matches[0])
        elif self.otherwise is not None:
            name, place = answer, "otherwise"
        else:
            problem = f"has no branch for {shorten(scrub(repr(answer)), 60)}."
            known = f"Its branches: {listed([str(name) for name in self.branches])}"
            raise run.violation([], problem, known, "Add that branch, or pass `otherwise`.")
        event = "branch.skipped" if self.paths()[place] is None else "branch.selected"
        await run.announce(event, branch=place, condition=name)
        return {"place": place}

    def hand_over(self, choice: Values, inputs: Values, below: Run) -> Values:
        return dict(inputs)

    def settle(self, choice: Values, inputs: Values, outputs: Values, run: Run) -> Values:
        # A key that only some paths write must not replace a value that later steps rely on.
        declared = self.output_keys
        kept = {k: value for k, value in outputs.items() if k in declared or k not in inputs}
        return {**copy.deepcopy(self.defaults or {}), **kept}

    def draw(self, graph: Graph, sources: list[Node]) -> list[Node]:
        skipped = sources if len(self.parts()) < len(self.paths()) else []
        return [*super().draw(graph, sources), *skipped]


def _place(name: Any) -> str:
    return f"branch {getattr(name, 'value', name)!r}"
