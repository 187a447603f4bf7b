"""Which import a name in a file stands for."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from .import_block import Import, Imported, imported
from .text import Node

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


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
        self.imports = sorted(
            (
                Binding(node, name)
                for node in self.nodes
                if isinstance(node, (ast.Import, ast.ImportFrom))
                for name in imported(node)
            ),
            key=lambda binding: binding.statement.lineno,
        )
        self.reads: dict[str, list[ast.Name]] = {}
        self._assigned: dict[str, ast.expr] = {}
        # By name and scope, the line of each statement that binds it, and its import if it is one.
        self._binders: dict[str, dict[ast.AST, list[tuple[int, Binding | None]]]] = {}
        for binding in self.imports:
            self._bind(binding.name.bound, binding.statement, binding)
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self.reads.setdefault(node.id, []).append(node)
            elif isinstance(node, ast.Name):
                self._bind(node.id, node)
                if isinstance(statement := self.parents[node], ast.Assign):
                    self._assigned[node.id] = statement.value
            elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                self._bind(node.name, node)
            elif isinstance(node, ast.ExceptHandler) and node.name:
                self._bind(node.name, node)
            elif isinstance(node, ast.arg):
                function = self.parents[self.parents[node]]
                self._binders.setdefault(node.arg, {}).setdefault(function, []).append((0, None))

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def binding(self, name: str, node: Node) -> Binding | None:
        """Return the import that `name` stands for at `node`, if it stands for one."""
        binders = self._binders.get(name, {})
        for depth, scope in enumerate(self._scopes(node) if binders else ()):
            if scope not in binders or (depth and isinstance(scope, ast.ClassDef)):
                continue
            earlier = [(line, found) for line, found in binders[scope] if line < node.lineno]
            earlier += [
                (line, found) for line, found in binders[scope] if found and line == node.lineno
            ]
            if earlier or isinstance(scope, (*FUNCTIONS, *COMPREHENSIONS, ast.Module)):
                line, found = max(earlier or binders[scope], key=lambda binder: binder[0])
                if found is None and self._is_fallback(binders[scope], line):
                    return next(found for _, found in binders[scope] if found)
                return found
        return None

    def constant(self, node: ast.expr) -> ast.expr:
        """Return what a name is assigned, if the file binds it once. Return any other node as is."""
        name = getattr(node, "id", "")
        return self._assigned.get(name, node) if len(self.meanings(name)) == 1 else node

    def meanings(self, name: str) -> list[Binding | None]:
        """Return each binding of `name` in any scope: an import, or None for anything else."""
        return [found for scope in self._binders.get(name, {}).values() for _, found in scope]

    def path(self, node: ast.AST) -> str | None:
        """Return the dotted path of an imported name, or of an attribute of one."""
        attributes = []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        binding = self.binding(node.id, node) if isinstance(node, ast.Name) else None
        return ".".join([binding.path, *reversed(attributes)]) if binding else None

    def uses(self, binding: Binding) -> list[ast.Name]:
        name = binding.name.bound
        return [node for node in self.reads.get(name, ()) if self.binding(name, node) == binding]

    def _is_fallback(self, binders: list[tuple[int, Binding | None]], line: int) -> bool:
        """Tell whether `line` is in the `except` of a `try` that imports the same name."""
        tries = [self.parents[found.statement] for _, found in binders if found]
        return any(
            handler.lineno <= line <= (handler.end_lineno or 0)
            for block in tries
            if isinstance(block, ast.Try)
            for handler in block.handlers
        )

    def _scopes(self, node: ast.AST) -> Iterator[ast.AST]:
        for parent in self.ancestors(node):
            if isinstance(parent, (*FUNCTIONS, ast.ClassDef)):
                # Decorators, defaults and bases are evaluated outside.
                is_body = isinstance(node, ast.stmt) or node is parent.body
                if is_body:
                    yield parent
            elif isinstance(parent, (*COMPREHENSIONS, ast.Module)):
                yield parent
            node = parent

    def _bind(
        self, name: str, node: ast.expr | ast.stmt | ast.excepthandler, to: Binding | None = None
    ) -> None:
        scope = next(self._scopes(node))
        self._binders.setdefault(name, {}).setdefault(scope, []).append((node.lineno, to))
