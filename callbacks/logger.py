"""The callback handler that logs a chain's whole tree."""

import os
from collections.abc import Sequence
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Callable, Optional, TypeVar, Union, cast

from langchain_core.callbacks import BaseCallbackHandler

from . import decisions
from .events import EVENT_KEYWORD, Event
from .names import step_name
from .recorder import Recorder, Run
from .replies import message_fields, reply_fields, request_fields
from .secrets import could_be_key
from .steps import calling_runnable, declared_keys, is_placeholder, only_relays

if TYPE_CHECKING:
    from .sinks import Sink

_Method = TypeVar("_Method", bound=Callable[..., None])
_Logger = TypeVar("_Logger", bound="ChainLogger")


def _never_fails(method: _Method) -> _Method:
    @wraps(method)
    def guarded(self: "ChainLogger", *args: Any, **kwargs: Any) -> None:
        try:
            method(self, *args, **kwargs)
        except Exception as error:  # its message could hold anything, so only its type is told
            message = f"an event was lost: {method.__name__} raised {type(error).__name__}"
            self._log.sink.report("event", message)

    return cast(_Method, guarded)


class ChainLogger(BaseCallbackHandler):
    """Logs each step, final prompt, reply, route and error of a run.

    Pass it as a callback, or use it as a context manager to log all that runs in a block.

    Args:
        path: A JSON Lines file to append to. Without one, events go to the application's
            structlog or `logging` set-up.
        content: False leaves out inputs, prompts, replies and error messages.
        redact: Applied to each logged text, after secrets are removed.
    """

    # Keeps events in order and in the caller's context, and saves a thread switch for each.
    run_inline = True
    # Properties in the base class, which LangChain reads for every event.
    ignore_chain = ignore_llm = ignore_chat_model = False

    def __init__(
        self,
        path: Union[str, "os.PathLike[str]", None] = None,
        *,
        content: bool = True,
        redact: Optional[Callable[[str], str]] = None,
    ) -> None:
        if redact is not None and not callable(redact):
            kind = type(redact).__name__
            raise TypeError(f"redact must be a function from text to text, not {kind}")
        self.path = None if path is None else os.path.abspath(os.path.expanduser(path))
        self._log = Recorder(self._sink(), content, redact)

    def _sink(self) -> "Sink":
        from .sinks import sink_for  # structlog is slow to import

        return sink_for(self.path)

    def __enter__(self: _Logger) -> _Logger:
        from .scope import switch_on

        switch_on(self)
        return self

    def __exit__(self, *exc_info: object) -> None:
        from .scope import switch_off

        switch_off(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({repr(self.path) if self.path else ''})"

    def __deepcopy__(self: _Logger, memo: object) -> _Logger:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        options: Event = {"content": self._log.content, "redact": self._log.redact}
        return partial(type(self), **options), (self.path,) if self.path else ()

    @_never_fails
    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: Any, **details: Any) -> None:
        run = self._log.open("chain", run_id, details)
        if run is None:
            return
        run.runnable = calling_runnable()
        run.reads, run.writes = declared_keys(run.runnable)
        fields: Event = {}
        if run.reads is not None:
            fields["reads"] = list(run.reads)
        if run.writes is not None:
            run.inputs = inputs
            fields["writes"] = list(run.writes)
        awaits_input = run.writes is None and is_placeholder(inputs)
        if run.parent is None and isinstance(inputs, dict) and not awaits_input:
            _learn_inputs(run, inputs)
            if run.reads is not None and "input_list" not in inputs:
                read = set(run.reads)
                if unread := [key for key in inputs if key not in read]:
                    fields["unread"] = run.values.whole(unread)
        run.relays = run.parent is not None and only_relays(run.runnable)
        if not (run.relays or awaits_input):
            fields["inputs"] = self._inputs(run, inputs)
        self._start(run, serialized, details, fields)

    @_never_fails
    def on_chain_end(self, outputs: Any, *, run_id: Any, **details: Any) -> None:
        run = self._log.close(run_id)
        if run is None:
            return
        if run.relays:
            self._log.end(run, {})
            return
        if run.writes and isinstance(outputs, dict) and isinstance(run.inputs, dict):
            written = set(run.writes)
            outputs = {k: v for k, v in outputs.items() if k in written or k not in run.inputs}
        fields = self._streamed_inputs(run, details)
        fields["outputs"] = self._data(run, outputs)
        self._log.end(run, fields)
        if run.parent and run.writes:
            decisions.note_stock_route(self._log, run.parent, run, outputs)

    @_never_fails
    def on_llm_start(
        self, serialized: Any, prompts: list[str], *, run_id: Any, **details: Any
    ) -> None:
        self._start_model(serialized, "prompts", prompts, run_id, details)

    @_never_fails
    def on_chat_model_start(
        self, serialized: Any, messages: list[list[Any]], *, run_id: Any, **details: Any
    ) -> None:
        request = [message_fields(message) for batch in messages for message in batch]
        self._start_model(serialized, "messages", request, run_id, details)

    @_never_fails
    def on_llm_end(self, response: Any, *, run_id: Any, **details: Any) -> None:
        if run := self._log.close(run_id):
            reply = reply_fields(response)
            run.reply = reply.get("tool_calls") or next(iter(reply["outputs"]), None)
            fields = run.values.fields(reply)
            self._log.end(run, {"model": run.model, **fields} if run.model else fields)

    @_never_fails
    def on_tool_start(
        self, serialized: Any, input_str: str, *, run_id: Any, **details: Any
    ) -> None:
        if run := self._log.open("tool", run_id, details):
            fields = {"inputs": self._data(run, details.get("inputs") or input_str)}
            self._start(run, serialized, details, fields)

    @_never_fails
    def on_retriever_start(
        self, serialized: Any, query: str, *, run_id: Any, **details: Any
    ) -> None:
        if run := self._log.open("retriever", run_id, details):
            fields = {"inputs": self._data(run, query)}
            self._start(run, serialized, details, fields)

    @_never_fails
    def on_tool_end(self, output: Any, *, run_id: Any, **details: Any) -> None:
        if run := self._log.close(run_id):
            self._log.end(run, {"outputs": self._data(run, output)})

    def on_retriever_end(self, documents: Sequence[Any], *, run_id: Any, **details: Any) -> None:
        self.on_tool_end(documents, run_id=run_id)

    @_never_fails
    def on_chain_error(self, error: BaseException, *, run_id: Any, **details: Any) -> None:
        if run := self._log.close(run_id):
            fields = self._streamed_inputs(run, details)
            if details.get("response") is not None:  # what a broken stream had delivered
                texts = reply_fields(details["response"])["outputs"]
                if any(texts):
                    fields["outputs"] = run.values.whole(texts)
            decisions.note_violation(self._log, run, error)
            self._log.fail(run, error, fields)

    on_llm_error = on_tool_error = on_retriever_error = on_chain_error

    def on_text(self, text: str, *, run_id: Any, **details: Any) -> None:
        if EVENT_KEYWORD in details:
            self._on_announcement(details[EVENT_KEYWORD], run_id)

    @_never_fails
    def on_retry(self, retry_state: Any, *, run_id: Any, **details: Any) -> None:
        run = self._log.find(run_id)
        if run and run.announced.setdefault(-retry_state.attempt_number, details) is details:
            error_type = type(retry_state.outcome.exception()).__name__
            fields = {"attempt": retry_state.attempt_number, "error_type": error_type}
            self._log.announce(run, "step.retry", fields)

    @_never_fails
    def _on_announcement(self, announcement: Event, run_id: Any) -> None:
        run = self._log.find(run_id)
        if run and id(announcement) not in run.announced:
            run.announced[id(announcement)] = announcement
            fields = dict(announcement)
            decisions.note_announcement(self._log, run, fields.pop("event"), fields)

    def _start_model(
        self, serialized: Any, field: str, request: list[Any], run_id: Any, details: Event
    ) -> None:
        run = self._log.open("llm", run_id, details)
        if run is None:
            return
        params, metadata = details.get("invocation_params") or {}, details.get("metadata") or {}
        run.settings = {"params": params, "metadata": metadata}
        fields = run.values.fields(request_fields(params, metadata))
        run.model = fields.get("model")
        if self._log.content:
            fields[field] = [run.values.whole(part) for part in request]
        self._start(run, serialized, details, fields)

    def _start(self, run: Run, serialized: Any, details: Event, fields: Event) -> None:
        parent, map_key = run.parent, None
        for tag in details.get("tags") or ():
            if not isinstance(tag, str):
                continue
            if tag.startswith("map:key:"):
                map_key = run.values.text(tag.removeprefix("map:key:"), limit=200)
                fields.setdefault("writes", [map_key])
            elif tag == "langsmith:hidden":
                fields["hidden"] = True
            elif tag.startswith("retry:attempt:") and parent:
                decisions.note_retry(self._log, parent, int(tag.rpartition(":")[2]) - 1)
        if parent and parent.child_error:
            decisions.note_fallback(self._log, parent)
        given = _given_name(serialized, details) or run.kind
        name = step_name(run, given, map_key, quote_prompt=self._log.content)
        run.name = run.values.text(name, limit=200)
        self._log.write(run, f"{run.kind}.start", fields)

    def _data(self, run: Run, value: Any) -> Any:
        return run.values.news(value, repeat=run.parent is None) if self._log.content else None

    def _inputs(self, run: Run, inputs: Any) -> Any:
        """Only what the step declares: the rest is another step's, or a stowaway such as a key."""
        reads = run.reads
        if reads is None or not isinstance(inputs, dict):
            return self._data(run, inputs)
        if len(inputs) == 1 and "input_list" in inputs.keys() - reads:  # LLMChain.apply
            rows = [{key: row[key] for key in reads if key in row} for row in inputs["input_list"]]
            return self._data(run, {"input_list": rows})
        read = {key: inputs[key] for key in reads if key in inputs}
        if run.values.stowaways:
            run.values.stowaways -= {value for value in read.values() if isinstance(value, str)}
        return self._data(run, read)

    def _streamed_inputs(self, run: Run, details: Event) -> Event:
        """A streaming step starts before its input is known, and reports it at the end."""
        inputs = details.get("inputs")
        return {} if inputs is None else {"inputs": self._inputs(run, inputs)}


def _learn_inputs(root: Run, inputs: dict[Any, Any]) -> None:
    root.values.secrets.learn(inputs)
    root.values.stowaways.update(v for name, v in inputs.items() if could_be_key(name, v))


def _given_name(serialized: Any, details: Event) -> Optional[str]:
    serialized = serialized or {}
    name = details.get("name") or serialized.get("name") or (serialized.get("id") or [None])[-1]
    return name and str(name)
