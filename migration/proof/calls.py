"""One call of a model: its requests, and its replies, either noted as they come or given back."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from typing import Any, Optional

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import ChatResult, Generation

from .fakes import CallLists
from .replies import Reply, joined
from .requests import build_requests
from .tape import Tape


class Call:
    def __init__(
        self,
        tape: Tape,
        lists: Optional[CallLists],
        model: Any,
        method: str,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> None:
        self._tape, self._lists, self._model = tape, lists, model
        self._gives_text = method.endswith("call")
        keywords = dict(kwargs)
        content = args[0] if args else keywords.pop(next(iter(keywords)))
        if "embed" in method:
            self._subject = "query" if method.endswith("query") else "document"
            self._batched = self._subject == "document"
        else:
            self._subject = "messages" if isinstance(model, BaseChatModel) else "prompt"
            self._batched = self._subject == "prompt" and method.endswith("generate")
            keywords.update(zip(("stop", "run_manager"), args[1:]))
        stop, self.run_manager = keywords.pop("stop", None), keywords.pop("run_manager", None)
        contents = list(content) if self._batched else [content]
        requests = build_requests(model, self._subject, contents, stop, keywords)
        self._replies, self.is_live = tape.begin(model, requests)
        if lists and not self.is_live:
            for reply in self._replies:
                lists.replay(model, reply.notes)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Note the tokens that the live model announces, and how its call ends."""
        first = self._replies[0] if self._replies else Reply()
        listener = _TokenListener(first if len(self._replies) == 1 else Reply())
        if self.run_manager:
            self.run_manager.handlers = [*self.run_manager.handlers, listener]
        started = time.monotonic()
        try:
            with self._lists.noting(self._model, first.notes) if self._lists else nullcontext():
                yield
        except asyncio.CancelledError:
            for reply in self._replies:
                reply.cancelled_after = round(time.monotonic() - started, 1)
            raise
        except Exception as error:
            raised = error
            for reply in self._replies:
                reply.error, reply.finished = lambda: raised, True
            raise
        finally:
            if self.run_manager:
                handlers = self.run_manager.handlers
                self.run_manager.handlers = [one for one in handlers if one is not listener]
        for reply in self._replies:
            reply.finished = True

    def note_chunk(self, chunk: Any) -> None:
        self._replies[0].chunks.append(deepcopy(chunk))

    def note_result(self, result: Any) -> None:
        if self._subject in ("query", "document"):
            for reply, vector in zip(self._replies, result if self._batched else [result]):
                reply.vector = [float(number) for number in vector]
            return
        if self._gives_text:
            self._replies[0].generations = [Generation(text=result)]
            return
        batches = result.generations if self._batched else [result.generations]
        for reply, generations in zip(self._replies, batches):
            reply.generations = deepcopy(generations)
        for reply in self._replies[:1]:
            reply.llm_output = deepcopy(result.llm_output)

    def tokens(self) -> list[str]:
        """Return what the model would announce while it made a whole reply."""
        if not self.run_manager or len(self._replies) != 1:
            return []
        reply, streaming = self._replies[0], getattr(self._model, "streaming", None)
        if streaming:
            return reply.tokens or [chunk.text for chunk in reply.streamed()]
        return reply.tokens if streaming is None and not reply.chunks else []

    def announces_chunks(self) -> bool:
        reply = self._replies[0]
        return bool(self.run_manager and (reply.tokens or not reply.chunks))

    def result(self) -> Any:
        self.raise_failure()
        if self._subject == "messages":
            reply = self._replies[0]
            output = deepcopy(reply.llm_output)
            return ChatResult(generations=reply.whole(), llm_output=output)
        if self._gives_text:
            return self._replies[0].whole()[0].text
        if self._subject == "prompt":
            return joined(self._replies)
        vectors = [list(reply.vector or ()) for reply in self._replies]
        return vectors if self._batched else vectors[0]

    def chunks(self) -> list[Any]:
        return self._replies[0].streamed()

    async def await_cancellation(self) -> None:
        """If the call was cancelled, as by a timeout, give that the time to happen again."""
        for reply in self._replies[:1]:
            if reply.cancelled_after is not None:
                await asyncio.sleep(2 * reply.cancelled_after + 1)

    def raise_failure(self) -> None:
        for reply in self._replies:
            if reply.error:
                raise reply.error()
            if not reply.finished:
                self._tape.ran_out(reply)


class _TokenListener(BaseCallbackHandler):
    run_inline = True

    def __init__(self, reply: Reply) -> None:
        self._reply = reply

    def on_llm_new_token(self, token: Any, **kwargs: Any) -> None:
        if isinstance(token, str):
            self._reply.tokens.append(token)
