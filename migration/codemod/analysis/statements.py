"""Walks a module's statements in order."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Sequence

from ..syntax import last_name
from .calls import Calls
from .deferred import EXECUTOR
from .definitions import Definitions
from .facts import Escape, Facts
from .graph import Cell
from .members import Members
from .project import Module, Project
from .scopes import Block
from .values import UNKNOWN, Box, External, Foreign, Imported, Instance, Place, Value

LEAVING = (ast.Return, ast.Raise, ast.Continue, ast.Break)


class Walker(Definitions):
    def __init__(
        self, module: Module, project: Project, facts: Facts, members: Members, calls: Calls
    ) -> None:
        super().__init__(module, facts, members, calls)
        self._project = project

    def walk(self, tree: ast.Module) -> None:
        self.run(tree.body)
        for scope, name, cell in self.outer_writes:
            owner = scope.owner(name)
            owner.variables[name].take(cell)
            owner.assigned_elsewhere[name].take(cell)
        written = {name for _, name, _ in self.outer_writes}
        for (scope, name), cell in self.free_reads.items():
            owner = (scope.parent if scope.parent and scope.kind == "class" else scope).owner(name)
            cell.take(owner.assigned_elsewhere[name] if owner is scope else owner.variables[name])
            if owner.parent is None and (owner is scope or name not in owner.bound):
                if hasattr(builtins, name) or name == "display":
                    cell.add(External(f"builtins.{name}"))
                elif self.module in self.members.star_imports:
                    self.members.from_star_imports(self.module, name, cell)
                elif name not in owner.bound and name not in written:
                    cell.add(UNKNOWN)

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self.parent = statement
            getattr(self, f"_{type(statement).__name__}", self._simple)(statement)

    def _simple(self, node: ast.stmt) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.evaluate(child)

    def _Expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):
            self.evaluate(node.value)

    def _Assign(self, node: ast.Assign) -> None:
        cell = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, cell)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        cell = self.evaluate(node.value) if node.value else self.graph.cell()
        if node.value:
            self.assign(node.target, cell)
        annotated = self.graph.union(cell)
        owner, name = self.enclosing_class, last_name(node.target)
        if owner and (self.scope.kind == "class" or isinstance(node.target, ast.Attribute)):
            annotated.take(owner.fields[name])
            owner.stored.add(name)
            if self.scope.kind == "class":
                owner.declared.append(name)
        if isinstance(node.target, ast.Name):
            annotated.take(self.scope.variables[name])
        is_field = self.scope.kind == "class" and bool(owner and owner.node.bases)
        self.annotate(node.annotation, annotated, is_field)

    def _AugAssign(self, node: ast.AugAssign) -> None:
        left, right = self.evaluate(node.target), self.evaluate(node.value)

        def change_in_place(value: Value) -> None:
            if isinstance(value, Box):
                value.literal = None
                if value.is_dict:
                    right.watch(lambda source: self.heap.merge(value, source))
                else:
                    value.rest.take(self.heap.each(right))

        left.watch(change_in_place)
        self.assign(node.target, self.combine(node.target, left, node.op, right))

    def _Delete(self, node: ast.Delete) -> None:
        def remove_item(value: Value) -> None:
            if isinstance(value, Box):
                value.literal = None
                if not value.is_dict:
                    value.rest.take(value.items)

        for target in node.targets:
            if isinstance(target, ast.Subscript):
                self.evaluate(target.value).watch(remove_item)

    def _Return(self, node: ast.Return) -> None:
        if node.value and self.function:
            self.function.returns.append(cell := self.evaluate(node.value))
            self.function.returned.take(cell)

    def _Global(self, node: ast.Global | ast.Nonlocal) -> None:
        if self.scope.parent:
            self.scope.outer_names.update(dict.fromkeys(node.names, isinstance(node, ast.Global)))

    _Nonlocal = _Global

    def _branch(self, statements: Sequence[ast.stmt]) -> list[Block]:
        """Run a branch. Return its block, unless the next statement cannot follow it."""
        with self.scope.block() as block:
            self.run(statements)
        return [] if statements and isinstance(statements[-1], LEAVING) else [block]

    def _If(self, node: ast.If) -> None:
        branches = []
        rest: Sequence[ast.stmt] = [node]
        while len(rest) == 1 and isinstance(rest[0], ast.If):  # a long `elif` chain stays flat
            self.parent = rest[0]
            self.evaluate(rest[0].test)
            branches += self._branch(rest[0].body)
            rest = rest[0].orelse
        self.scope.after_one_of(branches + self._branch(rest))

    def _Match(self, node: ast.Match) -> None:
        subject = self.evaluate(node.subject)
        branches = [Block()]
        for case in node.cases:
            for pattern in ast.walk(case.pattern):
                if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                    self.bind(name, self.graph.cell(UNKNOWN))
            if case.guard:
                self.evaluate(case.guard)
            branches += self._branch(case.body)
        self.heap.escape(subject, Escape("inspected", self.module, node))
        self.scope.after_one_of(branches)

    def _For(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        items = None if isinstance(node, ast.While) else self.heap.each(self.evaluate(node.iter))
        with self.scope.block(is_loop=True) as loop:
            if isinstance(node, ast.While):
                self.evaluate(node.test)
            elif items:
                self.assign(node.target, items)
            self.run(node.body)
        self.scope.after_any_part_of(loop)
        self.scope.after_one_of([Block(), *self._branch(node.orelse)])

    _AsyncFor = _While = _For

    def _Try(self, node: ast.Try) -> None:
        with self.scope.block() as whole:
            with self.scope.block() as body:
                self.run([*node.body, *node.orelse])
            branches = [body]
            for handler in node.handlers:
                with self.scope.block() as block:
                    self.scope.after_any_part_of(body)
                    if handler.type:
                        self.module.caught.update(map(last_name, ast.walk(handler.type)))
                    if handler.name:
                        self.bind(handler.name, self.graph.cell(Foreign("builtins.Exception")))
                    self.run(handler.body)
                branches.append(block)
        if node.finalbody:
            self.scope.after_any_part_of(whole)
            self.run(node.finalbody)
        else:
            self.scope.after_one_of(branches)

    _TryStar = _Try

    def _With(self, node: ast.With | ast.AsyncWith) -> None:
        method = "__enter__" if isinstance(node, ast.With) else "__aenter__"
        for item in node.items:
            manager = self.evaluate(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, self._entered(manager, method, item.context_expr))
        self.run(node.body)

    _AsyncWith = _With

    def _entered(self, manager: Cell, method: str, node: ast.expr) -> Cell:
        result = self.graph.cell()

        def enter(value: Value) -> None:
            if isinstance(value, Instance):
                result.take(self.call_method(value, method, [], node))
            elif isinstance(value, Box):  # what a `@contextmanager` yields
                result.take(value.items)
            else:
                result.add(value if value == EXECUTOR else UNKNOWN)

        manager.watch(enter)
        return result

    def _Import(self, node: ast.Import) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            modules = self.modules_named(alias.name)
            is_own = any(isinstance(module, Imported) for module in modules)
            if not alias.asname:
                modules = self.modules_named(top) if is_own else self.graph.cell(External(top))
            self._bind_import(node, alias.asname or top, modules)

    def _ImportFrom(self, node: ast.ImportFrom) -> None:
        modules = self.modules_named(node.module or "", node.level)
        for alias in node.names:
            if alias.name == "*":
                self.members.star_imports.setdefault(self.module, self.graph.cell()).take(modules)
            else:
                place = Place(self.module, ast.Name(alias.name, ast.Load(), lineno=node.lineno))
                cell = self.members.load(modules, alias.name, place)
                self._bind_import(node, alias.asname or alias.name, cell)

    def _bind_import(self, node: ast.Import | ast.ImportFrom, name: str, cell: Cell) -> None:
        self.scope.imports[name].append(node)
        self.bind(name, cell)

    def modules_named(self, dotted: str, level: int = 0) -> Cell:
        stems = self._project.find(self.module, dotted, level)
        if not stems:
            return self.graph.cell(UNKNOWN if level else External(dotted))
        cell = self.graph.cell()
        for stem in stems:
            cell.add(Imported(stem))
            if imported := self._project.by_stem.get(stem):
                imported.importers.add(self.module)
        return cell
