"""Approval's behaviour."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from string import Formatter
from typing import Any, ClassVar

from ..contract.error import kind_of
from ..contract.shape import Kind
from ..steps import Run, Values
from .base import Flow, consult, unique


class Consent(Flow):
    """Asks a person, and writes True or False. A durable run pauses; any other calls `ask`."""

    message: str = "Approve?"  # a template
    input_variables: Sequence[str] = ()  # further values for the person to see
    output_key: str = "approved"
    ask: Any = None
    timeout: float | None = None  # seconds that a durable run waits
    default: bool = False  # the decision after that

    kind: ClassVar[Kind] = "approval"

    def check_options(self) -> None:
        if self.ask is not None:
            self.require_function("ask")
        if self.timeout is not None:
            self.require_number("timeout", 0.001)
        if not isinstance(self.default, bool):
            raise TypeError(f"{self.title}'s default must be True or False.")
        if any(not key or "." in key or "[" in key for key in self._keys_in_message()):
            raise ValueError(f"{self.title}'s message may hold only plain keys, as in {{amount}}.")

    def _keys_in_message(self) -> list[str]:
        return [key for _, key, _, _ in Formatter().parse(self.message) if key is not None]

    @property
    def input_keys(self) -> list[str]:
        return unique([*self._keys_in_message(), *self.input_variables])

    @property
    def output_keys(self) -> list[str]:
        return [self.output_key]

    async def work(self, inputs: Values, run: Run) -> Values:
        if self.ask is None:
            advice = "Pass ask=function, or run the chain with to_langgraph or on Temporal."
            raise run.violation([], "has nobody to ask.", advice)
        request = await self.request(inputs, run)
        answer = await consult(self.ask, request, run, may_block=True)
        if (decision := decision_in(answer)) is None:
            problem = f"was answered with {kind_of(answer)}, not with True or False."
            raise run.violation([self.output_key], problem)
        return await self.settle(decision, run)

    async def request(self, inputs: Values, run: Run) -> Values:
        """Return what the person is shown."""
        values = {key: inputs[key] for key in self.input_keys}
        message = self.message.format_map(values)
        await run.announce("approval.requested", message=message)
        return {"message": message, "values": values}

    async def settle(self, decision: bool | None, run: Run, *, is_late: bool = False) -> Values:
        """After the deadline the default stands, except that a refusal is never overruled."""
        by_default = is_late and decision is not False
        approved = self.default if by_default else decision
        await run.announce("approval.decided", approved=approved, by_default=by_default)
        return {self.output_key: approved}


def decision_in(answer: Any) -> bool | None:
    """Read True, False or {"approved": ...}. Anything else, such as "no", decides nothing."""
    decision = answer.get("approved") if isinstance(answer, Mapping) else answer
    return decision if isinstance(decision, bool) else None
