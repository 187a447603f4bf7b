"""What the source says of a prompt."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from string import Formatter

from .. import catalog
from ..analysis import Facts
from ..analysis.values import Box, Constant, Made, Scalar, Site, Value
from .literals import argument, dict_keys, display, elements, flag, is_spread, text, texts


@dataclass(frozen=True)
class Prompt:
    variables: tuple[str, ...] | None = ()  # None if they are not known
    # Partials and optional placeholders: a legacy chain ignores these inputs, and LCEL does not.
    shadowed: frozenset[str] = frozenset()
    templates: tuple[str, ...] = ()
    selects_examples: bool = False  # by all of its inputs, needed or not
    has_parser: bool | None = False


class Prompts:
    """Each method returns None for a prompt of which nothing can be promised."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._known: dict[Value, Prompt | None] = {}

    def of_site(self, site: Site) -> Prompt | None:
        if site.factory == "from_string":
            return self._template(argument(site.call, "template", 1))
        try:
            return self.of_expression(site.options.get("prompt"))
        except RecursionError:  # hundreds of prompts, each made from the one before
            return None

    def of_expression(self, node: ast.expr | None) -> Prompt | None:
        return _either(map(self._value, self._facts.objects(node))) if node else None

    def _value(self, value: Value) -> Prompt | None:
        if value not in self._known:
            self._known[value] = None  # for `prompt = prompt.partial(...)` in a loop
            if isinstance(value, Made) and value.call and value not in self._facts.changed:
                self._known[value] = (
                    None if is_spread(value.call) else self._made(value, value.call)
                )
        return self._known[value]

    def _made(self, made: Made, call: ast.Call) -> Prompt | None:
        if made.method == "partial" and isinstance(call.func, ast.Attribute):
            names = [keyword.arg or "" for keyword in call.keywords]
            return _with_partials(self.of_expression(call.func.value), names)
        prompt = self._bare(catalog.class_name(made.dotted), made.dotted.rpartition(".")[2], call)
        if prompt is None or made.method:
            return None
        style = argument(call, "template_format")
        if style and text(self._facts, style) != "f-string":
            prompt = replace(prompt, variables=None, templates=())
        prompt = replace(prompt, has_parser=argument(call, "output_parser") is not None)
        if partials := argument(call, "partial_variables"):
            return _with_partials(prompt, dict_keys(self._facts, display(self._facts, partials)))
        return prompt

    def _bare(self, name: str, factory: str, call: ast.Call) -> Prompt | None:
        is_message = name.endswith("MessagePromptTemplate")
        if name.startswith("FewShot") and name == factory:
            parts = [part for key in ("prefix", "suffix") if (part := argument(call, key))]
            prompt = _all_of(map(self._template, parts))
            if prompt and argument(call, "example_selector"):
                variables = None if is_message else prompt.variables
                return replace(prompt, variables=variables, selects_examples=True)
            return prompt if name != "FewShotPromptWithTemplates" else None
        if name in ("PromptTemplate", "Prompt", "ChatPromptTemplate") or is_message:
            if factory == "from_template":
                return self._template(argument(call, "template", 0))
            if factory in ("from_file", "from_template_file"):
                return Prompt(None)
            if factory in ("from_messages", "ChatPromptTemplate"):
                return self._messages(argument(call, "messages", 0))
            if factory == name and is_message:
                return self.of_expression(argument(call, "prompt"))
            if factory == name:
                return self._template(argument(call, "template"))
        if name == "MessagesPlaceholder":
            key = text(self._facts, argument(call, "variable_name", 0))
            is_optional = flag(self._facts, argument(call, "optional"))
            if key is not None and is_optional is not None:
                return Prompt(shadowed=frozenset([key])) if is_optional else Prompt((key,))
        return Prompt() if name.endswith("Message") else None

    def _template(self, node: ast.expr | None) -> Prompt | None:
        if node is None:
            return None
        found = texts(self._facts, node)
        return _either(map(_parse, found)) if found else Prompt(None)

    def _messages(self, node: ast.expr | None) -> Prompt | None:
        items = elements(self._facts, node)
        return None if items is None else _all_of(map(self._message, items))

    def _message(self, node: ast.expr) -> Prompt | None:
        values = self._facts.objects(node)
        if values and all(isinstance(value, (Constant, Scalar)) for value in values):
            return self._template(node)
        if not any(isinstance(value, Box) for value in values):
            return self.of_expression(node)
        pair = elements(self._facts, node) or []
        role = text(self._facts, pair[0]) if len(pair) == 2 else None
        if role is None or any(isinstance(value, Box) for value in self._facts.values(pair[1])):
            return None
        prompt = self._template(pair[1])
        if prompt and role == "placeholder":
            return Prompt(shadowed=frozenset(prompt.variables)) if prompt.variables else None
        return prompt


def _parse(template: str) -> Prompt:
    try:
        names = [name for _, name, _, _ in Formatter().parse(template) if name is not None]
    except ValueError:
        return Prompt(None)
    return Prompt(tuple(dict.fromkeys(names)), templates=(template,))


def _with_partials(prompt: Prompt | None, names: Sequence[str] | None) -> Prompt | None:
    if prompt is None or names is None:
        return None
    variables = prompt.variables and tuple(key for key in prompt.variables if key not in names)
    return replace(prompt, variables=variables, shadowed=prompt.shadowed.union(names))


def _all_of(parts: Iterable[Prompt | None]) -> Prompt | None:
    whole = Prompt()
    for part in parts:
        if part is None:
            return None
        variables = None
        if whole.variables is not None and part.variables is not None:
            variables = tuple(dict.fromkeys(whole.variables + part.variables))
        whole = Prompt(
            variables,
            whole.shadowed | part.shadowed,
            whole.templates + part.templates,
            whole.selects_examples or part.selects_examples,
        )
    return whole


def _either(choices: Iterable[Prompt | None]) -> Prompt | None:
    found = list(choices)
    known = [prompt for prompt in found if prompt]
    if not found or (whole := _all_of(found)) is None:
        return None
    agree = all(set(prompt.variables or ()) == set(whole.variables or ()) for prompt in known)
    parsers = {prompt.has_parser for prompt in known}
    has_parser = parsers.pop() if len(parsers) == 1 else None
    return replace(whole, variables=whole.variables if agree else None, has_parser=has_parser)
