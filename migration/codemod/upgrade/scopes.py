"""Which import a name in a file stands for."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .import_block import Import, Imported, imported
from .text import Node

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
Place = tuple[int, int]


class Binding(NamedTuple):
    statement: Import
    name: Imported

    @property
    def path(self) -> str:
        module, name, alias = self.name
        return f"{module}.{name}" if module else name if alias else self.name.bound


class Scopes:
    def __init__(self, tree: ast.Module) -> None:
        self.nodes = list(ast.walk(tree))
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        statements = [n for n in self.nodes if isinstance(n, (ast.Import, ast.ImportFrom))]
        statements.sort(key=lambda statement: statement.lineno)
        self.imports = [Binding(node, name) for node in statements for name in imported(node)]
        self.reads: dict[str, list[ast.Name]] = {}
        self._binders: dict[str, list[tuple[ast.AST, Binding | None]]] = {}
        for binding in self.imports:
            self._binders.setdefault(binding.name.bound, []).append((binding.statement, binding))
        imported_names = list(self._binders)
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self.reads.setdefault(node.id, []).append(node)
            elif name := _bound_name(node):
                self._binders.setdefault(name, []).append((node, None))
        self._histories = {name: self._history(name) for name in imported_names}

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def binding(self, name: str, node: Node) -> Binding | None:
        """Return the import that `name` stands for at `node`, if it stands for one."""
        histories = self._histories.get(name, {})
        for depth, scope in enumerate(self._scopes(node) if histories else ()):
            if scope in histories and not (depth and isinstance(scope, ast.ClassDef)):
                places, bindings = histories[scope]
                earlier = bisect_left(places, (node.lineno, node.col_offset + 1))
                if earlier or not isinstance(scope, ast.ClassDef):
                    return bindings[earlier - 1]  # with none earlier, the last one
        return None

    def is_bound(self, name: str) -> bool:
        return name in self._binders

    def meanings(self, name: str) -> set[str | None]:
        """Return the path of each import of `name` in any scope, and None for other bindings."""
        return {found and found.path for _, found in self._binders.get(name, ())}

    def constant(self, node: ast.expr) -> ast.expr:
        """Return what a name is assigned, if the file binds it once, or else `node` itself."""
        binders = self._binders.get(getattr(node, "id", ""), [])
        statement = self.parents[binders[0][0]] if len(binders) == 1 else None
        return statement.value if isinstance(statement, ast.Assign) else node

    def path(self, node: ast.AST) -> str | None:
        """Return the dotted path of an imported name, or of an attribute of one."""
        attributes = []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        binding = self.binding(node.id, node) if isinstance(node, ast.Name) else None
        return ".".join([binding.path, *reversed(attributes)]) if binding else None

    def uses(self, binding: Binding) -> list[ast.Name]:
        return self._uses.get(binding, [])

    @cached_property
    def _uses(self) -> dict[Binding | None, list[ast.Name]]:
        uses: dict[Binding | None, list[ast.Name]] = {}
        for name in self._histories:
            for node in self.reads.get(name, ()):
                uses.setdefault(self.binding(name, node), []).append(node)
        return uses

    def _history(self, name: str) -> dict[ast.AST, tuple[list[Place], list[Binding | None]]]:
        """Return, by scope, the places from which `name` means something new, and what."""
        history: dict[ast.AST, tuple[list[Place], list[Binding | None]]] = {}
        for node, binding in sorted(self._binders[name], key=lambda b: self._takes_effect(b[0])):
            is_parameter = isinstance(node, ast.arg)
            scope = self.parents[self.parents[node]] if is_parameter else next(self._scopes(node))
            places, bindings = history.setdefault(scope, ([], []))
            # `except ImportError: name = None` stands in for the import and does not end it.
            is_fallback = isinstance(self.parents.get(self.parents[node]), ast.ExceptHandler)
            if binding or not (is_fallback and bindings):
                places.append(self._takes_effect(node))
                bindings.append(binding)
        return history

    def _takes_effect(self, binder: ast.AST) -> Place:
        statement = self.parents[binder]
        if isinstance(binder, ast.ClassDef):  # `class OpenAI(OpenAI)` extends the import
            return binder.body[0].lineno, binder.body[0].col_offset
        if isinstance(statement, (ast.Assign, ast.AnnAssign)):
            return statement.end_lineno or 0, statement.end_col_offset or 0
        return getattr(binder, "lineno", 0), getattr(binder, "col_offset", 0)

    def _scopes(self, node: ast.AST) -> Iterator[ast.AST]:
        for parent in self.ancestors(node):
            if isinstance(parent, (*FUNCTIONS, ast.ClassDef)):
                # Decorators, defaults and bases are evaluated outside.
                if isinstance(node, ast.stmt) or node is parent.body:
                    yield parent
            elif isinstance(parent, (*COMPREHENSIONS, ast.Module)):
                yield parent
            node = parent


def _bound_name(node: ast.AST) -> str | None:
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)):
        return node.name
    return (
        node.id if isinstance(node, ast.Name) else node.arg if isinstance(node, ast.arg) else None
    )
