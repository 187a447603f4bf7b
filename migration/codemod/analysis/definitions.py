"""Turns functions, classes and their annotations into values."""

from __future__ import annotations

import ast
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

from .. import catalog
from ..syntax import last_name
from .calls import Calls
from .expressions import Expressions
from .facts import Annotation, Escape, Facts
from .graph import Cell, Cells, Fixed
from .members import Members
from .project import Module
from .scopes import Scope
from .values import UNKNOWN, Arguments, Bound, Class, External, Function, Instance, Place, Value

PROPERTIES = {"property", "cached_property"}
# Decorators that leave a function's arguments and result as they are.
TRANSPARENT = {
    *PROPERTIES,
    *("staticmethod", "classmethod", "abstractmethod", "override", "overload", "wraps", "final"),
    *("cache", "lru_cache", "cache_resource", "experimental_singleton", "retry"),
    *("contextmanager", "asynccontextmanager"),
}
FACTORY = re.compile(r"from_|(create|build|make|load)(_|$)")
RECORDS = {"dataclass", "define"}


class Definitions(Expressions, ABC):
    def __init__(self, module: Module, facts: Facts, members: Members, calls: Calls) -> None:
        super().__init__(module, facts, members, calls)
        self.defined: list[Function | Class] = []

    @abstractmethod
    def run(self, statements: Sequence[ast.stmt]) -> None: ...

    def _FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        decorators = set(map(last_name, node.decorator_list))
        for decorator in node.decorator_list:
            self.evaluate(decorator)
        role = "function"
        if self.scope.kind == "class" and "staticmethod" not in decorators:
            role = "property" if decorators & PROPERTIES else "method"
            if "classmethod" in decorators or node.name == "__new__":
                role = "classmethod"
        function = self._define(node, role)
        if node.returns:
            self.annotate(node.returns, function.returned)
        cell = self.graph.cell(function)
        for decorator in reversed(node.decorator_list):
            if last_name(decorator) not in TRANSPARENT:
                cell = self._decorated(function, cell, decorator)
        self.bind(node.name, cell)

    _AsyncFunctionDef = _FunctionDef

    def _decorated(self, function: Function, inner: Cell, decorator: ast.expr) -> Cell:
        result, is_method = self.graph.cell(), self.scope.kind == "class"

        def decorate(value: Value) -> None:
            own = value.function if isinstance(value, Bound) else value
            if isinstance(own, Function) and _only_forwards(own.node):
                result.take(inner)
            elif isinstance(own, Function) and not is_method:
                callee, place = self.facts.cells[decorator], Place(self.module, decorator)
                result.take(self.calls.call(callee, Arguments([inner], [], {}, []), place))
            else:
                result.take(inner)
                self.heap.escape(inner, Escape("returned", self.module, function.node))

        named = decorator.func if isinstance(decorator, ast.Call) else decorator
        self.facts.cells.get(named, self.graph.cell(UNKNOWN)).watch(decorate)
        return result

    def _Lambda(self, node: ast.Lambda) -> Cell:
        return self.graph.cell(self._define(node, "function"))

    def _define(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, role: str
    ) -> Function:
        function = Function(node, self.module, {}, self.graph.cell(), role)
        self.defined.append(function)
        scope = Scope(self.graph, "function", self.scope)
        self._declare_parameters(function, scope)
        outer = self.scope, self.function
        self.scope, self.function = scope, function
        if isinstance(node, ast.Lambda):
            function.returned.take(self.evaluate(node.body))
        else:
            self.run(node.body)
        self.scope, self.function = outer
        return function

    def _declare_parameters(self, function: Function, scope: Scope) -> None:
        signature = function.node.args
        ordered = [*signature.posonlyargs, *signature.args]
        for parameter in [*ordered, *signature.kwonlyargs]:
            cell = function.parameters[parameter.arg] = self.graph.cell()
            scope.bind(parameter.arg, cell)
            if parameter.annotation:
                function.annotations[parameter.arg] = self.annotate(parameter.annotation, cell)
        defaults = zip(reversed(ordered), reversed(signature.defaults))
        for parameter, default in [*defaults, *zip(signature.kwonlyargs, signature.kw_defaults)]:
            if default:
                function.defaults[parameter.arg] = self.evaluate(default)
                function.parameters[parameter.arg].take(function.defaults[parameter.arg])
        if signature.vararg:
            function.varargs = self.heap.box(signature.vararg)
            scope.bind(signature.vararg.arg, self.graph.cell(function.varargs))
        if signature.kwarg:
            function.kwargs = self.heap.box(signature.kwarg, is_dict=True)
            scope.bind(signature.kwarg.arg, self.graph.cell(function.kwargs))
        if function.role != "function" and ordered and self.enclosing_class:
            receiver = function.parameters[ordered[0].arg]
            self.enclosing_class.family.watch(partial(_receive, function.role, receiver))

    def _ClassDef(self, node: ast.ClassDef) -> None:
        graph = self.graph
        named = list(map(self.evaluate, node.bases))
        bases = graph.union(*named)
        scope = Scope(graph, "class", self.scope)
        defined = Class(node, scope, bases, graph.cell(), graph.cell(), Cells(graph))
        defined.is_row = "NamedTuple" in map(last_name, node.bases)
        marks = map(last_name, node.decorator_list)
        defined.is_record = defined.is_row or not RECORDS.isdisjoint(marks)
        if len(named) == 1 and _is_llm_chain(named[0]) and _has_only_factories(node):
            defined.swappable_base = Place(self.module, node.bases[0])
            self.facts.scopes[node.bases[0]] = self.scope
        defined.ancestry.add(defined)
        self.defined.append(defined)

        def inherit(base: Value) -> None:
            defined.ancestry.take(base.ancestry if isinstance(base, Class) else graph.cell(base))

        def descend(ancestor: Value) -> None:
            if isinstance(ancestor, Class):
                ancestor.family.add(defined)
                for name in ancestor.declared:
                    ancestor.fields[name].take(defined.fields[name])
            elif isinstance(ancestor, External) and (base := catalog.legacy_name(ancestor.dotted)):
                self.facts.subclasses[node] = self.module, base[0]

        bases.watch(inherit)
        defined.ancestry.watch(descend)
        outer = self.scope, self.enclosing_class
        self.scope, self.enclosing_class = scope, defined
        self.run(node.body)
        self.scope, self.enclosing_class = outer
        if node.decorator_list and not defined.is_record:
            self.heap.lose(Escape("passed", self.module, node), defined)
        self.bind(node.name, graph.cell(defined))

    def annotate(self, node: ast.expr, annotated: Cell, is_field: bool = False) -> Cell:
        """Note the classes that an annotation names, and return the annotation's own value."""
        cell = self.evaluate(node)
        names: list[tuple[ast.expr, Cell]] = []
        for part in ast.walk(node) if not isinstance(node, ast.Name) else [node]:
            if isinstance(part, (ast.Name, ast.Attribute)) and part in self.facts.cells:
                names.append((part, self.facts.cells[part]))
            elif isinstance(part, ast.Constant) and isinstance(part.value, str):
                quoted = re.findall(r"(?<![\w.])[A-Z]\w*", part.value)
                names += [(part, self.evaluate(ast.Name(name, ast.Load()))) for name in quoted]
        for part, _ in names:
            self.facts.scopes[part] = self.scope
        self.facts.annotations.append(Annotation(self.module, names, annotated, is_field))
        return cell


def _is_llm_chain(base: Cell) -> bool:
    value = next(iter(base)) if isinstance(base, Fixed) else None
    dotted = value.dotted if isinstance(value, External) else ""
    return catalog.is_langchain(dotted) and dotted.endswith(".LLMChain")


def _has_only_factories(node: ast.ClassDef) -> bool:
    def is_harmless(member: ast.stmt) -> bool:
        if not isinstance(member, ast.FunctionDef):
            return isinstance(member, (ast.Pass, ast.Expr))
        marks = list(map(last_name, member.decorator_list))
        return marks in (["classmethod"], ["staticmethod"]) and bool(FACTORY.match(member.name))

    return not node.decorator_list and not node.keywords and all(map(is_harmless, node.body))


def _only_forwards(decorator: ast.AST) -> bool:
    """Whether a decorator's wrapper hands on `*args, **kwargs`, and does nothing else with them."""
    nodes = list(ast.walk(decorator))
    forwarded = [
        {node.args[-1].value, node.keywords[-1].value}
        for node in nodes
        if isinstance(node, ast.Call) and node.args and node.keywords
        if isinstance(node.args[-1], ast.Starred) and node.keywords[-1].arg is None
    ]
    handed_on = {name for pair in forwarded for name in pair}
    names = set(map(last_name, handed_on))
    reads = {node for node in nodes if isinstance(node, ast.Name) and node.id in names}
    return bool(forwarded) and reads == handed_on


def _receive(role: str, receiver: Cell, kind: Value) -> None:
    if isinstance(kind, Class):
        receiver.add(kind if role == "classmethod" else Instance(kind))
