"""Turn a run into chunks that add up to its result."""

from __future__ import annotations

import asyncio
import contextlib
import types
from collections.abc import AsyncIterator, Awaitable, Generator, Iterator
from typing import Callable

from langchain_core.runnables.utils import AddableDict

from .run import Run, Values, Want

Sink = Callable[[str], Awaitable[None]]


def chunks(run: Run, given: object) -> Iterator[Values]:
    """Yield from the caller's thread: the coroutine suspends only to hand over a chunk."""

    @types.coroutine
    def hand_over(chunk: Values) -> Generator[Values, None, None]:
        yield chunk

    _connect(run, hand_over)
    yield from run.perform(given).__await__()


async def async_chunks(run: Run, given: object) -> AsyncIterator[Values]:
    queue: asyncio.Queue[Values | None] = asyncio.Queue()

    async def hand_over(chunk: Values) -> None:
        queue.put_nowait(chunk)
        await queue.join()  # a caller who stops reading stops the run, before memory is saved

    _connect(run, hand_over)
    task = asyncio.ensure_future(run.perform(given))
    task.add_done_callback(lambda _: queue.put_nowait(None))
    try:
        while (chunk := await queue.get()) is not None:
            yield chunk
            queue.task_done()
        task.result()
    finally:
        if task.cancel():
            with contextlib.suppress(asyncio.CancelledError):
                await task


def _connect(run: Run, hand_over: Callable[[Values], Awaitable[None]]) -> None:
    key, sent = run.step.main_key or "", 0

    async def send_token(token: str) -> None:
        nonlocal sent
        sent += len(token)
        await hand_over(AddableDict({key: token}))

    async def send_rest(result: Values) -> None:
        rest = AddableDict(result)
        if sent and (unsent := rest.pop(key)[sent:]):
            rest[key] = unsent
        if rest or not sent:
            await hand_over(rest)

    run.wants = [Want(key, sink=send_token)] if key else []
    run.before_saving = send_rest


def stripping(sink: Sink) -> Sink:
    """Return a sink that passes on the text without its leading and trailing whitespace."""
    held: str | None = None

    async def send(token: str) -> None:
        nonlocal held
        text = token.lstrip() if held is None else held + token
        if visible := text.rstrip():
            await sink(visible)
        if text:
            held = text[len(visible) :]

    return send
