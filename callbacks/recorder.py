"""Keep track of the runs in progress, and write their events."""

import weakref
from time import perf_counter
from typing import TYPE_CHECKING, Any, Callable, Optional

from .events import ENVELOPE, RUN_FIELDS, Event
from .failures import failure_fields, learn_secrets
from .steps import enclosing_run_id, has_fallbacks
from .values import ValueWriter

if TYPE_CHECKING:
    from .sinks import Sink

# What the no-content mode keeps, beside numbers: these come from the program, not from its users.
_STRUCTURE = {
    *("reads", "writes", "unread", "model", "finish_reason", "error_type", "status"),
    *("destination", "step", "keys", "branch"),
}
_CONTENT = ("inputs", "outputs", "condition")  # even as numbers
_WARNINGS = (".retry", ".fallback", ".exhausted", ".compensated", ".failed")


class Run:
    """A chain, model call, tool or retriever that has started and not yet ended."""

    runnable: Any = None
    reads: Optional[list[str]] = None
    writes: Optional[list[str]] = None
    inputs: Any = None
    relays = False
    model: Optional[str] = None
    settings: Any = None  # searched for secrets if the run fails
    reply: Any = None  # of the last model call inside it
    route: Optional[str] = None  # the route or branch that it has taken
    proposal: Optional[Event] = None  # what its router chose, before it takes a route itself
    child_error: Optional[Event] = None
    context: Optional[Event] = None  # what the application had bound when the run began
    identity = ""  # its ids and name, as JSON
    span: Any = None

    def __init__(
        self, kind: str, run_id: Any, parent_id: Any, parent: Optional["Run"], values: ValueWriter
    ) -> None:
        self.kind = kind
        self.name = kind
        self.id = str(run_id)
        self.parent = parent
        self.parent_id: Optional[str] = parent.id if parent else parent_id and str(parent_id)
        self.trace_id: str = parent.trace_id if parent else self.id
        self.values = values
        self.children_by_name: dict[str, dict[int, int]] = {}
        self.announced: dict[int, Any] = {}  # by id, since several loggers may hear each
        self.open_models: set[Any] = set()
        self.watch: Any = None
        self.started = perf_counter()


def _key(run_id: Any) -> Any:
    """An int hashes faster than its UUID, and does not keep it alive."""
    return getattr(run_id, "int", run_id)


class Recorder:
    def __init__(self, sink: "Sink", content: bool, redact: Optional[Callable[[str], str]]) -> None:
        self.sink = sink
        self.content = content
        self.redact = redact

    def find(self, run_id: Any) -> Optional[Run]:
        return self.sink.runs.get(_key(run_id))

    def open(self, kind: str, run_id: Any, details: dict[str, Any]) -> Optional[Run]:
        """Return the new run, or None if another logger on this sink has already seen it."""
        runs, key = self.sink.runs, _key(run_id)
        if key in runs:
            return None
        parent_id = details.get("parent_run_id")
        parent = runs.get(_key(parent_id))
        # From 0.2 on, `with_fallbacks` reports its children as its siblings.
        if (caller_id := enclosing_run_id()) and caller_id is not parent_id:
            caller = runs.get(_key(caller_id))
            if caller and caller.parent is parent and has_fallbacks(caller.runnable):
                parent = caller
        if parent is None:
            self.sink.prepare()
            values = ValueWriter(self.redact, self.sink.report)
            if details.get("metadata"):
                values.secrets.learn(details["metadata"])
        else:
            values = parent.values
        run = runs[key] = Run(kind, run_id, parent_id, parent, values)
        bound = self.sink.bound_context()
        # A thread that a step starts has no context of its own.
        run.context = values.whole(bound) if bound else parent.context if parent else None
        if parent and kind == "llm":
            parent.open_models.add(key)
        # LangChain drops some runs without a word, such as a cancelled model call. Only its run
        # manager holds the id, so the run is forgotten when the id is collected.
        if key is not run_id:
            run.watch = weakref.ref(run_id, lambda _: runs.pop(key, None))
        return run

    def close(self, run_id: Any) -> Optional[Run]:
        key = _key(run_id)
        run: Optional[Run] = self.sink.runs.pop(key, None)
        if run is not None:
            run.watch = None
            if run.parent:
                run.parent.open_models.discard(key)
        return run

    def end(self, run: Run, fields: Event, phase: str = "end", level: str = "info") -> None:
        if run.parent and run.reply is not None:
            run.parent.reply = run.reply
        duration = int((perf_counter() - run.started) * 1e6) / 1000
        self.write(run, f"{run.kind}.{phase}", {"duration_ms": duration, **fields}, level)

    def fail(self, run: Run, error: BaseException, extra: Event) -> None:
        run.values.secrets.learn(run.settings)
        run.values.secrets.learn_exactly(run.values.stowaways)
        learn_secrets(error, run.values.secrets)
        fields = failure_fields(error)
        if fields.get("status") == "cancelled":
            for key in list(run.open_models):
                if model_call := self.close(key):
                    self.fail(model_call, error, {})
        fields["error_message"] = run.values.text(fields["error_message"], limit=10_000)
        if run.parent:
            run.parent.child_error = fields
        self.end(run, {**fields, **extra}, "error", "warning" if "status" in fields else "error")

    def announce(self, run: Run, event: str, fields: Event) -> None:
        level = "warning" if event.endswith(_WARNINGS) else "info"
        known = {
            f"{name}_" if name in ENVELOPE else name: value
            for name, value in fields.items()
            if value is not None
        }
        self.write(
            run, event, run.values.whole(known), "error" if event.endswith(".violation") else level
        )

    def write(self, run: Run, event: str, fields: Event, level: str = "info") -> None:
        if not self.content:
            fields = {
                name: value
                for name, value in fields.items()
                if name in _STRUCTURE or (isinstance(value, (int, float)) and name not in _CONTENT)
            }
        if run.context:
            for name, value in run.context.items():
                taken = name in RUN_FIELDS or name in ENVELOPE or name in fields
                fields[f"context_{name}" if taken else name] = value
        self.sink.write(run, event, level, fields)
