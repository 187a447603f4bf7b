"""RunLimits' behaviour."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from ..contract.shape import Kind
from ..steps import Run, Values
from ..steps.concurrency import under
from ..steps.scope import Scope
from .base import Flow


class Limits(Flow):
    """Runs `chain` under a deadline and a budget of model calls that all inside it shares."""

    chain: Any
    deadline: float | None = None  # seconds from its start
    max_model_calls: int | None = None

    kind: ClassVar[Kind] = "limits"

    def check_options(self) -> None:
        if self.deadline is None and self.max_model_calls is None:
            raise ValueError(f"{self.title} needs a deadline, max_model_calls, or both.")
        if self.deadline is not None:
            self.require_number("deadline", 0.001)
        if self.max_model_calls is not None:
            self.require_number("max_model_calls", 0, whole=True)

    def parts(self) -> list[tuple[str, Any]]:
        return [("chain", self.chain)]

    @property
    def output_keys(self) -> list[str]:
        return self.adopt(self.chain).output_keys

    @property
    def main_key(self) -> str | None:
        return self.adopt(self.chain).main_key

    def scope(self, started: float, run: Run) -> Scope:
        return Scope(
            run.where,
            position=run.position,
            deadline=started + (self.deadline or math.inf),
            max_calls=math.inf if self.max_model_calls is None else self.max_model_calls,
            clock=run.clock,
        )

    async def work(self, inputs: Values, run: Run) -> Values:
        scope, below = self.scope(run.clock(), run), self.part_run("chain", run)
        try:
            return await under(scope, lambda: below.perform(dict(inputs)), run)
        finally:
            await self.report(scope.calls, run)

    async def report(self, calls: int, run: Run) -> None:
        await run.announce("limits.used", model_calls=calls)
