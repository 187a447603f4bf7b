"""Decide whether a chain can run as one of our steps, or must run its own code."""

from __future__ import annotations

from collections.abc import Iterable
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


class Methods:
    """Some methods of a class as they once were, so that an override or a patch shows."""

    def __init__(self, cls: type, names: Iterable[str]) -> None:
        self.names = frozenset(names)
        self._read = attrgetter(*self.names)
        self._noted = self._read(cls)

    def are_in(self, cls: type) -> bool:
        return bool(self._read(cls) == self._noted)

    def changed_in(self, cls: type) -> set[str]:
        pairs = zip(self.names, self._noted, self._read(cls))
        return {name for name, then, now in pairs if then != now}


class Ancestor(NamedTuple):
    """A stock class or wrapper whose behaviour we know, with the methods that give it."""

    base: type
    step_class: type[Step]
    methods: Methods
    # A wrapper hides these methods of the stock class, where a patch may land all the same.
    stock: type
    hidden: Methods | None


def adopt(child: Any, checked: bool) -> Step:
    """Return the step that runs `child`. A checked container checks its children too."""
    if not is_chain(child):
        step: Step = child if hasattr(child, "perform") else _runnable_step().inferred(child)
        return step.but(checked=True) if checked and not step.checked else step
    checked = checked or hasattr(child, "_step_class")
    step_class = step_class_for(child) if checked else None
    step = (step_class or _opaque()).over(child)
    step.checked = checked
    return step


def step_class_for(chain: Any) -> type[Step] | None:
    """Return the step that behaves as `chain` does, unless a subclass or a patch changed that."""
    if (known := ancestor_of(chain)) is None:
        return None
    is_intact = (
        known.methods.are_in(type(chain))
        and known.methods.names.isdisjoint(vars(chain))
        and (known.hidden is None or known.hidden.are_in(known.stock))
    )
    return known.step_class if is_intact else None


def overridden(chain: Any, converting: bool = False) -> list[str]:
    """Return the methods in which `chain` differs from the nearest class that we know."""
    if (known := ancestor_of(chain, converting)) is None:
        return []
    changed = known.methods.changed_in(type(chain)) | known.methods.names.intersection(vars(chain))
    return sorted(changed | known.hidden.changed_in(known.stock) if known.hidden else changed)


def ancestor_of(chain: object, converting: bool = False) -> Ancestor | None:
    cls: type = type(chain)  # not `__class__`, in which a mock claims to be what it imitates
    return ancestor(cls, converting)


@lru_cache(maxsize=1024)
def ancestor(cls: type, converting: bool = False) -> Ancestor | None:
    for base in cls.__mro__:
        path = legacy_path(base)
        step_class = vars(base).get("_step_class") or STEP_CLASSES.get(path or "")
        if step_class and (converting or step_class.stands_in):
            return _describe(base, step_class)
        if path and "_call" in vars(base):
            return None  # a stock class with behaviour of its own, such as an agent
    return None


def is_ours(cls: type) -> bool:
    return cls.__module__.startswith("chainkeep.")


@lru_cache(maxsize=1024)
def _describe(cls: type, step_class: type[Step]) -> Ancestor:
    defined = {
        name
        for base in cls.__mro__
        if legacy_path(base) or is_ours(base)
        for name, value in vars(base).items()
        if isinstance(value, (FunctionType, property))
        and (name == "__call__" or not name.startswith("__"))
        and hasattr(cls, name)
    }
    names = defined.union(_RUNNABLE_METHODS) - {*_NO_PART_OF_A_RUN, *step_class.reads_overrides}
    stock = next(filter(legacy_path, cls.__mro__))
    hidden = [n for n in names if hasattr(stock, n) and getattr(stock, n) is not getattr(cls, n)]
    return Ancestor(
        cls, step_class, Methods(cls, names), stock, Methods(stock, hidden) if hidden else None
    )


# Imported late, since both are steps and every step imports this module.


def _opaque() -> type[Step]:
    from .opaque import Opaque

    return Opaque


def _runnable_step() -> Any:
    from .runnable import RunnableStep

    return RunnableStep
