"""What a Temporal worker does outside the workflow: all that runs the user's code."""

from __future__ import annotations

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import structlog
from langchain_core.callbacks import AsyncCallbackManager
from temporalio import activity
from temporalio.exceptions import ApplicationError

from ....chains.steps import Run, Step, Values
from ....chains.steps.run import with_loggers
from ....chains.steps.scope import Halt, Scope
from ....chains.steps.waiting import cancel
from ..errors import described
from ..positions import arrive, require_durable_undo, run_at
from .payloads import packed, unpacked


async def serve(step: Step, callbacks: Any, order: Values) -> Values:
    """Do one job of one step. Only the loss of the worker makes Temporal try it again."""
    left = order["calls_left"]
    scope = Scope(order["where"], max_calls=math.inf if left is None else left)
    beating = asyncio.ensure_future(_beat())
    try:
        with structlog.contextvars.bound_contextvars(workflow_id=activity.info().workflow_id):
            result = await _within(scope, step, callbacks, order)
        return {"result": packed(result), "calls": scope.calls}
    except Exception as error:
        is_spent = isinstance(error, _Spent)
        raise failure(error, calls=scope.calls, is_spent=is_spent) from None
    except asyncio.CancelledError:
        scope.stop(RuntimeError("the activity was cancelled"))
        raise
    finally:
        await cancel([beating])


def failure(error: Exception, **details: Any) -> ApplicationError:
    told = described(error)
    name = type(error).__name__
    return ApplicationError(told["message"], {**told, **details}, type=name, non_retryable=True)


class _Spent(Exception):
    """The budget ran out. The workflow knows whose it was."""


async def _within(scope: Scope, step: Step, callbacks: Any, order: Values) -> Any:
    with scope.entered():
        try:
            async with _opened(step, callbacks, order) as root:
                return await _do(run_at(root, order["places"]), order["job"], order["values"])
        except Halt as halt:
            raise _Spent("the run's budget of model calls is spent") from halt


async def _do(run: Run, job: str, values: Any) -> Any:
    values = unpacked(values)
    if job == "perform":
        run.manager = None
        outputs = await run.perform(values)
        require_durable_undo(run)
        return outputs
    if job == "arrive":
        return await arrive(values, run)
    if job == "conclude":
        return await run.step.conclude(values["inputs"], values["outputs"], run)
    return await getattr(run.step, job)(values, run)


@asynccontextmanager
async def _opened(step: Step, callbacks: Any, order: Values) -> AsyncIterator[Run]:
    """Open a run for the chain as a whole, for this activity's events to belong to."""
    manager = AsyncCallbackManager.configure(with_loggers(callbacks, step.callbacks))
    started = await manager.on_chain_start(None, {}, name=step.run_name)
    root = Run(step, {"callbacks": started.get_child()}, is_async=True)
    root.manager, root.seed, root.undone = started, order["seed"], order["undone"]
    try:
        yield root
    except BaseException as error:
        await started.on_chain_error(error)
        raise
    await started.on_chain_end({})


async def _beat() -> None:
    timeout = activity.info().heartbeat_timeout
    while timeout:
        activity.heartbeat()
        await asyncio.sleep(timeout.total_seconds() / 4)
