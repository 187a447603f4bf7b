"""StepPolicy's behaviour."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any, ClassVar

from ...callbacks.failures import is_pause
from ..contract.shape import Kind
from ..steps import Run, Values
from ..steps.concurrency import pause, within
from ..steps.run import Undo
from ..steps.waiting import uninterrupted
from .base import Flow, consult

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
    def input_keys(self) -> list[str]:
        return self.needs_of_parts()

    @property
    def output_keys(self) -> list[str]:
        return self.adopt(self.chain).output_keys

    async def work(self, inputs: Values, run: Run) -> Values:
        if self.compensate is None:
            return await self._persist(inputs, run)

        async def undoable() -> Values:
            outputs = await self._persist(inputs, run)
            run.owe([Undo(run, {**inputs, **outputs})])
            return outputs

        # Cancelled halfway, the step could have its effect and never be compensated.
        return await (uninterrupted(undoable()) if run.is_async else undoable())

    async def undo(self, values: Values, run: Run) -> None:
        await consult(self.compensate, values, run, may_block=True)

    async def _persist(self, inputs: Values, run: Run) -> Values:
        attempt = 0
        while True:
            attempt += 1
            try:
                return await self._attempt("chain", inputs, run)
            except Exception as error:
                reason = {"error_type": type(error).__name__, "error_message": str(error)}
                if attempt <= self.max_retries and _is_among(error, self.retry_on):
                    seconds = self._wait_before_retry(attempt)
                    await run.announce("step.retry", attempt=attempt, wait=seconds, **reason)
                elif self.fallback is not None and _is_among(error, self.fallback_on):
                    await run.announce("step.fallback", attempt=attempt, **reason)
                    outputs = await self._attempt("fallback", inputs, run)
                    return {key: outputs[key] for key in self.output_keys}
                else:
                    raise
            await pause(seconds, run)

    async def _attempt(self, place: str, inputs: Values, run: Run) -> Values:
        below = self.part_run(place, run)
        if self.timeout is None:
            return await below.perform(dict(inputs))
        late = TimeoutError(f"{below.where} took longer than its timeout of {self.timeout:g} s.")
        return await within(self.timeout, lambda: below.perform(dict(inputs)), late, run)

    def _wait_before_retry(self, attempt: int) -> float:
        doubled = min(self.backoff * 2 ** min(attempt - 1, 32), max(self.backoff, LONGEST_BACKOFF))
        return float(round(doubled * _jitter.uniform(1, 1.25), 3))


def _classes(named: Any) -> tuple[Any, ...]:
    return tuple(named) if isinstance(named, (list, tuple, set)) else (named,)


def _is_among(error: Exception, named: Any) -> bool:
    return isinstance(error, _classes(named)) and not is_pause(error)
