"""`to_lcel`: a live legacy chain as LCEL."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from operator import is_
from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.runnables.configurable import DynamicRunnable

from ..chains._compat import ChainModel, is_chain, unvalidated
from ..chains.contract.error import listed
from ..chains.steps import Opaque, Step, Values
from ..chains.steps.adoption import ancestor_of, overridden
from ..chains.steps.routes import Routes
from . import builders as builders  # importing a builder registers it

LCEL_PACKAGE = "langchain_core.runnables"
MOST_REFUSALS_LISTED = 10


def to_lcel(chain: Any, *, keep_unknown: bool = False) -> Runnable[Any, Values]:
    """Return a Runnable that behaves as `chain` does, with no legacy chain inside it.

    `chain` is left as it was, and shares its models, prompts and memory with the result.

    Raises:
        TypeError: Some part has code of its own. With `keep_unknown`, such a part runs as it is.
    """
    if not isinstance(chain, Runnable):
        raise TypeError(f"to_lcel needs a chain, not {type(chain).__name__}")
    conversion = _Conversion()
    result: Runnable[Any, Values] = conversion.of(chain, type(chain).__name__)
    if conversion.refusals and not keep_unknown:
        lines = conversion.refusals[:MOST_REFUSALS_LISTED]
        if more := len(conversion.refusals) - len(lines):
            lines.append(f"And {more} more.")
        advice = "Pass keep_unknown=True to convert the rest and run such a part as it is."
        raise TypeError("\n  ".join(["to_lcel cannot convert every part.", *lines, advice]))
    return Opaque.over(result) if is_chain(result) else result


class _Conversion:
    """Copies a tree with steps in place of chains. What holds no chain is shared, not copied."""

    def __init__(self) -> None:
        self.refusals: list[str] = []
        self._steps: dict[int, Any] = {}  # a chain that is used twice is converted once

    def of(self, value: Any, path: str) -> Any:
        if id(value) in self._steps:
            return self._steps[id(value)]
        if is_chain(value):
            return self._chain(value, path)
        if isinstance(value, Opaque):
            return self._chain(value.chain, path)
        if isinstance(value, Step):
            return self._filled(copy.copy(value), value, path)
        if type(value) in (list, tuple):
            items = [self.of(item, f"{path}[{index}]") for index, item in enumerate(value)]
            return value if all(map(is_, items, value)) else type(value)(items)
        if isinstance(value, Mapping):
            changes = self._changes(value, path, "{}[{!r}]")
            kind = Routes if isinstance(value, Routes) else dict
            return kind({**value, **changes}) if changes else value
        if isinstance(value, ChainModel) and type(value).__module__.startswith(LCEL_PACKAGE):
            return self._composition(value, path)
        return value

    def _chain(self, chain: Any, path: str) -> Any:
        if (known := ancestor_of(chain, converting=True)) is None:
            return self._refused(chain, path, "is not a class that has a builder")
        if changed := overridden(chain, converting=True):
            return self._refused(
                chain, path, f"overrides {known.base.__name__}'s {listed(changed)}"
            )
        step = known.step_class.over(chain)
        for name in vars(step).keys() - step._fields:  # such as a subclass's own fields
            del vars(step)[name]
        step.origin, step.checked = type(chain).__name__, hasattr(chain, "_step_class")
        return self._filled(step, chain, path)

    def _filled(self, step: Step, original: Any, path: str) -> Step:
        self._steps[id(original)] = step
        vars(step).update(self._changes(vars(step), path))
        return step

    def _composition(self, runnable: Any, path: str) -> Any:
        """Convert the chains inside the likes of `chain.with_retry()` and `prompt | chain`."""
        if not (changes := self._changes(vars(runnable), path)):
            return runnable
        if isinstance(runnable, DynamicRunnable):
            return self._refused(runnable, path, "builds its chain anew at each call")
        return unvalidated(type(runnable), **{**vars(runnable), **changes})

    def _changes(self, values: Mapping[Any, Any], path: str, form: str = "{}.{}") -> Values:
        changes = {}
        for key, old in values.items():
            if (new := self.of(old, form.format(path, key))) is not old:
                changes[key] = new
        return changes

    def _refused(self, part: Any, path: str, why: str) -> Any:
        name = type(part).__name__
        self.refusals.append(f"{name} {why}." if path == name else f"{path}: {name} {why}.")
        self._steps[id(part)] = part
        return part
