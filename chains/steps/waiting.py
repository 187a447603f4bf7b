"""How a run waits, and ends work without leaving any of it behind."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable, Collection
from typing import Any, Callable, TypeVar

from .scope import Scope, abandoned

T = TypeVar("T")


async def cancel(tasks: Collection[asyncio.Future[Any]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.gather(*tasks, return_exceptions=True)


async def uninterrupted(work: Awaitable[T]) -> T:
    """Put off a cancellation until `work` has ended, unless it comes from a timeout."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        if abandoned():
            task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        raise
    return task.result()


async def sleep(seconds: float, scope: Scope, *, is_async: bool) -> None:
    """Sleep, but no longer than until `scope` is stopped."""
    if not is_async:
        stopped = threading.Event()
        with scope.waking(stopped.set):
            stopped.wait(seconds)
        return
    sleeping = asyncio.ensure_future(asyncio.sleep(seconds))
    try:
        with scope.waking(lambda: sleeping.get_loop().call_soon_threadsafe(sleeping.cancel)):
            await asyncio.wait([sleeping])
    finally:
        await cancel([sleeping])


async def off_the_loop(function: Callable[[Any], T], argument: Any) -> T:
    """Call code that may block, without holding up the steps that run beside it."""

    def call() -> T:
        try:
            return function(argument)
        except StopIteration as error:  # a future cannot carry it, and would never finish
            raise RuntimeError("the function raised StopIteration") from error

    return await uninterrupted(asyncio.to_thread(call))
