"""Sum a log up in one pass, keeping only the durations and the runs in progress."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Optional

from ..events import PHASES, Event
from .runs import number

_TOKENS = ("input_tokens", "output_tokens")


class _Step:
    def __init__(self) -> None:
        self.calls = self.errors = self.ended = self.roots = 0
        self.durations = array("d")
        self.tokens: dict[str, int] = {}

    def summary(self) -> dict[str, Any]:
        durations = sorted(self.durations)
        return {
            "calls": self.calls,
            "top_level_calls": self.roots,
            "errors": self.errors,
            "unfinished": self.calls - self.ended,
            "error_rate": self.errors / self.calls,
            "p50_ms": _percentile(durations, 50),
            "p95_ms": _percentile(durations, 95),
            **{name: self.tokens.get(name) for name in _TOKENS},
        }


class _Router:
    def __init__(self) -> None:
        self.routes: Counter[str] = Counter()
        self.retries = self.fallbacks = 0

    def record(self, event: Event) -> None:
        if event["event"] == "route.retry":
            self.retries += 1
        else:
            self.fallbacks += event["event"] == "route.fallback"
            self.routes[str(event.get("destination") or "DEFAULT")] += 1

    def summary(self) -> dict[str, Any]:
        decisions = sum(self.routes.values())
        return {
            "decisions": decisions,
            "retries": self.retries,
            "fallbacks": self.fallbacks,
            "routes": [
                {"destination": destination, "count": count, "share": count / decisions}
                for destination, count in self.routes.most_common()
            ],
        }


def summarize(events: Iterable[Event]) -> dict[str, list[dict[str, Any]]]:
    """Return figures per step and per router. A step's tokens include those of its children."""
    steps: defaultdict[tuple[str, str, str], _Step] = defaultdict(_Step)
    routers: defaultdict[str, _Router] = defaultdict(_Router)
    running: dict[str, tuple[_Step, Any]] = {}  # a run's step, and its parent's entry

    def begin(event: Event, kind: str) -> tuple[_Step, Any]:
        step = steps[kind, event["name"], str(event.get("model", ""))]
        step.calls += 1
        if event["run_id"] == event["trace_id"]:
            step.roots += 1
        return step, running.get(str(event.get("parent_run_id")))

    for event in events:
        if event["event"] not in PHASES:
            if event["event"] in ("route.selected", "route.retry", "route.fallback"):
                routers[event["name"]].record(event)
            continue
        kind, phase = PHASES[event["event"]]
        if phase == "start":
            running[event["run_id"]] = begin(event, kind)
            continue
        entry = running.pop(event["run_id"], None) or begin(event, kind)
        step = entry[0]
        step.ended += 1
        if phase == "error" and "status" not in event:  # not a cancellation or a pause
            step.errors += 1
        if (duration := number(event.get("duration_ms"))) is not None:
            step.durations.append(duration)
        if kind == "llm":
            _add_tokens(event, entry)

    return {
        "steps": [
            {"name": name, "kind": kind, "model": model or None, **step.summary()}
            for (kind, name, model), step in steps.items()
        ],
        "routers": [{"name": name, **router.summary()} for name, router in routers.items()],
    }


def _add_tokens(event: Event, call: Any) -> None:
    for name in _TOKENS:
        count, entry = event.get(name), call
        while entry and type(count) is int:
            step, entry = entry
            step.tokens[name] = step.tokens.get(name, 0) + count


def _percentile(ordered: Sequence[float], percent: int) -> Optional[float]:
    """The nearest rank, which is always a time that some call took."""
    return ordered[math.ceil(len(ordered) * percent / 100) - 1] if ordered else None
