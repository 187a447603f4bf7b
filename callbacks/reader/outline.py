"""Decide which runs a person needs to see, and in what order."""

import re
from collections.abc import Iterator
from typing import Union

from ..events import Event
from .runs import Run

# A step of a parallel map is logged as `RunnableSequence(key)`. It writes that key, so it stays.
_PLUMBING = re.compile(
    r"Runnable(?:Sequence|Lambda|Each|Binding|(?:Parallel|Assign|Map|Pick|Each)(?:<.*)?)"
    r"|RunnablePassthrough(?:\(.*)?|\w*PromptTemplate|StrOutputParser|ChannelWrite.*|_write",
    re.S,
)


def is_plumbing(name: str) -> bool:
    return _PLUMBING.fullmatch(name) is not None


def visible_items(run: Run, *, fold: bool = True) -> Iterator[Union[Run, Event]]:
    """Yield a run's steps and announcements, with plumbing replaced by what it holds."""
    for item in run.items:
        if fold and isinstance(item, Run) and _is_dull(item):
            yield from visible_items(item)
        else:
            yield item


def named(run: Run, text: str) -> Iterator[Run]:
    """Yield the outermost runs whose name or model contains `text`, in any case."""
    if text.casefold() in f"{run.name}\n{run.fields.get('model', '')}".casefold():
        yield run
    else:
        for child in run.children:
            yield from named(child, text)


def went_wrong(root: Run) -> bool:
    """Whether any step failed or never ended, even if the run recovered."""
    return any(
        run.status not in ("ok", "paused")
        or any(event.get("level") == "error" for event in run.announcements)
        for run in root.walk()
    )


def _is_dull(run: Run) -> bool:
    plumbing = run.fields.get("hidden") or (run.kind == "chain" and is_plumbing(run.name))
    return bool(plumbing) and not run.is_culprit and not run.announcements
