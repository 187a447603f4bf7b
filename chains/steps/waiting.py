"""How an async run ends work without leaving any of it behind."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Collection
from typing import Any, Callable, TypeVar

from .scope import abandoned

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


async def off_the_loop(function: Callable[[Any], T], argument: Any) -> T:
    """Call code that may block, without holding up the steps that run beside it."""

    def call() -> T:
        try:
            return function(argument)
        except StopIteration as error:  # a future cannot carry it, and would never finish
            raise RuntimeError("the function raised StopIteration") from error

    return await uninterrupted(asyncio.to_thread(call))
