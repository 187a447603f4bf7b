"""Containers, and what becomes of values that are handed to code that cannot be seen."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from .. import catalog
from .facts import Escape, Facts
from .graph import Cell, Cells, Graph
from .values import (
    LOADED,
    SCALAR,
    UNKNOWN,
    Bound,
    Box,
    Chain,
    ChainMethod,
    Class,
    Constant,
    External,
    Foreign,
    Function,
    Imported,
    Instance,
    Made,
    Method,
    Partial,
    Scalar,
    Value,
)


class Heap:
    def __init__(self, facts: Facts, member: Callable[[Value, str], Cell]) -> None:
        self.graph = Graph(partial(self.lose, Escape("passed")))
        self._facts = facts
        self._member = member
        self._boxes: dict[object, Box] = {}
        self._lost: set[Value] = set()
        # An object that got out of sight may come back as any unknown value. Its members are lost
        # only if an unknown value is asked for a member of that name.
        self._exposed: dict[str, list[Value]] = defaultdict(list)
        self._asked: dict[str, Escape] = {}
        self.member_names: Callable[[Value, Callable[[str], None]], None]

    def box(self, identity: object, is_dict: bool = False) -> Box:
        if identity not in self._boxes:
            cell = self.graph.cell
            box = self._boxes[identity] = Box(is_dict, Cells(self.graph), cell(), cell(), cell())
            box.items.take(box.rest)
        return self._boxes[identity]

    def put(self, box: Box, key: Value, cell: Cell) -> None:
        if box.is_dict:
            box.keys.add(key)
        if isinstance(key, Constant):
            box.slots.feed(key.value, cell)
            box.items.take(cell)
        else:
            box.rest.take(cell)

    def get(self, box: Box, key: Value, result: Cell) -> None:
        if isinstance(key, Constant):
            result.take(box.slots[key.value])
            result.take(box.rest)
        else:
            result.take(box.items)

    def merge(self, box: Box, source: Value) -> None:
        """Do `box.update(source)`."""
        if isinstance(source, Box) and source.is_dict:
            source.keys.watch(lambda key: self.put(box, key, self.item(source, key)))
        elif isinstance(source, Box):
            self.put(box, UNKNOWN, self.each(source.items))
        elif not isinstance(source, Constant):
            self.put(box, UNKNOWN, self.graph.cell(UNKNOWN))

    def item(self, box: Box, key: Value) -> Cell:
        self.get(box, key, result := self.graph.cell())
        return result

    def row(self, cell: Cell) -> list[Cell] | None:
        """Return the items of a cell that is a tuple display and nothing else, in order."""
        box, *others = cell if cell.values else [UNKNOWN]
        if others or not isinstance(box, Box) or not isinstance(box.literal, ast.Tuple):
            return None
        return [self.item(box, Constant(index)) for index in range(len(box.literal.elts))]

    def each(self, iterable: Cell) -> Cell:
        """Return what a loop over `iterable` yields."""
        result = self.graph.cell()

        def step(value: Value) -> None:
            if isinstance(value, Box):
                result.take(value.keys if value.is_dict else value.items)
            elif isinstance(value, (Constant, Scalar)):
                result.add(SCALAR)
            elif isinstance(value, Instance) and value.of.is_row:
                for name in value.of.declared:
                    result.take(value.of.fields[name])
            elif isinstance(value, Instance) and "__iter__" in value.of.scope.bound:
                self._member(value, "__iter__").watch(iterate)
            else:
                result.add(value if value in LOADED else UNKNOWN)
                if isinstance(value, Chain):
                    self.lose(Escape("inspected"), value)

        def iterate(method: Value) -> None:
            if isinstance(method, Function) and method not in entered:
                entered.add(method)
                method.is_called = True
                method.returned.watch(step)
            else:
                result.add(UNKNOWN)

        entered: set[Function] = set()
        iterable.watch(step)
        return result

    def flattened(self, cell: Cell) -> Cell:
        """Return a cell's values with those in its containers, which may hold themselves."""
        result = self.graph.union(cell)
        result.watch(lambda value: result.take(value.items) if isinstance(value, Box) else None)
        return result

    def instances(self, classes: Cell) -> Cell:
        result = self.graph.cell()
        classes.watch(lambda of: result.add(Instance(of) if isinstance(of, Class) else UNKNOWN))
        return result

    def escape(self, cell: Cell, escape: Escape) -> None:
        cell.watch(partial(self.lose, escape))

    def lose(self, escape: Escape, value: Value) -> None:
        if isinstance(value, (Constant, Scalar, External, Made, Foreign)) or value in self._lost:
            return
        self._lost.add(value)
        if isinstance(value, Chain):
            self._facts.escapes.setdefault(value.site, escape)
        elif isinstance(value, ChainMethod):
            self._facts.method_calls[value.place].add("unseen")
        elif isinstance(value, Box):
            value.literal = None
            self.escape(value.items, escape)
            self.escape(value.keys, escape)
            self.put(value, UNKNOWN, self.graph.cell(UNKNOWN))
        elif isinstance(value, Method):
            self.lose(escape, value.owner)
        elif isinstance(value, Partial):
            for cell in value.callee, *value.arguments.cells():
                self.escape(cell, escape)
        elif isinstance(value, Bound):
            self.lose(escape, value.function)
        elif isinstance(value, Function):
            self.call_from_outside(value, escape)
        elif isinstance(value, (Instance, Class, Imported)):
            if isinstance(value, Class):
                self.lose(escape, Instance(value))
                self.escape(self._member(value, "__init__"), escape)
            self.member_names(value, partial(self._expose, value))

    def lose_members(self, escape: Escape, owner: Value) -> None:
        self.member_names(owner, lambda name: self.escape(self._member(owner, name), escape))

    def ask_unknown(self, name: str, escape: Escape) -> None:
        if name not in self._asked:
            self._asked[name] = escape
            for owner in self._exposed.pop(name, ()):
                self.escape(self._member(owner, name), escape)

    def _expose(self, owner: Value, name: str) -> None:
        if name in self._asked:
            self.escape(self._member(owner, name), self._asked[name])
        else:
            self._exposed[name].append(owner)

    def call_from_outside(self, function: Function, escape: Escape) -> None:
        function.is_called = True
        self.escape(function.returned, escape)
        parameters = list(function.parameters.items())
        for name, cell in parameters[function.role != "function" :]:
            if name in function.annotations:
                function.annotations[name].watch(lambda kind, cell=cell: cell.add(_one_of(kind)))  # type: ignore[misc]
            else:
                cell.add(UNKNOWN)
        for box in filter(None, [function.varargs, function.kwargs]):
            self.put(box, UNKNOWN, self.graph.cell(UNKNOWN))


def _one_of(kind: Value) -> Value:
    """Return what an annotation says of a value that comes from outside."""
    if isinstance(kind, External):
        if kind.dotted in ("builtins.str", "builtins.int", "builtins.float"):
            return SCALAR
        if catalog.is_model(kind.dotted) or catalog.is_retriever(kind.dotted):
            return Made(kind.dotted)
    return UNKNOWN
