"""The plan that writes a group of chains, and their calls, as plain LCEL."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..analysis import Facts
from ..analysis.values import Place, Site
from ..edits import (
    RUNNABLE,
    Edit,
    Key,
    KeyedPipe,
    MethodValue,
    ModelPipe,
    Result,
    Retype,
    SimplePipe,
    Unindex,
)
from ..groups import Groups
from .builder import is_discarded, is_given_one_value
from .invocations import ASYNC, Invocation, read_call
from .lcel_inputs import check_callbacks, check_unknown_input, pass_inputs
from .literals import flag, text
from .reasons import Obstacle
from .recipes import Recipe, Recipes, is_keyword_name
from .uses import Access, Call, Handover, Hint, Use


@dataclass
class Need:
    """What one call's caller reads of the result."""

    call: Invocation
    recipes: list[Recipe]
    index: ast.Subscript | None = None  # the `["key"]` that it applies at once
    is_whole: bool = False
    outputs_only: bool = False


class LcelPlan:
    """Raises Obstacle unless every chain of the group, and every use, converts exactly."""

    def __init__(
        self, facts: Facts, recipes: Recipes, sites: Sequence[Site], uses: Sequence[Use]
    ) -> None:
        self._facts = facts
        self._recipes = {site: recipes.of(site) for site in sites}
        self._uses = uses
        self._needs = [self._need(use) for use in uses if isinstance(use, Call)]
        self._picks: dict[Recipe, set[tuple[str, ...] | None]] = {}
        # Chains that may be in one place must agree on whether they give a dict or their text.
        self._alike: Groups[Recipe] = Groups()
        for use in uses:
            self._alike.join(self._recipes[site] for site in use.sites)
        for recipe in self._recipes.values():
            for step in recipe.steps:
                self._alike.join(step)
        wants_dict = [recipe for recipe in self._recipes.values() if recipe.kind == "keyed"]
        wants_dict += [n.recipes[0] for n in self._needs if n.is_whole and not n.outputs_only]
        wants_dict += [
            member
            for recipe in self._recipes.values()
            for step in recipe.steps
            for member in step
            if (recipe.kind, member.kind) == ("keyed", "simple")
        ]
        self._dict_groups = set(map(self._alike.leader, wants_dict))

    def edits(self) -> list[Edit]:
        edits = [edit for need in self._needs for edit in self._call(need)]
        edits += [self._other_use(use) for use in self._uses if not isinstance(use, Call)]
        return edits + [self._build(recipe) for recipe in self._recipes.values()]

    def _gives_dict(self, recipe: Recipe) -> bool:
        return self._alike.leader(recipe) in self._dict_groups

    def _need(self, use: Call) -> Need:
        if use.is_mixed or use.method.endswith("_and_parse"):
            raise Obstacle("result", f"its {use.method}() must stay as it is", *use.place)
        try:
            call = read_call(self._facts, use)
        except Obstacle as obstacle:
            raise Obstacle("inputs", obstacle.detail, *use.place) from None
        if any(module.tells_types for module in (use.place.module, *use.place.module.importers)):
            raise Obstacle("result", "LCEL's subclasses of str and dict may be noticed", *use.place)
        need = Need(call, [self._recipes[site] for site in use.sites])
        outputs_only = flag(self._facts, call.outputs_only)
        if outputs_only is None:
            raise Obstacle("result", "return_only_outputs is not known", *use.place)
        if call.gives_dict and not is_discarded(self._facts, call):
            parent = self._facts.parents[call.value] if call.value else None
            if isinstance(parent, ast.Subscript) and parent.value is call.value:
                key = text(self._facts, parent.slice)
                if all(key in recipe.outputs for recipe in need.recipes):
                    need.index = parent if isinstance(parent.ctx, ast.Load) else None
            need.is_whole, need.outputs_only = need.index is None, outputs_only
        return need

    def _call(self, need: Need) -> list[Edit]:
        call, recipes, place = need.call, need.recipes, need.call.use.place
        gives_dict = self._gives_dict(recipes[0])
        check_callbacks(self._facts, call, gives_dict)
        edit, order = pass_inputs(self._facts, call, recipes, gives_dict)
        if need.is_whole and recipes[0].kind == "keyed":
            for recipe in recipes:
                self._picks.setdefault(recipe, set()).add(self._pick(need, recipe, order))
            return [edit]
        if need.index:
            return [edit] if gives_dict else [edit, Unindex(Place(place.module, need.index))]
        wants_text = not call.gives_dict and not is_discarded(self._facts, call)
        wraps = need.is_whole and need.outputs_only
        if not wraps and not (wants_text and gives_dict):
            if not call.gives_dict and recipes[0].kind == "keyed":
                self._output_key(recipes, place)
            return [edit]
        key = self._output_key(recipes, place)
        if call.value is None:
            if wraps:
                raise Obstacle("result", "its result is awaited elsewhere", *place)
            return [replace(edit, pick=Key(key))]
        index, wrap_in = Key(key) if gives_dict else None, key if wraps else None
        return [edit, Result(call.result_place, index, wrap_in=wrap_in)]

    def _pick(self, need: Need, recipe: Recipe, order: list[str] | None) -> tuple[str, ...] | None:
        outputs = recipe.outputs
        if need.outputs_only:
            return tuple(outputs)
        if outputs == recipe.produced:
            return None
        if order is None:
            raise Obstacle("inputs", "its inputs' keys are not known", *need.call.use.place)
        return tuple(dict.fromkeys([*order, *outputs]))

    def _output_key(self, recipes: Sequence[Recipe], place: Place) -> str:
        outputs = recipes[0].outputs
        if len(outputs) != 1 or any(other.outputs != outputs for other in recipes):
            raise Obstacle("result", "it has no one output key that is known", *place)
        return outputs[0]

    def _other_use(self, use: Use) -> Edit:
        if isinstance(use, Hint) and not use.is_field:
            return Retype(use.place, use.name, RUNNABLE)
        if isinstance(use, Handover) and use.method.endswith("run"):
            if not is_given_one_value(self._facts, use):
                raise Obstacle("inputs", f"its .{use.method} may be given keywords", *use.place)
            for site in use.sites:
                recipe = self._recipes[site]
                check_unknown_input(use.place, recipe, self._gives_dict(recipe))
            return MethodValue(use.place, "ainvoke" if use.method in ASYNC else "invoke")
        if isinstance(use, (Access, Handover)):
            name = use.name if isinstance(use, Access) else use.method
            raise Obstacle("attribute", f"its .{name} is used", *use.place)
        raise Obstacle("attribute", "it is a field of a class that may read it", *use.place)

    def _build(self, recipe: Recipe) -> Edit:
        site, gives_dict = recipe.site, self._gives_dict(recipe)
        if site in self._facts.composed:
            raise Obstacle("result", "other LCEL reads its dict", *self._facts.composed[site])
        if gives_dict and recipe.needs_callers_thread:
            raise Obstacle("callbacks", "its model may need the caller's thread", *site.place)
        if recipe.kind == "keyed":
            return self._keyed(recipe)
        key = self._assignable(recipe) if gives_dict else None
        if recipe.kind == "model":
            return ModelPipe(site.place, key)
        if any(self._gives_dict(step[0]) for step in recipe.steps):
            raise Obstacle("result", "a step's dict is needed elsewhere", *site.place)
        strips = bool(flag(self._facts, site.options.get("strip_outputs")))
        return SimplePipe(
            site.place, strips, (recipe.inputs[0], key) if key and recipe.inputs else None
        )

    def _keyed(self, recipe: Recipe) -> Edit:
        picks = self._picks.get(recipe, {None})
        members = [member for step in recipe.steps for member in step]
        if len(picks) > 1 or any(self._picks.get(m, {None}) != {None} for m in members):
            raise Obstacle("result", "its callers need different keys", *recipe.site.place)
        steps = [step[0] for step in recipe.steps]
        keys = tuple(None if self._gives_dict(step) else self._assignable(step) for step in steps)
        return KeyedPipe(recipe.site.place, keys, next(iter(picks)))

    def _assignable(self, recipe: Recipe) -> str:
        key = self._output_key([recipe], recipe.site.place)
        if not is_keyword_name(key) or key == "self":
            raise Obstacle("result", "its output key is not a Python name", *recipe.site.place)
        return key
