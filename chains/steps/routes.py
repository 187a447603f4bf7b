"""A switch's routes, grouped so that a call need not look at each of hundreds."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from operator import is_
from typing import TYPE_CHECKING, Any

from . import memory
from .adoption import adopt

if TYPE_CHECKING:
    from .base import Step

# The kinds of step whose checks depend on nothing but what `_wiring` lists.
_PLAIN_KINDS = ("model", "transform", "sequence", "simple_sequence", "other")


class Routes(dict[str, Any]):
    """Chains by name. It remembers its `sample` until a route is added, removed or replaced."""

    _sampled: tuple[list[str], list[Any], list[str]] = ([], [], [])

    def sample(self) -> list[str]:
        names, chains, sample = self._sampled
        if names != list(self) or not all(map(is_, chains, self.values())):
            sample = _one_of_each(self)
            self._sampled = list(self), list(self.values()), sample
        return sample


def sample_of(routes: Mapping[str, Any]) -> list[str]:
    """Return the name of one route from each set that are wired alike."""
    return routes.sample() if isinstance(routes, Routes) else _one_of_each(routes)


def _one_of_each(routes: Mapping[str, Any]) -> list[str]:
    firsts: dict[Hashable, str] = {}
    for name, chain in routes.items():
        firsts.setdefault(_wiring(adopt(chain, checked=True)), name)
    return list(firsts.values())


def _wiring(step: Step) -> Hashable:
    if step.kind not in _PLAIN_KINDS:
        return object()
    keys = (step.input_keys, step.output_keys, step.memory_keys, memory.input_keys(step.memory))
    parts = [_wiring(step.adopt(part)) for _, part in step.parts()]
    return type(step), step.input_model, *map(tuple, keys), *parts
