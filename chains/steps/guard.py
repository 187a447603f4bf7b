"""Notice when code changes a key that its step does not declare as an output."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import compress, dropwhile, repeat
from operator import is_, is_not
from typing import Any

from langchain_core.documents import Document

from ..contract.error import quoted
from .run import Run, Values

CONTAINERS = (list, dict, set, tuple, Document)
PLAIN = (str, bytes, int, float, bool, type(None))


class Guard:
    """Remembers the inputs, and all that the lists, dicts, sets and documents in `reads` hold."""

    def __init__(self, inputs: Values, reads: Iterable[str], run: Run) -> None:
        self.inputs, self.run = inputs, run
        self.before = dict(inputs)
        for key in run.step.output_keys:
            self.before.pop(key, None)
        self.contents = [
            (key, container, _items(container))
            for key in dict.fromkeys(reads)
            # A memory hands out its own list of messages, which grows when a turn is saved.
            if _is_watched(self.before.get(key)) and key not in run.memories
            for container in _containers(inputs[key])
        ]

    def check(self, outputs: Any) -> None:
        before, inputs = self.before, self.inputs
        returned = outputs.items() if isinstance(outputs, Mapping) else ()
        now = map(inputs.get, before, repeat(self))  # no Python loop: there is a key for each step
        rebound = compress(before, map(is_not, before.values(), now))
        changed = [k for k in rebound if self._matters(k)]
        changed += [k for k, v in returned if k in before and not _same(v, before[k])]
        changed += [k for k, each, items in self.contents if not _holds(each, items)]
        if keys := [key for key in dict.fromkeys(changed) if not self._is_scratch(key)]:
            problem = f"changed {quoted(keys)}, which it does not declare as an output."
            advice = "Work on a copy, and return the new value under a key of its own."
            raise self.run.violation(keys, problem, advice)

    def _is_scratch(self, key: str) -> bool:
        """Whether the key only rides along in a container, where no step declares it."""
        container = self.run.parent
        while container:
            steps = [container.step.adopt(chain) for _, chain in container.step.parts()]
            if any(key in (*step.reads, *step.output_keys) for step in (container.step, *steps)):
                return False
            container = container.parent
        return self.run.parent is not None

    def _matters(self, key: str) -> bool:
        if key in self.inputs:
            return not _same(self.inputs[key], self.before[key])
        # Dropping a key that it has used up is an idiom, and harmless unless the key is still read.
        if (parent := self.run.parent) is None:
            return False
        parts = dropwhile(lambda part: part[0] != self.run.place, parent.step.parts())
        later = [parent.step.adopt(chain) for _, chain in parts][1:]
        return key in parent.step.output_keys or any(key in step.needs for step in later)


def _is_watched(value: Any) -> bool:
    return isinstance(value, CONTAINERS) and not isinstance(value, defaultdict)  # a read fills it


def _containers(value: Any) -> Iterator[Any]:
    seen, waiting = set(), [value]
    while waiting:
        container = waiting.pop()
        if id(container) not in seen:
            seen.add(id(container))
            yield container
            waiting.extend(item for item in _items(container) if _is_watched(item))


def _items(container: Any) -> list[Any]:
    if isinstance(container, Document):
        return [container.page_content, container.metadata]
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _holds(container: Any, items: list[Any]) -> bool:
    now = _items(container)
    return len(now) == len(items) and (all(map(is_, now, items)) or all(map(_same, now, items)))


def _same(one: Any, other: Any) -> bool:
    if one is other:
        return True
    try:
        equal = one == other
        return bool(equal if isinstance(equal, PLAIN) else equal.all(axis=None))
    except (ValueError, TypeError, AttributeError):  # arrays of other shapes, or inside lists
        return False
