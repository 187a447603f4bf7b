"""Gives each chain the first plan that is exact for it and for all that change with it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..analysis import Facts
from ..analysis.project import Module
from ..analysis.values import Site
from ..edits import Edit
from ..groups import Groups
from . import obstacles
from .builder import BuilderPlan
from .lcel import LcelPlan
from .reasons import BUILDER, EXACT, Obstacle
from .recipes import Recipes
from .shapes import Shapes
from .uses import Use, find_uses

PlanName = Literal["lcel", "builder", "kept"]
# Says why a file may not be changed, if it may not.
Lock = Callable[[Module], "Obstacle | None"]


@dataclass
class Plan:
    decisions: dict[Site, tuple[PlanName, Obstacle]] = field(default_factory=dict)
    edits: list[Edit] = field(default_factory=list)


class Planner:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.shapes = Shapes(facts)
        self._recipes = Recipes(facts, self.shapes)
        uses = list(find_uses(facts))
        self._builder = BuilderPlan(facts, self.shapes, uses)
        self._patched = dict(obstacles.of_patches(facts))
        self._parts = defaultdict(list)
        groups: Groups[Site] = Groups()
        for use in uses:
            groups.join(use.sites)
        for container, part in facts.holdings:
            groups.join([container, part])
            self._parts[container].append(part)
        self._groups: dict[Site, tuple[list[Site], list[Use]]] = defaultdict(lambda: ([], []))
        for site in facts.sites.values():
            self._groups[groups.leader(site)][0].append(site)
        for use in uses:
            self._groups[groups.leader(use.sites[0])][1].append(use)

    def plan(self, lock: Lock, chosen: Collection[Site] | None = None) -> Plan:
        """Plan every group of chains, or only the groups that hold a chosen one."""
        plan = Plan()
        for sites, uses in self._groups.values():
            if chosen is None or any(site in chosen for site in sites):
                self._plan_group(plan, sites, uses, lock)
            else:
                unchosen = Obstacle("not-selected", "it was not chosen")
                plan.decisions.update(dict.fromkeys(sites, ("kept", unchosen)))
        return plan

    def _plan_group(self, plan: Plan, sites: list[Site], uses: list[Use], lock: Lock) -> None:
        kept = {}
        for site in sites:
            found = obstacles.of_site(self._facts, site) or self._patched.get(site)
            if found := found or lock(site.place.module):
                kept[site] = found
        for use in uses:
            if found := obstacles.of_use(self._facts, use):
                kept.update({site: found for site in use.sites if site not in kept})
        hindrance = Obstacle("neighbour", "a chain that it works with is kept")
        if not kept:
            try:
                edits = LcelPlan(self._facts, self._recipes, sites, uses).edits()
                _check_unlocked(edits, lock)
            except Obstacle as obstacle:
                hindrance = obstacle
            else:
                plan.edits += edits
                plan.decisions.update(dict.fromkeys(sites, ("lcel", Obstacle(EXACT, ""))))
                return
        self._plan_builders(plan, sites, uses, lock, kept, hindrance)

    def _plan_builders(
        self,
        plan: Plan,
        sites: list[Site],
        uses: list[Use],
        lock: Lock,
        kept: dict[Site, Obstacle],
        hindrance: Obstacle,
    ) -> None:
        edits: dict[Use, list[Edit]] = {}
        for use in uses:
            if not any(site in kept for site in use.sites):
                try:
                    edits[use] = self._builder.for_use(use)
                    _check_unlocked(edits[use], lock)
                except Obstacle as obstacle:
                    kept.update(dict.fromkeys(use.sites, obstacle))
        self._spread(kept, uses)
        for use, some in edits.items():
            if use.sites[0] not in kept:
                plan.edits += some
        for site in sites:
            if site in kept:
                plan.decisions[site] = "kept", kept[site]
            else:
                plan.edits += self._builder.for_site(site)
                plan.decisions[site] = "builder", self._why_builder(site, sites, hindrance)

    def _spread(self, kept: dict[Site, Obstacle], uses: Sequence[Use]) -> None:
        """Keep the parts of each kept chain, and the chains that share a use with it."""
        shared = defaultdict(list)
        for use in uses:
            for site in use.sites:
                shared[site].append(use)
        pending, seen = list(kept), set()
        for site in pending:
            held = Obstacle("held-by-legacy", f"it is a part of a kept {site.name}", *site.place)
            others = [(part, held) for part in self._parts[site]]
            for use in shared[site]:
                if use not in seen:
                    seen.add(use)
                    detail = f"it shares a use with a kept {site.name}"
                    others += [(s, Obstacle("shared-use", detail, *use.place)) for s in use.sites]
            for other, obstacle in others:
                if other not in kept:
                    kept[other] = obstacle
                    pending.append(other)

    def _why_builder(self, site: Site, group: Sequence[Site], hindrance: Obstacle) -> Obstacle:
        try:
            self._recipes.of(site)
        except Obstacle as own:
            return own
        if hindrance.code not in BUILDER:
            return Obstacle("result", "a use that cannot be changed needs its dict")
        if len(group) > 1 and hindrance.module is None:
            return Obstacle("neighbour", "a chain that it works with is not plain LCEL")
        return hindrance


def _check_unlocked(edits: Sequence[Edit], lock: Lock) -> None:
    for edit in edits:
        if found := lock(edit.place.module):
            raise Obstacle(found.code, found.detail, *edit.place)
