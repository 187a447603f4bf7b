"""Decide whether a chain can run as one of our steps, or must run its own code."""

from __future__ import annotations

from functools import lru_cache
from operator import attrgetter
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from .._compat import is_chain, legacy_path

if TYPE_CHECKING:
    from .base import Step

STEP_CLASSES: dict[str, type[Step]] = {}  # by the stock class that each replaces

_RUNNABLE_METHODS = ("invoke", "ainvoke", "batch", "abatch", "stream", "astream")
_NO_PART_OF_A_RUN = {"_chain_type", "save", "dict", "model_dump", "model_post_init", "contract"}


class Ancestor(NamedTuple):
    """A stock class or wrapper whose behaviour we know, with the methods that give it."""

    base: type
    names: tuple[str, ...]
    methods_of: attrgetter[tuple[Any, ...]]
    methods: tuple[Any, ...]

    @property
    def step_class(self) -> type[Step]:
        return _step_class(self.base)


def adopt(child: Any, checked: bool) -> Step:
    """Return the step that runs `child`. A checked container checks its children too."""
    if not is_chain(child):
        step: Step = child if hasattr(child, "perform") else _stand_in("runnable").inferred(child)
        return step.but(checked=True) if checked and not step.checked else step
    checked = checked or hasattr(child, "_step_class")
    step_class = step_class_for(child) if checked else None
    step = (step_class or _stand_in("chain")).over(child)
    step.checked = checked
    return step


def step_class_for(chain: Any) -> type[Step] | None:
    """Return the step that behaves as `chain` does, unless a subclass or a patch changed that."""
    known = ancestor(chain.__class__)
    if known is None or known.methods_of(type(chain)) != known.methods:
        return None
    return known.step_class if vars(chain).keys().isdisjoint(known.names) else None


def overridden(chain: Any, converting: bool = False) -> list[str]:
    """Return the methods in which `chain` differs from the nearest class that we know."""
    if (known := ancestor(chain.__class__, converting)) is None:
        return []
    pairs = zip(known.names, known.methods, known.methods_of(type(chain)))
    return [name for name, then, now in pairs if then != now or name in vars(chain)]


@lru_cache(maxsize=1024)
def ancestor(cls: type, converting: bool = False) -> Ancestor | None:
    for base in cls.__mro__:
        path = legacy_path(base)
        step_class = vars(base).get("_step_class") or STEP_CLASSES.get(path or "")
        if step_class and (converting or step_class.stands_in):
            return _describe(base)
        if path and "_call" in vars(base):
            return None  # a stock class with behaviour of its own, such as an agent
    return None


def is_ours(cls: type) -> bool:
    return cls.__module__.startswith("chainkeep.")


def _step_class(cls: type) -> type[Step]:
    return vars(cls).get("_step_class") or STEP_CLASSES[legacy_path(cls) or ""]


@lru_cache(maxsize=1024)
def _describe(cls: Any) -> Ancestor:
    defined = {
        name
        for base in cls.__mro__
        if legacy_path(base) or is_ours(base)
        for name, value in vars(base).items()
        if isinstance(value, (FunctionType, property))
        and (name == "__call__" or not name.startswith("__"))
        and hasattr(cls, name)
    }
    free = {*_NO_PART_OF_A_RUN, *_step_class(cls).reads_overrides}
    names = tuple(sorted(defined.union(_RUNNABLE_METHODS) - free))
    return Ancestor(cls, names, attrgetter(*names), attrgetter(*names)(cls))


@lru_cache
def _stand_in(kind: str) -> Any:
    # Imported late, since both are steps and every step imports this module.
    from .opaque import Opaque
    from .runnable import RunnableStep

    return Opaque if kind == "chain" else RunnableStep
