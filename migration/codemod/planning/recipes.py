"""Whether a chain, as it is built, can be written in plain LCEL."""

from __future__ import annotations

import ast
import keyword
import re
from dataclasses import dataclass, field
from typing import Literal

from .. import catalog
from ..analysis import Facts
from ..analysis.values import Chain, Class, External, Function, Instance, Made, Site, Value
from .literals import argument, dict_keys, flag, is_spread
from .reasons import Obstacle
from .shapes import Shapes

OPTIONS = {
    "LLMChain": {"llm", "prompt", "output_key", "output_parser", "llm_kwargs", "template"},
    "SimpleSequentialChain": {"chains", "strip_outputs", "input_key", "output_key"},
    "SequentialChain": {"chains", "input_variables", "output_variables", "return_all"},
}
WRITTEN_OUT = {"llm", "prompt", "template", "output_parser", "llm_kwargs", "chains"}
PIPE_ORDER = ("prompt", "template", "llm", "llm_kwargs", "output_parser")
THREAD_BOUND = re.compile(r"streamlit|sqlite3|threading\.local")


@dataclass(eq=False)
class Recipe:
    site: Site
    kind: Literal["model", "simple", "keyed"]
    inputs: list[str] | None
    outputs: list[str]
    refused: set[str] = field(default_factory=set)  # inputs that LCEL would treat differently
    refuses_extras: bool = False
    gives_text: bool = True
    needs_callers_thread: bool = False  # `assign` runs its steps in another
    steps: list[list[Recipe]] = field(default_factory=list)
    produced: list[str] = field(default_factory=list)  # by all the steps, in order


class Recipes:
    def __init__(self, facts: Facts, shapes: Shapes) -> None:
        self._facts = facts
        self._shapes = shapes
        self._known: dict[Site, Recipe | None] = {}

    def of(self, site: Site) -> Recipe:
        """Return a chain's recipe, or raise Obstacle."""
        if site not in self._known:
            self._check_options(site)
            self._known[site] = None
            try:
                recipe = self._model(site) if site.name == "LLMChain" else self._sequence(site)
            finally:
                del self._known[site]
            self._known[site] = recipe
        if (known := self._known[site]) is None:
            raise Obstacle("steps", "it may be one of its own steps")
        return known

    def _check_options(self, site: Site) -> None:
        if site.is_wrapper:
            raise Obstacle("contract", "it is a chainkeep wrapper")
        if site.own_class:
            raise Obstacle("own-class", "its class adds only factories to LLMChain")
        options = {
            name: node
            for name, node in site.options.items()
            if not (isinstance(node, ast.Constant) and node.value is None)
        }
        if "memory" in options or site.name == "ConversationChain":
            raise Obstacle("memory", "it has a memory")
        if site.name not in OPTIONS:
            raise Obstacle("no-recipe", "plain LCEL has nothing like it")
        if is_spread(site.call) or len(site.call.args) > (2 if site.factory else 0):
            raise Obstacle("option", "its arguments cannot be read")
        for name, node in options.items():
            is_dropped = name not in WRITTEN_OUT
            has_effect = is_dropped and any(isinstance(n, ast.Call) for n in ast.walk(node))
            if name not in {*OPTIONS[site.name], "verbose"} or has_effect:
                code = "callbacks" if "callback" in str(name) else "option"
                raise Obstacle(code, f"it is given {name}=")
        if "template" in options and not site.factory:
            raise Obstacle("option", "it is given template=")

    def _model(self, site: Site) -> Recipe:
        facts = self._facts
        prompt = self._shapes.prompts.of_site(site)
        if prompt is None:
            raise Obstacle("prompt", "its prompt may have partial variables")
        if not all(name.isidentifier() and name != "stop" for name in prompt.variables or ()):
            raise Obstacle("prompt", "its prompt has an unusual variable")
        llm = argument(site.call, "llm", 0)
        models = facts.objects(llm) if llm else []
        if not models or any(isinstance(model, Class) for model in models):
            raise Obstacle("model", "its model cannot be followed")
        if sum(_has_effect(facts, word.value) for word in site.call.keywords) > 1:
            written = [word.arg for word in site.call.keywords if word.arg in PIPE_ORDER]
            if written != [name for name in PIPE_ORDER if name in written]:
                raise Obstacle("option", "a pipe would evaluate its arguments in another order")
        model_options = {name for model in models for name in self._model_options(model)}
        if extra := site.options.get("llm_kwargs"):
            keys = dict_keys(facts, extra)
            if keys is None or not all(map(is_keyword_name, keys)) or "stop" in keys:
                raise Obstacle("option", "its llm_kwargs cannot be written as .bind()")
            model_options.update(keys)
        if "bound stop" in model_options:
            raise Obstacle("model", "it erases a stop sequence that is bound to its model")
        parser = site.options.get("output_parser")
        parsers = facts.objects(parser) if parser else []
        if parser and not (parsers and all(map(_reads_text_only, parsers))):
            raise Obstacle("parser", "its parser may read more than the reply's text")
        is_own_code = any(isinstance(value, Instance) for value in [*models, *parsers])
        key = self._shapes.output_key(site)
        if key is None:
            raise Obstacle("option", "its output_key varies")
        return Recipe(
            site,
            "model",
            None if prompt.variables is None else list(prompt.variables),
            [key],
            {"stop", *prompt.shadowed},
            prompt.selects_examples,
            gives_text=parser is None,
            needs_callers_thread=bool(
                model_options & {"callbacks", "callback_manager"}
                or (
                    (is_own_code or prompt.shadowed) and THREAD_BOUND.search(site.place.module.text)
                )
            ),
        )

    def _model_options(self, model: Value) -> set[str]:
        options: set[str] = set()
        if model in self._facts.changed:
            options.add("callbacks")
        if isinstance(model, Made) and model.call:
            options.update(word.arg or "stop" for word in model.call.keywords)
            if model.method == "bind" and "stop" in options:
                options.add("bound stop")
        return options | self._facts.given_to.get(model, set())

    def _sequence(self, site: Site) -> Recipe:
        shape = self._shapes.of(site)
        listed = site.options.get("chains")
        if not isinstance(listed, (ast.List, ast.Tuple)):
            raise Obstacle("steps", "its steps are not listed in place")
        steps = [[self._step(value) for value in self._facts.objects(e)] for e in listed.elts]
        if shape is None or flag(self._facts, site.options.get("strip_outputs")) is None:
            raise Obstacle("steps", "its keys, or those of a step, cannot be read")
        if self._shapes.faults(site):
            raise Obstacle("steps", "it is wired wrongly")
        members = [recipe for step in steps for recipe in step]
        recipe = Recipe(site, "keyed", list(shape.inputs), list(shape.outputs), steps=steps)
        recipe.needs_callers_thread = any(member.needs_callers_thread for member in members)
        if site.name == "SimpleSequentialChain":
            passed_on = [member for step in steps[:-1] for member in step]
            if any(m.kind == "keyed" for m in members) or not all(m.gives_text for m in passed_on):
                raise Obstacle("steps", "a step may give something other than text")
            recipe.kind, recipe.gives_text = "simple", all(m.gives_text for m in steps[-1])
            return recipe
        recipe.refused = {key for member in members for key in member.refused}
        for _, part in shape.parts:
            recipe.produced += part.outputs
        if any(member.kind == "keyed" and member.produced != member.outputs for member in members):
            raise Obstacle("steps", "an inner sequence hides some of its keys")
        if any(member.refuses_extras for member in members):
            raise Obstacle("prompt", "a step would choose its examples by other keys")
        if clash := recipe.refused.intersection([*shape.inputs, *recipe.produced]):
            raise Obstacle("inputs", f"LCEL would treat the key {min(clash)!r} differently")
        return recipe

    def _step(self, value: Value) -> Recipe:
        if not isinstance(value, Chain) or value.is_part or value.site.name not in catalog.KINDS:
            raise Obstacle("steps", "a step is not a chain that LCEL can replace")
        try:
            return self.of(value.site)
        except Obstacle:
            raise Obstacle("neighbour", "a step is not plain LCEL", *value.site.place) from None


def is_keyword_name(name: str) -> bool:
    return name.isidentifier() and name.isascii() and not keyword.iskeyword(name) and name != "cls"


def _has_effect(facts: Facts, node: ast.expr) -> bool:
    """Whether an expression calls a function of the project that prints, logs or the like."""
    calls = (part for part in ast.walk(node) if isinstance(part, ast.Call))
    callees = (getattr(v, "function", v) for call in calls for v in facts.values(call.func))
    return any(
        isinstance(part, ast.Expr) and isinstance(part.value, ast.Call)
        for callee in callees
        if isinstance(callee, Function)
        for part in ast.walk(callee.node)
    )


def _reads_text_only(parser: Value) -> bool:
    """Whether a parser is a Runnable that is satisfied with the first generation's text."""
    if isinstance(parser, Made):
        return (
            "output_parser" in parser.dotted
            and "openai" not in parser.dotted.lower()
            and not re.search("Function|Tools", parser.dotted)
        )
    return isinstance(parser, Instance) and all(
        "parse_result" not in base.scope.bound
        if isinstance(base, Class)
        else isinstance(base, External) and catalog.is_langchain(base.dotted)
        for base in parser.of.ancestry
    )
