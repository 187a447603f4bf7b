"""StepPolicy's behaviour."""

from __future__ import annotations

import random
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from ...callbacks.failures import failure_fields, is_pause
from ..contract.shape import Kind
from ..steps import Run, Values
from ..steps.concurrency import pause, within
from ..steps.run import Undo
from ..steps.waiting import uninterrupted
from .base import Flow, consult

FIRST_TURN: Values = {"place": "chain", "number": 1}  # plain data, since checkpoints hold turns
LONGEST_BACKOFF = 60  # seconds, unless `backoff` itself is longer
_jitter = random.Random()  # not the module's own, which the program may have seeded


class Policy(Flow):
    """Runs `chain` with a timeout, retries, a fallback and a compensation."""

    chain: Any
    timeout: float | None = None  # seconds, for each attempt and for the fallback
    max_retries: int = 0
    retry_on: Any = Exception
    backoff: float = 1.0  # seconds before the first retry; doubles with each
    fallback: Any = None
    fallback_on: Any = Exception
    compensate: Any = None

    kind: ClassVar[Kind] = "policy"
    effects: ClassVar[Sequence[str]] = ("undo",)

    def check_options(self) -> None:
        self.require_number("max_retries", 0, whole=True)
        self.require_number("backoff", 0)
        if self.timeout is not None:
            self.require_number("timeout", 0.001)
        if self.compensate is not None:
            self.require_function("compensate")
        for option in ("retry_on", "fallback_on"):
            named = _classes(getattr(self, option))
            if not all(isinstance(each, type) and issubclass(each, Exception) for each in named):
                raise TypeError(f"{self.title}'s {option} must name exception classes.")

    def parts(self) -> list[tuple[str, Any]]:
        fallback = [] if self.fallback is None else [("fallback", self.fallback)]
        return [("chain", self.chain), *fallback]

    @property
    def output_keys(self) -> list[str]:
        return self.adopt(self.chain).output_keys

    async def work(self, inputs: Values, run: Run) -> Values:
        turn = FIRST_TURN
        while True:
            try:
                return await self.attempt(turn, inputs, run)
            except Exception as error:
                if (following := await self.turn_after(turn, error, run)) is None:
                    raise
                turn = following

    async def attempt(self, turn: Values, inputs: Values, run: Run) -> Values:
        if "not_before" in turn:
            await pause(turn["not_before"] - run.clock(), run)
        attempt = self._attempt(self.part_run(turn["place"], run), inputs, run)
        # Cancelled halfway, the step could have its effect and never be compensated.
        is_shielded = run.is_async and self.compensate is not None
        return await (uninterrupted(attempt) if is_shielded else attempt)

    async def turn_after(self, turn: Values, error: Exception, run: Run) -> Values | None:
        """Return what to try now that `turn` has failed, or None to give up."""
        if turn["place"] == "fallback":
            return None
        number = turn["number"]
        reason = {"attempt": number, **failure_fields(error)}
        if number <= self.max_retries and _is_among(error, self.retry_on):
            seconds = self._wait_before_retry(number)
            await run.announce("step.retry", wait=seconds, **reason)
            return {"place": "chain", "number": number + 1, "not_before": run.clock() + seconds}
        if self.fallback is not None and _is_among(error, self.fallback_on):
            await run.announce("step.fallback", **reason)
            return {"place": "fallback"}
        return None

    async def undo(self, values: Values, run: Run) -> None:
        await consult(self.compensate, values, run, may_block=True)

    async def _attempt(self, below: Run, inputs: Values, run: Run) -> Values:
        perform = partial(below.perform, dict(inputs))
        if self.timeout is None:
            outputs = await perform()
        else:
            late = f"{below.where} took longer than its timeout of {self.timeout:g} s."
            outputs = await within(self.timeout, perform, TimeoutError(late), run)
        if below.place == "fallback":
            outputs = {key: outputs[key] for key in self.output_keys}
        if self.compensate is not None:
            run.owe([Undo(run, {**inputs, **outputs})])
        return outputs

    def _wait_before_retry(self, attempt: int) -> float:
        doubled = min(self.backoff * 2 ** min(attempt - 1, 32), max(self.backoff, LONGEST_BACKOFF))
        return float(round(doubled * _jitter.uniform(1, 1.25), 3))


def _classes(named: Any) -> tuple[Any, ...]:
    return tuple(named) if isinstance(named, (list, tuple, set)) else (named,)


def _is_among(error: Exception, named: Any) -> bool:
    return isinstance(error, _classes(named)) and not is_pause(error)
