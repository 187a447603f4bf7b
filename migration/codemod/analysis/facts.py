"""What the analysis found."""

from __future__ import annotations

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from .graph import Cell
from .project import Module, Project
from .scopes import Scope
from .values import NONE, Box, External, Foreign, Instance, Made, Place, Site, Value

# What a model may come from or inherit from, as anything else may.
NO_MODEL = re.compile(r"^(builtins|abc|typing|pydantic|unittest)\.|\.loads?$")
# How a chain got out of sight.
Exit = Literal["passed", "returned", "inspected", "patched", "unread"]
MethodCall = Literal["bare", "other", "unseen", "described"]


class Escape(NamedTuple):
    how: Exit
    module: Module | None = None
    node: ast.AST | None = None


class Annotation(NamedTuple):
    module: Module
    names: list[tuple[ast.expr, Cell]]  # each class that it names, with the node that does
    annotated: Cell
    is_field: bool  # in the body of a class, whose base may validate or read the value


class Facts:
    def __init__(self, project: Project) -> None:
        self.modules = project.modules
        self.cells: dict[ast.AST, Cell] = {}
        self.parents: dict[ast.AST, ast.AST] = {}
        self.scopes: dict[ast.AST, Scope] = {}  # of calls and annotations
        self.sites: dict[ast.AST, Site] = {}
        self.subclasses: dict[ast.ClassDef, tuple[Module, str]] = {}
        self.annotations: list[Annotation] = []
        # Each `chain.name`, `chain(...)` and `chain | ...`, with the cell that the chain is in.
        self.touches: dict[Place, Cell] = {}
        # For each `chain.run`, how it is called: "bare" is with one positional argument.
        # "described" is by LangChain, which may make a tool's schema from its signature.
        self.method_calls: dict[Place, set[MethodCall]] = defaultdict(set)
        # For each call of a factory: the cell of each parameter, and that of its argument.
        self.factory_calls: dict[ast.AST, dict[Cell, Cell]] = {}
        self._arguments: dict[Cell, Cell] = {}
        self.composed: dict[Site, Place] = {}  # used as a Runnable, inside LCEL
        self.holdings: dict[tuple[Site, Site], None] = {}  # container and part
        self.escapes: dict[Site, Escape] = {}
        self.changed: set[Value] = set()  # LangChain objects that may be edited once made
        self.given_to: dict[Value, set[str]] = defaultdict(set)  # keywords, by what they make
        self.given_as_models: list[Cell] = []
        self.patches: list[tuple[Place, str]] = []  # what tests replace, by its dotted name

    def tree(self, path: Path) -> ast.Module | None:
        """Return the tree whose nodes the other methods know, or None if the file is not Python."""
        return self.modules[path].tree

    def values(self, node: ast.AST) -> Collection[Value]:
        cell = self.cells.get(node)
        return self._arguments.get(cell, cell).values if cell else ()

    def within(self, factory_call: ast.AST) -> Facts:
        """Return the facts as they are during one call of a factory."""
        facts = copy.copy(self)
        facts._arguments = self.factory_calls[factory_call]
        return facts

    def objects(self, node: ast.AST) -> list[Value]:
        """Return an expression's values without None, which stands for "not set yet"."""
        return [value for value in self.values(node) if value != NONE]

    def foreign_models(self) -> set[str]:
        """Return the paths of the outside classes and objects that are used as language models."""
        values = [value for cell in self.given_as_models for value in cell]
        callees = [v.call.func for v in values if isinstance(v, Made) and v.call and v.method]
        values += [v for c in callees if isinstance(c, ast.Attribute) for v in self.values(c.value)]
        values += [base for v in values if isinstance(v, Instance) for base in v.of.ancestry]
        paths = {value.dotted for value in values if isinstance(value, (Foreign, External))}
        return {path for path in paths if not NO_MODEL.search(path)}


def contents(cell: Cell) -> Iterator[Value]:
    """Yield a cell's values, and those in its containers at any depth."""
    found = list(cell)
    seen = set(found)
    for value in found:
        yield value
        if isinstance(value, Box):
            found += [item for item in value.items if item not in seen]
            seen.update(value.items)
