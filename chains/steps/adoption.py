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
    stock: Ancestor | None  # for a wrapper, the class that it extends, where patches may land too

    @property
    def step_class(self) -> type[Step]:
        return _step_class(self.base)

    def is_intact(self, cls: type) -> bool:
        stock = self.stock
        return self.methods_of(cls) == self.methods and (not stock or stock.is_intact(stock.base))

    def changed(self, cls: type) -> set[str]:
        pairs = zip(self.names, self.methods, self.methods_of(cls))
        names = {name for name, then, now in pairs if then != now}
        return names | self.stock.changed(self.stock.base) if self.stock else names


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
    known = ancestor_of(chain)
    if known and known.is_intact(type(chain)) and vars(chain).keys().isdisjoint(known.names):
        return known.step_class
    return None


def overridden(chain: Any, converting: bool = False) -> list[str]:
    """Return the methods in which `chain` differs from the nearest class that we know."""
    if (known := ancestor_of(chain, converting)) is None:
        return []
    return sorted(known.changed(type(chain)) | (vars(chain).keys() & known.names))


def ancestor_of(chain: object, converting: bool = False) -> Ancestor | None:
    cls: type = type(chain)  # not `__class__`, in which a mock claims to be what it imitates
    return ancestor(cls, converting)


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
    stock = ancestor(next(filter(legacy_path, cls.__mro__)), True) if is_ours(cls) else None
    return Ancestor(cls, names, attrgetter(*names), attrgetter(*names)(cls), stock)


# Imported late, since both are steps and every step imports this module.


def _opaque() -> type[Step]:
    from .opaque import Opaque

    return Opaque


def _runnable_step() -> Any:
    from .runnable import RunnableStep

    return RunnableStep
