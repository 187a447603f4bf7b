"""Find the first place where two runs differ. Times, ids and token counts do not count."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Optional

from . import wording
from .runs import Run

ABSENT = "(nothing)"


class Difference(NamedTuple):
    path: tuple[str, ...]  # step names, outermost first
    what: str
    left: str
    right: str


def first_difference(left: Sequence[Run], right: Sequence[Run]) -> Optional[Difference]:
    """Compare two lists of traces. Work done concurrently may be in any order."""
    return next(_among((), list(map(_view, left)), list(map(_view, right))), None)


class _View(NamedTuple):
    """A run or an announcement, reduced to what is compared."""

    name: str
    before: dict[str, Any]
    after: dict[str, Any]
    run: Optional[Run] = None


def _view(run: Run) -> _View:
    fields = run.fields
    if run.kind == "llm":
        prompt = "\n".join(f"{label}: {text}" for label, text in wording.given(run))
        settings = fields.get("settings", {})
        before = {"model": fields.get("model"), "prompt": prompt, "setting": settings}
        reply = "\n".join(text for _, text in wording.produced(run))
        after = {"reply": reply, "finish reason": fields.get("finish_reason")}
    else:
        before, after = {"input": fields.get("inputs")}, {"output": fields.get("outputs")}
    error = [str(fields[key]) for key in ("error_type", "error_message") if fields.get(key)]
    return _View(run.name, before, {"outcome": ": ".join(error) or run.status, **after}, run)


def _inside(run: Run) -> list[_View]:
    return [
        _view(item)
        if isinstance(item, Run)
        else _View(item["event"], {"field": wording.announced(item, run)}, {})
        for item in run.items
    ]


def _calls(run: Run) -> list[_View]:
    return [_view(inner) for inner in run.walk() if inner is not run and inner.kind != "chain"]


def _among(path: tuple[str, ...], left: list[_View], right: list[_View]) -> Iterator[Difference]:
    for ours, theirs in _pairs(left, right):
        if ours and theirs and bool(ours.run) == bool(theirs.run):
            yield from _between((*path, ours.name), ours, theirs)
        else:
            names = [view.name if view else ABSENT for view in (ours, theirs)]
            yield Difference(path, "next step" if path else "next run", *names)


def _between(path: tuple[str, ...], left: _View, right: _View) -> Iterator[Difference]:
    renamed = [Difference(path[:-1], "step", left.name, right.name)] * (left.name != right.name)
    if not (left.run and right.run) or left.run.kind != right.run.kind:
        yield from renamed
    yield from _fields(path, left.before, right.before)
    if left.run and right.run:
        # A step that was rewritten, say as LCEL, is judged by the calls that it makes.
        parts = _calls if renamed else _inside
        yield from _among(path, parts(left.run), parts(right.run))
    yield from _fields(path, left.after, right.after)
    yield from renamed


def _fields(
    path: tuple[str, ...], left: dict[str, Any], right: dict[str, Any], within: str = ""
) -> Iterator[Difference]:
    for key in {**left, **right}:
        ours, theirs = left.get(key, ABSENT), right.get(key, ABSENT)
        what = f"{within} {key!r}" if within else key
        if isinstance(ours, dict) and isinstance(theirs, dict):
            yield from _fields(path, ours, theirs, what)
        elif _canonical(ours) != _canonical(theirs):
            show = wording.as_text if type(ours) is type(theirs) else _canonical
            yield Difference(path, what, *(v if v is ABSENT else show(v) for v in (ours, theirs)))


def _pairs(
    left: list[_View], right: list[_View]
) -> Iterator[tuple[Optional[_View], Optional[_View]]]:
    """Match those with the same name and input, then the same name, then the rest in order."""
    partners: dict[int, int] = {}
    free = dict(enumerate(right))
    for likeness in (
        lambda view: (view.name, _canonical(view.before)),
        lambda view: view.name,
        lambda view: None,
    ):
        waiting: defaultdict[Any, deque[int]] = defaultdict(deque)
        for index, view in free.items():
            waiting[likeness(view)].append(index)
        for index, view in enumerate(left):
            if index not in partners and (alike := waiting[likeness(view)]):
                partners[index] = alike.popleft()
                del free[partners[index]]
    extra = deque(free)
    for index, view in enumerate(left):
        while extra and extra[0] < partners.get(index, 0):
            yield None, right[extra.popleft()]
        yield view, right[partners[index]] if index in partners else None
    for index in extra:
        yield None, right[index]


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)
