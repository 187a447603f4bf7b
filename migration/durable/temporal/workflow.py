"""A chain inside a Temporal workflow.

The containers run their own logic, which is deterministic, on the workflow's event loop, where a
sleep is a durable timer. Every call of the user's code is an activity.
"""

from __future__ import annotations

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator
from functools import partial
from typing import Any, Callable

import structlog
from langchain_core.callbacks import CallbackManager
from temporalio import workflow
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError

from ....callbacks.events import announce
from ....chains.contract.error import listed
from ....chains.steps import Run, Step, Values
from ....chains.steps.run import with_loggers
from ....chains.steps.scope import SCOPE, Halt, Scope
from ..errors import revived
from ..positions import arrive, has_frame, is_divisible, places_of, root_of
from .activities import failure
from .payloads import packed, unpacked

MOST_BYTES = 2_000_000  # under Temporal's 2 MiB, with room for the rest of the message


class WorkflowRun(Run):
    """A run that the workflow directs. It has no callbacks: they would fire again in a replay."""

    clock: Callable[[], float] = staticmethod(workflow.time)

    def below(self, child: Any, place: str) -> Run:
        run = super().below(child, place)
        run.step = workflow.instance().execution.directed(run.step)
        return run

    async def sleep(self, seconds: float, scope: Scope) -> None:
        await asyncio.sleep(seconds)  # here a scope that is stopped also cancels its tasks

    async def announce(self, event: str, **fields: Any) -> None:
        if not workflow.unsafe.is_replaying():
            workflow.instance().execution.log(event, self, fields)


class Execution:
    """One run of the workflow."""

    def __init__(self, step: Step, callbacks: Any, activity: str, options: Values) -> None:
        self.step, self.callbacks, self.activity, self.options = step, callbacks, activity, options
        self.pending: dict[str, Values] = {}
        self.decisions: dict[str, bool] = {}
        self.turn = asyncio.Lock()

    async def run(self, inputs: Any) -> Any:
        root = WorkflowRun(self.directed(self.step), {}, is_async=True)
        root.seed = workflow.info().first_execution_run_id
        try:
            return _sendable(await root.perform(unpacked(inputs)), f"The result of {root.where}")
        except Exception as error:  # or Temporal would take it for a bug, and wait for a fix
            raise failure(error) from None

    def directed(self, step: Any) -> Any:
        """Return `step` with an activity in place of each method that runs the user's code."""
        if not is_divisible(step):
            return step.but(perform=partial(self._delegate, "perform"))
        methods: Values = {job: partial(self._delegate, job) for job in step.effects}
        if step.kind == "approval":
            methods["work"] = self._approve
        return step.but(perform=self._direct, **methods)

    async def _direct(self, given: Any, run: Run) -> Values:
        step = run.step
        inputs = given if isinstance(given, dict) else step.keyed(given, run)
        if has_frame(step):
            inputs = await self._delegate("arrive", inputs, run)
            ended = {"inputs": inputs, "outputs": await step.work(inputs, run)}
            outputs = await self._delegate("conclude", ended, run)
        else:
            inputs = await arrive(inputs, run)
            outputs = await step.conclude(inputs, await step.work(inputs, run), run)
        return outputs if run.only_outputs else {**inputs, **outputs}

    async def _delegate(self, job: str, values: Any, run: Run) -> Any:
        scope = SCOPE.get() or Scope(run.where)
        async with self._turn_at_budget(scope):
            order = {
                "job": job,
                "where": run.where,
                "places": places_of(run),
                "values": _sendable(values, f"The input of {run.where}"),
                "seed": root_of(run).seed,
                "undone": run.undone,
                "calls_left": None if scope.calls_left == math.inf else scope.calls_left,
            }
            summary = run.where if job == "perform" else f"{run.where}: {job}"
            try:
                done = await workflow.execute_activity(
                    self.activity, order, summary=summary[-90:], **self.options
                )
            except (ActivityError, asyncio.CancelledError) as error:
                raise _cause(error, scope, run) from None
            scope.spend(done["calls"])
        return unpacked(done["result"])

    @contextlib.asynccontextmanager
    async def _turn_at_budget(self, scope: Scope) -> AsyncIterator[None]:
        """Workers share no counter, so under a budget they take turns with what is left of it."""
        async with asyncio.Lock() if scope.calls_left == math.inf else self.turn:
            yield

    async def _approve(self, inputs: Values, run: Run) -> Values:
        step: Any = run.step
        name = f"{' > '.join(places_of(run))} ({step.label})".strip()  # the same on every worker
        request = await step.request(inputs, run)
        deadline = step.timeout and workflow.time() + step.timeout
        self.pending[name] = {**request, "deadline": deadline}
        try:
            with contextlib.suppress(asyncio.TimeoutError):
                await workflow.wait_condition(lambda: name in self.decisions, timeout=step.timeout)
        finally:
            del self.pending[name]
            decision = self.decisions.pop(name, None)
        return await step.settle(decision, run, is_late=decision is None)  # type: ignore[no-any-return]

    def decide(self, approved: Any, step: str | None) -> None:
        waiting = [name for name in self.pending if name not in self.decisions]
        if not isinstance(approved, bool):
            raise ApplicationError("Answer with True or False.")
        if step is None and len(waiting) == 1:
            step = waiting[0]
        if step is None or step not in waiting:
            problem = "Name one of the steps that wait" if waiting else "Waiting for approval"
            raise ApplicationError(f"{problem}: {listed(waiting)}.")
        self.decisions[step] = approved

    def log(self, event: str, run: Run, fields: Values) -> None:
        manager = CallbackManager.configure(with_loggers(self.callbacks, self.step.callbacks))
        with structlog.contextvars.bound_contextvars(workflow_id=workflow.info().workflow_id):
            started = manager.on_chain_start(None, {}, name=run.where)
            announce(started, event, **fields)
            started.on_chain_end({})


def _sendable(values: Any, what: str) -> Any:
    """Pack `values`. Past its limit, Temporal would retry the workflow's task for ever."""
    message = packed(values)
    size = workflow.payload_converter().to_payload(message).ByteSize()
    if size > MOST_BYTES:
        raise ValueError(
            f"{what} takes {size:,} bytes, and at most {MOST_BYTES:,} can pass through Temporal. "
            "Store large values elsewhere, and pass a path or an id."
        )
    return message


def _cause(error: BaseException, scope: Scope, run: Run) -> BaseException:
    """Return what the step would have raised in one process, and count the calls that it made."""
    cause = getattr(error, "cause", None)
    if isinstance(cause, ApplicationError) and cause.details:
        told = cause.details[0]
        scope.spend(told["calls"])
        if told["is_spent"]:
            scope.spend()
        return revived(told)
    if isinstance(error, ActivityError) and not isinstance(cause, CancelledError):
        return RuntimeError(f"No worker could finish {run.where}: {cause}")
    if run.step.kind != "transform":  # it never reported, but has likely made a call
        with contextlib.suppress(Halt):
            scope.spend()
    return asyncio.CancelledError()
