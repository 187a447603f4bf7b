"""Turns expressions into cells."""

from __future__ import annotations

import ast
import re
from functools import partial
from typing import Union

from ..syntax import last_name
from .calls import Calls
from .facts import Escape, Facts
from .graph import Cell
from .members import Members, is_plain_base
from .patches import Patches
from .project import Module
from .scopes import Scope
from .values import (
    NONE,
    UNKNOWN,
    Arguments,
    Box,
    Chain,
    Class,
    Constant,
    External,
    Function,
    Instance,
    Made,
    Place,
    Scalar,
    Super,
    Value,
)

Comprehension = Union[ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp]
SHARED_NAMES = re.compile(r"(?:global|nonlocal)[ \t]+([\w, \t]+)")
CATCHERS = {"suppress", "raises", "assertRaises", "assertRaisesRegex"}
HANDLERS = {kind: f"_{kind.__name__}" for kind in ast.expr.__subclasses__()}


class Expressions:
    def __init__(self, module: Module, facts: Facts, members: Members, calls: Calls) -> None:
        self.module = module
        self.facts = facts
        self.members = members
        self.calls = calls
        self.patches = Patches(facts, members)
        self.heap = members.heap
        self.graph = members.heap.graph
        self.scope = Scope(self.graph, "module")
        self.function: Function | None = None
        self.enclosing_class: Class | None = None
        self.parent: ast.AST = module.tree or ast.Pass()
        # Names are tied to their scopes at the end, when every assignment has been seen.
        self.free_reads: dict[tuple[Scope, str], Cell] = {}
        self.outer_writes: list[tuple[Scope, str, Cell]] = []
        self._shared = set(re.findall(r"\w+", " ".join(SHARED_NAMES.findall(module.text))))

    def evaluate(self, node: ast.expr) -> Cell:
        parent = self.facts.parents[node] = self.parent
        self.parent = node
        cell: Cell = getattr(self, HANDLERS[type(node)], self._other)(node)
        self.facts.cells[node] = cell
        self.parent = parent
        return cell

    def bind(self, name: str, cell: Cell, scope: Scope | None = None) -> None:
        scope = scope or self.scope
        if name in scope.outer_names:
            self.outer_writes.append((scope, name, cell))
        else:
            scope.bind(name, cell)

    def assign(self, target: ast.expr, cell: Cell) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, cell)
        elif isinstance(target, ast.Attribute):
            if self.enclosing_class and last_name(target.value) in ("self", "cls"):
                self.enclosing_class.stored.add(target.attr)
            owner = self.evaluate(target.value)
            self.members.store(owner, target.attr, cell, Place(self.module, target))
        elif isinstance(target, ast.Subscript):
            owner, keys = self.evaluate(target.value), self.evaluate(target.slice)
            items = self.heap.each(cell) if isinstance(target.slice, ast.Slice) else cell
            owner.watch(partial(self._store_item, target, keys, items))
        elif isinstance(target, (ast.Tuple, ast.List)):
            is_ordered = not any(isinstance(element, ast.Starred) for element in target.elts)
            for index, element in enumerate(target.elts):
                part = self.graph.cell()
                cell.watch(partial(self._unpack, Constant(index) if is_ordered else UNKNOWN, part))
                self.assign(element, part)
        elif isinstance(target, ast.Starred):
            (rest := self.heap.box(target)).rest.take(cell)
            self.assign(target.value, self.graph.cell(rest))

    def _store_item(self, target: ast.expr, keys: Cell, cell: Cell, owner: Value) -> None:
        if isinstance(owner, Box):
            owner.literal = None
            keys.watch(lambda key: self.heap.put(owner, key, cell))
        elif isinstance(owner, Instance):
            self.call_method(owner, "__setitem__", [keys, cell], target)
        else:
            self.heap.escape(cell, Escape("passed", self.module, target))

    def call_method(self, owner: Instance, name: str, given: list[Cell], node: ast.expr) -> Cell:
        place = Place(self.module, node)
        callee = self.members.load(self.graph.cell(owner), name, place)
        return self.calls.call(callee, Arguments(given, [], {}, []), place)

    def _unpack(self, index: Value, part: Cell, whole: Value) -> None:
        if isinstance(whole, Box) and not whole.is_dict:
            self.heap.get(whole, index, part)
        elif whole != NONE:
            part.take(self.heap.each(self.graph.cell(whole)))

    def _other(self, node: ast.expr) -> Cell:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.evaluate(child)
        is_scalar = isinstance(node, (ast.Compare, ast.UnaryOp))
        return self.graph.cell(Scalar(node) if is_scalar else UNKNOWN)

    def _JoinedStr(self, node: ast.JoinedStr) -> Cell:
        for part in node.values:
            self.evaluate(part)
        return self.graph.cell(Scalar(node))

    def _Interpolation(self, node: ast.Interpolation) -> Cell:
        """Unlike an f-string, a t-string hands its reader the object itself."""
        cell = self._other(node)
        self.heap.escape(self.facts.cells[node.value], Escape("passed", self.module, node))
        return cell

    def _Constant(self, node: ast.Constant) -> Cell:
        return self.graph.cell(Constant(node.value))

    def _Name(self, node: ast.Name) -> Cell:
        name, scope = node.id, self.scope
        while scope.kind == "comprehension" and name not in scope.bound and scope.parent:
            scope = scope.parent
        local = scope.read(name)
        if local is None or name not in scope.bound:
            if (scope, name) not in self.free_reads:
                self.free_reads[scope, name] = self.graph.cell()
            free = self.free_reads[scope, name]
            return self.graph.union(local, free) if local else free
        if name in self._shared:
            return self.graph.union(local, scope.assigned_elsewhere[name])
        return local

    def _Attribute(self, node: ast.Attribute) -> Cell:
        return self.members.load(self.evaluate(node.value), node.attr, Place(self.module, node))

    def _Subscript(self, node: ast.Subscript) -> Cell:
        owners, keys = self.evaluate(node.value), self.evaluate(node.slice)
        result = self.graph.cell()

        def index(owner: Value) -> None:
            if isinstance(owner, Box) and isinstance(node.slice, ast.Slice):
                result.add(part := self.heap.box(node))
                part.rest.take(owner.items)
            elif isinstance(owner, Box):
                keys.watch(lambda key: self.heap.get(owner, key, result))
            elif isinstance(owner, Instance) and owner.of.is_row:
                result.take(self.heap.each(self.graph.cell(owner)))
            elif isinstance(owner, Instance):
                result.take(self.call_method(owner, "__getitem__", [keys], node))
            elif isinstance(owner, Class) or is_plain_base(owner):
                result.add(owner)  # a generic class
            elif owner != NONE:
                result.add(Scalar(node) if isinstance(owner, (Constant, Scalar)) else UNKNOWN)

        owners.watch(index)
        return result

    def _Call(self, node: ast.Call) -> Cell:
        self.facts.scopes[node] = self.scope
        if isinstance(node.func, ast.Name) and node.func.id == "super" and self.enclosing_class:
            return self.graph.cell(Super(self.enclosing_class))
        callee = self.evaluate(node.func)
        arguments = Arguments([], [], {}, [])
        for argument in node.args:
            is_placed = not (arguments.starred or isinstance(argument, ast.Starred))
            (arguments.positional if is_placed else arguments.starred).append(
                self.evaluate(argument)
            )
        for keyword in node.keywords:
            if keyword.arg is None:
                arguments.spread.append(self.evaluate(keyword.value))
            else:
                arguments.keywords[keyword.arg] = self.evaluate(keyword.value)
        place = Place(self.module, node)
        name = last_name(node)
        if name == "__new__" and arguments.positional:
            return self.heap.instances(arguments.positional[0])
        if name in ("patch", "object", "setattr"):
            self.patches.note(node, place)
        elif name in CATCHERS:
            self.module.caught.update(last_name(part) for a in node.args for part in ast.walk(a))
        return self.calls.call(callee, arguments, place)

    def _Starred(self, node: ast.Starred) -> Cell:
        return self.heap.each(self.evaluate(node.value))

    def _List(self, node: ast.List | ast.Tuple | ast.Set) -> Cell:
        box = self.heap.box(node)
        is_ordered = not isinstance(node, ast.Set)
        for index, element in enumerate(node.elts):
            is_ordered = is_ordered and not isinstance(element, ast.Starred)
            self.heap.put(box, Constant(index) if is_ordered else UNKNOWN, self.evaluate(element))
        box.literal = node if is_ordered else None
        return self.graph.cell(box)

    _Tuple = _Set = _List

    def _Dict(self, node: ast.Dict) -> Cell:
        box = self.heap.box(node, is_dict=True)
        box.literal = node
        for key, value in zip(node.keys, node.values):
            if key is None:
                self.evaluate(value).watch(partial(self.heap.merge, box))
            else:
                self.evaluate(key).watch(partial(self.heap.put, box, cell=self.evaluate(value)))
        return self.graph.cell(box)

    def _ListComp(self, node: Comprehension) -> Cell:
        box = self.heap.box(node, is_dict=isinstance(node, ast.DictComp))
        outer, self.scope = self.scope, Scope(self.graph, "comprehension", self.scope)
        for generator in node.generators:
            self.assign(generator.target, self.heap.each(self.evaluate(generator.iter)))
            for condition in generator.ifs:
                self.evaluate(condition)
        if not isinstance(node, ast.DictComp):
            box.rest.take(self.evaluate(node.elt))
        elif node.value is None:  # {**part for part in parts}
            self.evaluate(node.key).watch(partial(self.heap.merge, box))
        else:
            values = self.evaluate(node.value)
            self.evaluate(node.key).watch(partial(self.heap.put, box, cell=values))
        self.scope = outer
        return self.graph.cell(box)

    _SetComp = _GeneratorExp = _DictComp = _ListComp

    def _BinOp(self, node: ast.BinOp) -> Cell:
        return self.combine(node, self.evaluate(node.left), node.op, self.evaluate(node.right))

    def combine(self, node: ast.expr, left: Cell, operator: ast.operator, right: Cell) -> Cell:
        result = self.graph.cell()

        def on_left(value: Value) -> None:
            if isinstance(value, Box):
                result.add(box := self.heap.box((node, "sum"), value.is_dict))
                if value.is_dict:
                    self.heap.merge(box, value)
                    right.watch(partial(self.heap.merge, box))
                else:
                    box.rest.take(value.items)
                    box.rest.take(self.heap.each(right))
            elif isinstance(value, (Constant, Scalar)):
                result.add(Scalar(node))
            else:
                result.add(UNKNOWN)
                if isinstance(operator, ast.BitOr) and _is_prompt(value):
                    self.facts.given_as_models.append(right)
                if not isinstance(operator, ast.BitOr) and not isinstance(value, (External, Chain)):
                    self.heap.escape(right, Escape("passed", self.module, node))

        left.watch(on_left)
        if isinstance(operator, ast.BitOr):
            result.add(UNKNOWN)
            for cell in left, right:
                self.calls.compose(cell, Place(self.module, node))
        return result

    def _BoolOp(self, node: ast.BoolOp) -> Cell:
        return self.graph.union(*map(self.evaluate, node.values))

    def _IfExp(self, node: ast.IfExp) -> Cell:
        self.evaluate(node.test)
        return self.graph.union(self.evaluate(node.body), self.evaluate(node.orelse))

    def _Await(self, node: ast.Await) -> Cell:
        return self.evaluate(node.value)

    def _NamedExpr(self, node: ast.NamedExpr) -> Cell:
        scope, cell = self.scope, self.evaluate(node.value)
        while scope.kind == "comprehension" and scope.parent:
            scope = scope.parent
        # It may be in a part of the expression that does not run.
        earlier = scope.read(node.target.id)
        self.bind(node.target.id, self.graph.union(cell, earlier) if earlier else cell, scope)
        return cell

    def _Yield(self, node: ast.Yield | ast.YieldFrom) -> Cell:
        if self.function and node.value:
            cell = self.evaluate(node.value)
            self.function.returned.add(box := self.heap.box(self.function))
            box.rest.take(cell if isinstance(node, ast.Yield) else self.heap.each(cell))
        return self.graph.cell(UNKNOWN)

    _YieldFrom = _Yield


def _is_prompt(value: Value) -> bool:
    return isinstance(value, Made) and "PromptTemplate" in value.dotted
