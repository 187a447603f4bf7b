"""Each place where a chain is used, with every chain that may be there."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from .. import catalog
from ..analysis import Facts
from ..analysis.facts import contents
from ..analysis.members import CHAIN_CALLS
from ..analysis.values import Box, Chain, Class, Constant, External, Place, Site


@dataclass(eq=False)
class Use:
    place: Place
    chains: list[Chain]
    is_mixed: bool = False  # whether something other than a legacy chain may be there too

    @property
    def sites(self) -> list[Site]:
        return list(dict.fromkeys(chain.site for chain in self.chains))


@dataclass(eq=False)
class Access(Use):
    """An attribute that is read, set or called, and that needs no rewriting."""

    name: str = ""


@dataclass(eq=False)
class Call(Use):
    """`chain(...)`, `chain.run(...)` and their like."""

    method: str = "__call__"

    @property
    def node(self) -> ast.Call:
        assert isinstance(self.place.node, ast.Call)
        return self.place.node

    @property
    def receiver(self) -> ast.expr:
        callee = self.node.func
        is_named = isinstance(callee, ast.Attribute) and callee.attr == self.method
        return callee.value if is_named else callee  # type: ignore[attr-defined]


@dataclass(eq=False)
class Handover(Use):
    """`chain.run` as a value."""

    method: str = ""


@dataclass(eq=False)
class Hint(Use):
    """A legacy class in an annotation."""

    name: str = ""
    is_field: bool = False


@dataclass(eq=False)
class Base(Use):
    """LLMChain as the base of a class that adds only factories, with all that the class builds."""

    is_needed: bool = False  # whether it may also serve objects that are not followed


def find_uses(facts: Facts) -> Iterator[Use]:
    yield from _bases(facts)
    for place, cell in facts.touches.items():
        chains = [value for value in cell if isinstance(value, Chain)]
        is_mixed = any(not isinstance(value, (Chain, Constant)) for value in cell)
        node, parent = place.node, facts.parents.get(place.node)
        if not isinstance(node, ast.Attribute):
            is_call = isinstance(node, ast.Call) and facts.cells.get(node.func) is cell
            yield (
                Call(place, chains, is_mixed) if is_call else Access(place, chains, name="__call__")
            )
        elif node.attr not in CHAIN_CALLS or not isinstance(node.ctx, ast.Load):
            yield Access(place, chains, is_mixed, node.attr)
        elif isinstance(parent, ast.Call) and parent.func is node:
            yield Call(Place(place.module, parent), chains, is_mixed, node.attr)
        else:
            yield Handover(place, chains, is_mixed, node.attr)
    for module, names, annotated, is_field in facts.annotations:
        for node, cell in names:
            legacy = [catalog.legacy_name(v.dotted) for v in cell if isinstance(v, External)]
            if name := next(filter(None, legacy), None):
                held = list(contents(annotated))
                if chains := [value for value in held if isinstance(value, Chain)]:
                    is_mixed = not all(isinstance(v, (Chain, Box, Constant)) for v in held)
                    yield Hint(Place(module, node), chains, is_mixed, name[0], is_field)


def _bases(facts: Facts) -> Iterator[Base]:
    built: dict[Class, list[Chain]] = {}
    for site in facts.sites.values():
        if site.own_class:
            built.setdefault(site.own_class, []).append(Chain(site))
    for own, chains in built.items():
        assert own.swappable_base
        is_needed = own.inherits_members or len(own.family.values) > 1
        yield Base(own.swappable_base, chains, is_needed=is_needed)
