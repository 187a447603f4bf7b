"""Pass every call of a LangChain model or of embeddings through a tape.

The methods taken are those that a provider implements, so that LangChain's own work around them,
such as callbacks and token counts, is done in a replay as it is in a real run.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial, update_wrapper
from typing import Any, Callable, Optional

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.runnables import Runnable

from .calls import Call
from .fakes import CallLists
from .hooks import EMBEDDING_METHODS, MODEL_METHODS, TEXT_MODEL_METHODS, hooked, reader_of_attribute
from .tape import Tape

# What LangChain is told. A cache would hide requests from one run and not from the other, and
# without its own event stream a model falls back on `_stream`.
_SWITCHED_OFF = {
    "cache": False,
    "_stream_chat_model_events": None,
    "_astream_chat_model_events": None,
}
_END = object()


@contextmanager
def intercepting(tape: Tape, lists: Optional[CallLists] = None) -> Iterator[None]:
    interceptor = _Interceptor(tape, lists)
    hook = interceptor.attribute
    with ExitStack() as hooks:
        for base, methods in (BaseChatModel, MODEL_METHODS), (BaseLLM, TEXT_MODEL_METHODS):
            hooks.enter_context(hooked(base, methods, hook))
            hooks.enter_context(hooked(base, _SWITCHED_OFF, _switched_off))
        hooks.enter_context(hooked(Embeddings, EMBEDDING_METHODS, hook))
        hooks.enter_context(hooked(ThreadPoolExecutor, {"submit"}, interceptor.submitter))
        yield


def _switched_off(model: Any, name: str, read: Callable[[], Any]) -> Any:
    asker = reader_of_attribute().f_globals.get("__name__", "")
    return _SWITCHED_OFF[name] if asker.startswith("langchain_core.language_models") else read()


class _Interceptor:
    def __init__(self, tape: Tape, lists: Optional[CallLists]) -> None:
        self._begin = partial(Call, tape, lists)
        # A model's calls of itself, or of a model that it wraps, are part of the one request.
        self._in_model = ContextVar("in_model", default=False)

    def attribute(self, model: Any, name: str, read: Callable[[], Any]) -> Any:
        method = read()
        # Embeddings that are also a chain, as HyDE's are, only call other models.
        if self._in_model.get() or (name in EMBEDDING_METHODS and isinstance(model, Runnable)):
            return method
        if name.endswith("stream"):
            run: Any = self._astream if name == "_astream" else self._stream
        else:
            run = self._acall if name.startswith(("_a", "a")) else self._call
        stand_in = partial(run, partial(self._begin, model, name), method)
        return update_wrapper(stand_in, method)  # LangChain reads the signature

    def submitter(self, pool: Any, name: str, read: Callable[[], Any]) -> Any:
        """What a model hands to a pool of threads is still part of its one request."""
        submit = read()
        return partial(submit, self._run_inside) if self._in_model.get() else submit

    def _run_inside(self, job: Any, /, *args: Any, **kwargs: Any) -> Any:
        with self._inside():
            return job(*args, **kwargs)

    @contextmanager
    def _inside(self) -> Iterator[None]:
        token = self._in_model.set(True)
        try:
            yield
        finally:
            self._in_model.reset(token)

    def _call(self, begin: Any, method: Any, /, *args: Any, **kwargs: Any) -> Any:
        call: Call = begin(args, kwargs)
        if not call.is_live:
            for token in call.tokens():
                call.run_manager.on_llm_new_token(token)
            return call.result()
        with call.noting(), self._inside():
            result = method(*args, **kwargs)
            call.note_result(result)
        return result

    async def _acall(self, begin: Any, method: Any, /, *args: Any, **kwargs: Any) -> Any:
        call: Call = begin(args, kwargs)
        if not call.is_live:
            await asyncio.sleep(0)  # other tasks get their turn, as they would in a real call
            for token in call.tokens():
                await call.run_manager.on_llm_new_token(token)
            await call.await_cancellation()
            return call.result()
        with call.noting(), self._inside():
            result = await method(*args, **kwargs)
            call.note_result(result)
        return result

    def _stream(self, begin: Any, method: Any, /, *args: Any, **kwargs: Any) -> Iterator[Any]:
        call: Call = begin(args, kwargs)
        if not call.is_live:
            for chunk in call.chunks():
                if call.announces_chunks():
                    call.run_manager.on_llm_new_token(chunk.text, chunk=chunk)
                yield chunk
            call.raise_failure()
            return
        with call.noting():
            with self._inside():
                chunks = iter(method(*args, **kwargs))
            while True:
                with self._inside():  # not around the yield, where the caller's code runs
                    chunk = next(chunks, _END)
                if chunk is _END:
                    break
                call.note_chunk(chunk)
                yield chunk

    async def _astream(
        self, begin: Any, method: Any, /, *args: Any, **kwargs: Any
    ) -> AsyncIterator[Any]:
        call: Call = begin(args, kwargs)
        if not call.is_live:
            for chunk in call.chunks():
                await asyncio.sleep(0)
                if call.announces_chunks():
                    await call.run_manager.on_llm_new_token(chunk.text, chunk=chunk)
                yield chunk
            await call.await_cancellation()
            call.raise_failure()
            return
        with call.noting():
            with self._inside():
                chunks = method(*args, **kwargs).__aiter__()
            while True:
                try:
                    with self._inside():
                        chunk = await chunks.__anext__()
                except StopAsyncIteration:
                    break
                call.note_chunk(chunk)
                yield chunk
