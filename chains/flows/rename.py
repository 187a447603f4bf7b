"""RenameKeys' behaviour."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from ..contract.shape import Kind
from ..steps import Run, Values
from .base import Flow, unique


class Rename(Flow):
    """Runs `chain` under other key names. Both mappings go from its name to the outer one."""

    chain: Any
    inputs: Mapping[str, str] | None = None
    outputs: Mapping[str, str] | None = None

    kind: ClassVar[Kind] = "rename"

    def parts(self) -> list[tuple[str, Any]]:
        return [("chain", self.chain)]

    @property
    def input_keys(self) -> list[str]:
        return unique((self.inputs or {}).get(key, key) for key in self.needs_of_parts())

    @property
    def output_keys(self) -> list[str]:
        return list(self._outer_names().values())

    def _outer_names(self) -> dict[str, str]:
        return {k: (self.outputs or {}).get(k, k) for k in self.adopt(self.chain).output_keys}

    def particulars(self) -> Values:
        return {"inner_inputs": self.inputs or {}, "inner_outputs": self.outputs or {}}

    def foreseen(self, known: Values) -> Values:
        return self.inward(known)

    def part_run(self, place: str, run: Run) -> Run:
        below = super().part_run(place, run)
        inner = {outer: key for key, outer in self._outer_names().items()}
        below.wants = [
            want._replace(key=inner[want.key]) for want in run.wants if want.key in inner
        ]
        return below

    async def work(self, inputs: Values, run: Run) -> Values:
        return self.outward(await self.part_run("chain", run).perform(self.inward(inputs)))

    def inward(self, inputs: Values) -> Values:
        return {**inputs, **{key: inputs[outer] for key, outer in (self.inputs or {}).items()}}

    def outward(self, outputs: Values) -> Values:
        return {outer: outputs[key] for key, outer in self._outer_names().items()}
