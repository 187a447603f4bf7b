"""Put events back together as trees of runs."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, Optional, Union

from ..events import PHASES, Event

DEPTH_LIMIT = 150  # deeper runs are listed at this depth
_HELD_BACK = 200  # traces that wait for an older one to end


class Run:
    """A chain, model call, tool or retriever, with the fields of its start and its end."""

    def __init__(self, run_id: str, parent: Optional["Run"]) -> None:
        self.id = run_id
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.position = 0  # of a root: how many events came before its first
        self.kind = "chain"
        self.name = "(started before this log)"
        self.status = "unfinished"  # or ok, error, cancelled, paused
        self.fields: Event = {}
        self.started: Optional[float] = None
        self.items: list[Union[Run, Event]] = []  # children and announcements, in order

    @property
    def children(self) -> list["Run"]:
        return [item for item in self.items if isinstance(item, Run)]

    @property
    def announcements(self) -> list[Event]:
        return [item for item in self.items if not isinstance(item, Run)]

    @property
    def duration_ms(self) -> Optional[float]:
        return number(self.fields.get("duration_ms"))

    @property
    def is_culprit(self) -> bool:
        """Whether the run failed or stopped here, and not in a step inside it."""
        return self.status != "ok" and all(child._fate != self._fate for child in self.children)

    @property
    def _fate(self) -> tuple[Any, ...]:
        return self.status, self.fields.get("error_type"), self.fields.get("error_message")

    def walk(self) -> Iterator["Run"]:
        waiting = [self]
        while waiting:
            run = waiting.pop()
            yield run
            waiting += reversed(run.children)

    def record(self, event: Event) -> None:
        if event["event"] not in PHASES:
            self.items.append(event)
            self.name = self.name if self.fields else event["name"]
            return
        self.kind, phase = PHASES[event["event"]]
        self.name = event["name"]
        self.fields.update(event)
        if phase == "start":
            self.started = seconds(event)
        elif phase == "end":
            self.status = "ok"
        else:
            status = event.get("status")
            self.status = status if status in ("cancelled", "paused") else "error"


class _Trace:
    def __init__(self, trace_id: str, position: int) -> None:
        self.root = Run(trace_id, None)
        self.root.position = position
        self.runs = {trace_id: self.root}
        self.unfinished = {trace_id}

    def record(self, event: Event) -> None:
        run = self.runs.get(event["run_id"])
        if run is None:
            parent = self.runs.get(str(event.get("parent_run_id")), self.root)
            if parent.parent and parent.depth >= DEPTH_LIMIT:
                parent = parent.parent
            run = self.runs[event["run_id"]] = Run(event["run_id"], parent)
            parent.items.append(run)
            self.unfinished.add(run.id)
        if event["event"] == "route.retry":
            run = _asking(run)
        run.record(event)
        if run.status != "unfinished":
            self.unfinished.discard(run.id)


def _asking(run: Run) -> Run:
    """Find the step that is about to ask again, so that a retry stands between its two calls."""
    while run.items and isinstance(last := run.items[-1], Run) and last.status == "unfinished":
        run = last
    return run


def traces(events: Iterable[Event]) -> Iterator[Run]:
    """Yield the roots in the order that they began, as far as a bounded memory allows."""
    waiting: list[tuple[int, Run]] = []
    for root in _as_they_end(events):
        heapq.heappush(waiting, (root.position, root))
        if len(waiting) > _HELD_BACK:
            yield heapq.heappop(waiting)[1]
    yield from (root for _, root in sorted(waiting))


def newest(roots: Iterable[Run], count: int) -> list[Run]:
    """Return the last to begin, oldest first."""
    return heapq.nlargest(count, roots, key=lambda root: root.position)[::-1]


def _as_they_end(events: Iterable[Event]) -> Iterator[Run]:
    pending: dict[str, _Trace] = {}
    for position, event in enumerate(events):
        trace_id = event["trace_id"]
        if trace_id not in pending:
            pending[trace_id] = _Trace(trace_id, position)
        trace = pending[trace_id]
        trace.record(event)
        if not trace.unfinished:
            yield pending.pop(trace_id).root
    for trace in pending.values():
        yield trace.root


def short_id(run: Run) -> str:
    """The end of the id: from LangChain 1.x on, its beginning is the time."""
    return run.id[-8:]


def has_id(run: Run, wanted: str) -> bool:
    return run.id.endswith(wanted) or run.id.startswith(wanted)


def number(value: Any) -> Optional[float]:
    return value if type(value) in (int, float) and 0 <= value < 1e15 else None


def seconds(event: Event) -> Optional[float]:
    """An application's structlog set-up may have replaced the timestamp with its own kind."""
    stamp = event.get("timestamp")
    if isinstance(stamp, str):
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()
    return number(stamp)
