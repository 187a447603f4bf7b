"""A chain on Temporal: its workers, and the calls that start, answer and await its runs."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.client import Client, WorkflowFailureError, WorkflowUpdateFailedError
from temporalio.common import RetryPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from ....chains.flows.base import require_number
from ....chains.steps import Step, Values
from ..errors import revived
from .activities import serve
from .payloads import packed, unpacked
from .workflow import Execution

MOST_WORKERS_LOST = 10  # on one step, which is then more likely the cause than a victim


class TemporalChain:
    def __init__(self, step: Step, name: str, step_timeout: float, heartbeat_timeout: float):
        require_number("step_timeout", step_timeout, 0.001)
        require_number("heartbeat_timeout", heartbeat_timeout, 0.001)
        self.name, self._step = name, step
        self._options = {
            "start_to_close_timeout": timedelta(seconds=step_timeout),
            "heartbeat_timeout": timedelta(seconds=heartbeat_timeout),
            "retry_policy": RetryPolicy(
                maximum_attempts=MOST_WORKERS_LOST, non_retryable_error_types=["PayloadsTooLarge"]
            ),
        }

    def worker(self, client: Client, *, callbacks: Any = None, **options: Any) -> Worker:
        """Return a worker for the chain. `options` are those of Temporal's `Worker`."""
        name = f"{self.name}.step"

        @activity.defn(name=name)
        async def step(order: Values) -> Values:
            return await serve(self._step, callbacks, order)

        definition = _workflow(self.name, self._step, callbacks, name, self._options)
        return Worker(
            client, task_queue=self.name, workflows=[definition], activities=[step], **options
        )

    async def start(self, client: Client, inputs: Values, *, id: str, **options: Any) -> None:
        """Start a run. Temporal refuses the `id` of a run that is going or has succeeded."""
        options.setdefault("id_reuse_policy", WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY)
        await client.start_workflow(
            self.name, packed(inputs), id=id, task_queue=self.name, **options
        )

    async def result(self, client: Client, id: str) -> Values:
        """Wait for a run, and return the chain's result or raise its error."""
        try:
            return unpacked(await client.get_workflow_handle(id).result())  # type: ignore[no-any-return]
        except WorkflowFailureError as error:
            if isinstance(error.cause, ApplicationError) and error.cause.details:
                raise revived(error.cause.details[0]) from error
            raise

    async def pending(self, client: Client, id: str) -> dict[str, Values]:
        """Return the request of each Approval that now waits, by the name of its step."""
        return unpacked(await client.get_workflow_handle(id).query("pending"))  # type: ignore[no-any-return]

    async def decide(
        self, client: Client, id: str, approved: bool, *, step: str | None = None
    ) -> None:
        """Answer the Approval that waits. If several do, name one as `pending` does."""
        try:
            await client.get_workflow_handle(id).execute_update("decide", args=[approved, step])
        except WorkflowUpdateFailedError as error:
            raise ValueError(str(error.cause)) from None


def _workflow(name: str, *setup: Any) -> type:
    class ChainWorkflow:
        def __init__(self) -> None:
            self.execution = Execution(*setup)

        async def run(self, inputs: Any) -> Any:
            return await self.execution.run(inputs)

        # Temporal asks for a class that its sandbox can import, and this one runs without that.
        run.__qualname__ = "ChainWorkflow.run"
        run = workflow.run(run)

        @workflow.query
        def pending(self) -> Any:
            return packed(self.execution.pending)

        @workflow.update
        def decide(self, approved: Any, step: Any = None) -> None:
            self.execution.decide(approved, step)

    return workflow.defn(name=name, sandboxed=False)(ChainWorkflow)
