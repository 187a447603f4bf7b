"""Run work side by side, or against the clock: on threads in a sync run, else as tasks."""

from __future__ import annotations

import asyncio
import heapq
import math
import threading
from collections.abc import Collection, Coroutine, Sequence
from concurrent import futures
from contextvars import copy_context
from typing import Any, Callable, TypeVar

from .run import Run, finish
from .scope import SCOPE, Scope
from .waiting import cancel

T = TypeVar("T")
Job = Callable[[int], Coroutine[Any, Any, None]]


async def together(job: Job, waits: Sequence[Collection[int]], limit: int, run: Run) -> None:
    """Run `job(i)` once the earlier jobs `waits[i]` are done, at most `limit` at a time.

    The first failure stops the others, and is raised when all of them have ended.
    """
    if limit == 1:
        for index in range(len(waits)):
            await job(index)
        return
    scope, errors = Scope(run.where), []

    async def watched(index: int) -> None:
        try:
            await job(index)
        except BaseException as error:
            errors.append(error)
            scope.stop(RuntimeError(f"another part of {scope.owner} failed"))

    with scope.entered():
        order, workers = Order(waits), Tasks() if run.is_async else Threads(limit)
        running: dict[Any, int] = {}
        try:
            while (order.ready or running) and not errors:
                while order.ready and len(running) < limit:
                    index = heapq.heappop(order.ready)
                    running[workers.start(watched, index)] = index
                await workers.first_of(running)
                for worker in [worker for worker in running if worker.done()]:
                    order.finished(running.pop(worker))
        except BaseException:
            scope.stop(RuntimeError(f"{scope.owner} was cancelled"))
            raise
        finally:
            await workers.end(running)
    if errors:
        raise errors[0]


class Order:
    """Knows which jobs are ready to start."""

    def __init__(self, waits: Sequence[Collection[int]]) -> None:
        self.unmet = [len(earlier) for earlier in waits]
        self.ready = [index for index, count in enumerate(self.unmet) if not count]
        self.waiting: dict[int, list[int]] = {}
        for index, earlier in enumerate(waits):
            for other in earlier:
                self.waiting.setdefault(other, []).append(index)

    def finished(self, index: int) -> None:
        for later in self.waiting.pop(index, ()):
            self.unmet[later] -= 1
            if not self.unmet[later]:
                heapq.heappush(self.ready, later)


class Threads:
    def __init__(self, limit: int) -> None:
        self.pool = futures.ThreadPoolExecutor(limit, thread_name_prefix="chainkeep")

    def start(self, job: Job, index: int) -> Any:
        return self.pool.submit(copy_context().run, lambda: finish(job(index)))

    async def first_of(self, running: Collection[Any]) -> None:
        futures.wait(running, return_when=futures.FIRST_COMPLETED)

    async def end(self, running: Collection[Any]) -> None:
        self.pool.shutdown()


class Tasks:
    def start(self, job: Job, index: int) -> Any:
        return asyncio.ensure_future(job(index))

    async def first_of(self, running: Collection[Any]) -> None:
        await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)

    async def end(self, running: Collection[Any]) -> None:
        await cancel(running)


async def within(
    seconds: float, work: Callable[[], Coroutine[Any, Any, T]], error: Exception, run: Run
) -> T:
    """Return what `work` gives, or raise `error` if that takes longer than `seconds`.

    A thread cannot be killed, so in a sync run the work is only kept from starting anything new.
    """
    scope = Scope(run.where)
    with scope.entered():
        pending: Any = asyncio.ensure_future(work()) if run.is_async else _on_own_thread(work)
    try:
        if run.is_async:
            await asyncio.wait([pending], timeout=seconds)
        else:
            futures.wait([pending], timeout=seconds)
        if pending.done():
            return pending.result()  # type: ignore[no-any-return]
        scope.abandoned = True
        raise error
    finally:
        if not pending.done():
            scope.stop(error)
            if run.is_async:
                await cancel([pending])


async def under(scope: Scope, work: Callable[[], Coroutine[Any, Any, T]], run: Run) -> T:
    """Do `work` in `scope`. Only in an async run can the deadline cut it short."""
    with scope.entered():
        if run.is_async and scope.deadline < math.inf:
            return await within(scope.deadline - run.clock(), work, scope.too_late(), run)
        return await work()


def _on_own_thread(work: Callable[[], Coroutine[Any, Any, T]]) -> futures.Future[T]:
    result: futures.Future[T] = futures.Future()

    def settle() -> None:
        try:
            result.set_result(finish(work()))
        except BaseException as error:
            result.set_exception(error)

    # A daemon, so that a call that hangs does not keep the program from ending.
    threading.Thread(target=copy_context().run, args=[settle], daemon=True).start()
    return result


async def pause(seconds: float, run: Run) -> None:
    """Wait, but not beyond the deadline, nor once the scope is stopped."""
    scope = SCOPE.get() or Scope(run.where)
    await run.sleep(max(0, min(seconds, scope.seconds_left)), scope)
    scope.check()
