"""Reads a legacy call's arguments as LangChain would."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from ..analysis import Facts
from ..analysis.values import LOADED, Box, Constant, Place, Scalar
from ..edits import Invoke
from .literals import dict_keys
from .reasons import Obstacle
from .uses import Call

ASYNC = {"arun", "apredict", "apredict_and_parse", "acall", "ainvoke"}
GIVES_DICT = {"__call__", "acall", "invoke", "ainvoke"}
CONFIG = ("callbacks", "tags", "metadata")


@dataclass
class Invocation:
    use: Call
    given: ast.expr | None  # the inputs as one argument, or else they are `keywords`
    keywords: list[ast.keyword]
    config: dict[str, ast.expr]
    outputs_only: ast.expr | None
    value: ast.expr | None  # what stands for the result: the call, its `await`, or nothing

    @property
    def gives_dict(self) -> bool:
        return self.use.method in GIVES_DICT

    def edit(self, facts: Facts) -> Invoke:
        """Return the edit that changes nothing but the way of calling."""
        method = "ainvoke" if self.use.method in ASYNC else "invoke"
        spread = [value for word in self.keywords for value in facts.values(word.value)]
        is_dict = bool(spread) and all(isinstance(v, Box) and v.is_dict for v in spread)
        keeps = ("return_only_outputs",) if self.outputs_only else ()
        config = tuple(self.config)
        is_named = self.use.receiver is not self.use.node.func
        return Invoke(
            self.use.place,
            method,
            is_named,
            self.given,
            config=config,
            keeps=keeps,
            spreads_dict=is_dict,
        )

    @property
    def result_place(self) -> Place:
        return Place(self.use.place.module, self.value or self.use.node)


def read_call(facts: Facts, use: Call) -> Invocation:
    """Raise Obstacle for a call that has no counterpart."""
    node, method = use.node, use.method
    parent = facts.parents[node]
    value = node if method not in ASYNC else parent if isinstance(parent, ast.Await) else None
    named = {keyword.arg: keyword.value for keyword in node.keywords}
    if any(isinstance(argument, ast.Starred) for argument in node.args):
        raise Obstacle("unclear-call", "it is called with *arguments", *use.place)
    if method in GIVES_DICT:
        is_invoke = method.endswith("invoke")
        first = "input" if is_invoke else "inputs"
        given = node.args[0] if node.args else named.pop(first, None)
        outputs_only = named.pop("return_only_outputs", None)
        config = {
            key: named.pop(key) for key in (*CONFIG, "run_name") if key in named and not is_invoke
        }
        if given is None or named or len(node.args) > 1:
            raise Obstacle("unclear-call", "it is called with unusual arguments", *use.place)
        return Invocation(use, given, [], config, outputs_only, value)

    reserved = CONFIG if method.endswith("run") else CONFIG[:1]
    config = {key: named[key] for key in reserved if key in named}
    keywords = [keyword for keyword in node.keywords if keyword.arg not in config]
    inputs = read_inputs(facts, None, keywords)
    if inputs.keys.intersection(reserved):
        raise Obstacle("unclear-call", "callbacks may be among its **arguments", *use.place)
    if method.endswith("run") and len(node.args) + bool(keywords) != 1:
        raise Obstacle("failing-call", f"{method}() takes one value or keywords", *use.place)
    if "predict" in method and node.args:
        raise Obstacle("failing-call", f"{method}() takes its inputs as keywords", *use.place)
    return Invocation(use, node.args[0] if node.args else None, keywords, config, None, value)


@dataclass
class Inputs:
    keys: set[str]  # all that are known to be possible
    orders: list[list[str] | None]  # of each dict that it may be; None if that is not settled
    may_be_bare: bool = False
    may_be_anything: bool = False
    may_have_any_key: bool = False


def read_inputs(facts: Facts, given: ast.expr | None, keywords: list[ast.keyword]) -> Inputs:
    named = [keyword.arg for keyword in keywords if keyword.arg]
    sources = [given] if given else [word.value for word in keywords if word.arg is None]
    inputs = Inputs(set(named), [] if sources else [named])
    for source in sources:
        for value in facts.values(source):
            if isinstance(value, Box) and value.is_dict:
                keys = [key.value if isinstance(key, Constant) else None for key in value.keys]
                inputs.keys.update(key for key in keys if isinstance(key, str))
                inputs.may_have_any_key |= None in keys
                order = dict_keys(facts, value.literal)
                inputs.orders.append(order if given or len(keywords) == 1 else None)
            elif given and isinstance(value, (Box, Constant, Scalar)):
                inputs.may_be_bare = True
            else:
                inputs.may_be_anything = True
                inputs.may_have_any_key |= not given or value in LOADED
        inputs.may_be_anything |= not facts.values(source)
    return inputs
