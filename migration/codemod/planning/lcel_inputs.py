"""Whether plain LCEL would read a call's inputs and callbacks as the legacy chain did."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

from ..analysis import Facts
from ..analysis.values import Place
from ..edits import Invoke
from .handlers import ignore_chains
from .invocations import Inputs, Invocation, read_inputs
from .literals import dict_keys
from .reasons import Obstacle
from .recipes import Recipe

# A missing key is a ValueError in a legacy chain, and a KeyError or a TypeError in LCEL.
KEY_ERRORS = {"ValueError", "KeyError", "LookupError", "TypeError"}
# `stop` as a dict's key, or as an attribute or a field that may become one.
STOP_KEY = re.compile(r"""["']stop["']|\.stop *=|^ +stop *:[^,\n]*(?<!None)$""", re.MULTILINE)


def pass_inputs(
    facts: Facts, call: Invocation, recipes: Sequence[Recipe], gives_dict: bool
) -> tuple[Invoke, list[str] | None]:
    """Return the call's edit and, if it is settled, the order of its keys. Or raise Obstacle."""
    place = call.use.place
    inputs = read_inputs(facts, call.given, call.keywords)
    edit = replace(call.edit(facts), keeps=())
    if len({recipe.kind for recipe in recipes}) > 1:
        raise Obstacle("inputs", "chains of several kinds share a call", *place)
    for recipe in recipes:
        _check_keys(place, inputs, recipe)
        if inputs.may_be_anything:
            check_unknown_input(place, recipe, gives_dict)
    if recipes[0].kind == "simple" and not gives_dict:
        return _as_bare(facts, call, inputs, recipes, edit), None
    is_bare = inputs.may_be_bare and not inputs.orders and not inputs.may_be_anything
    first = recipes[0].inputs
    if is_bare and first and all(recipe.inputs == first for recipe in recipes):
        return replace(edit, wrap_in=first[0]), first
    if inputs.may_be_bare and gives_dict:
        raise Obstacle("inputs", "the key of its bare input is not known", *place)
    orders = inputs.orders
    return edit, orders[0] if orders and orders.count(orders[0]) == len(orders) else None


def _check_keys(place: Place, inputs: Inputs, recipe: Recipe) -> None:
    needed = recipe.inputs
    if clash := inputs.keys & recipe.refused:
        raise Obstacle("inputs", f"LCEL would treat the input {min(clash)!r} differently", *place)
    if inputs.may_have_any_key:
        raise Obstacle("inputs", "its inputs may hold any key, such as 'stop'", *place)
    if recipe.refuses_extras and not inputs.keys <= set(needed or ()):
        raise Obstacle("prompt", "it would choose its examples by other keys", *place)
    if needed is not None:
        given = [inputs.keys if order is None else order for order in inputs.orders]
        lacks_key = any(not set(needed).issubset(keys) for keys in given)
        if lacks_key or (inputs.may_be_bare and len(needed) != 1):
            raise Obstacle("inputs", "a call may lack an input", *place)
    if None in inputs.orders:
        _check_uncaught(place, {*KEY_ERRORS, "Exception"})
    elif needed is None:
        _check_uncaught(place, KEY_ERRORS)


def check_unknown_input(place: Place, recipe: Recipe, gives_dict: bool) -> None:
    """Only a plain prompt with one variable takes a bare value or a dict, as the chain did."""
    has_one_input = recipe.inputs is None or len(recipe.inputs) == 1
    is_plain = recipe.kind == "model" and recipe.refused == {"stop"} and not recipe.refuses_extras
    if gives_dict or not has_one_input or not is_plain:
        raise Obstacle("inputs", "its input may be a dict or a bare value", *place)
    if STOP_KEY.search(place.module.text):
        raise Obstacle("inputs", "its input may be a dict with the key 'stop'", *place)
    _check_uncaught(place, KEY_ERRORS)


def _check_uncaught(place: Place, errors: set[str]) -> None:
    for module in place.module, *place.module.importers:
        if module.caught & errors:
            raise Obstacle("inputs", "the error for a missing input may be caught", *place)


def _as_bare(
    facts: Facts, call: Invocation, inputs: Inputs, recipes: Sequence[Recipe], edit: Invoke
) -> Invoke:
    """A pipe of text steps takes its first step's value, not a dict with the sequence's key."""
    if not inputs.orders:
        return edit
    value = None
    if len(call.keywords) == 1 and call.keywords[0].arg:
        value = call.keywords[0].value
    elif isinstance(call.given, ast.Dict) and len(dict_keys(facts, call.given) or ()) == 1:
        value = call.given.values[0]
    inner = read_inputs(facts, value, []) if value else None
    if inner is None or inner.orders:
        raise Obstacle("inputs", "it is given a dict", *call.use.place)
    if inner.may_be_anything:
        for recipe in recipes:
            for first in recipe.steps[0]:
                check_unknown_input(call.use.place, first, gives_dict=False)
    return replace(edit, given=value, unwraps=call.given is not None)


def check_callbacks(facts: Facts, call: Invocation, gives_dict: bool) -> None:
    for name, node in call.config.items():
        if name != "callbacks" or gives_dict or not ignore_chains(facts, node):
            raise Obstacle("callbacks", f"a call is given {name}=", *call.use.place)
