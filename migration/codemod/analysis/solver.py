"""Runs the analysis over a project."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from .calls import Calls
from .facts import Escape, Facts
from .library import Library
from .members import Members
from .project import FROM, IMPORT, WORD, Module, Project
from .scopes import Scope
from .statements import Walker
from .values import Class, Function, Imported, Instance


def analyse(
    texts: Mapping[Path, str], root: Path, progress: Callable[[Path], None] = lambda path: None
) -> Facts:
    """Follow values through a project, given as the text of each file by its absolute path."""
    return Solver(Project(texts, root), progress).solve()


class Solver:
    def __init__(self, project: Project, progress: Callable[[Path], None]) -> None:
        self._project = project
        self._progress = progress
        self._facts = Facts(project)
        self._members = Members(project, self._facts, self._enter)
        self._heap = self._members.heap
        library = Library(project, self._facts, self._members)
        self._calls = Calls(self._facts, self._members, library)
        self._scopes: dict[Module, Scope] = {}
        self._defined: list[Function | Class] = []

    def solve(self) -> Facts:
        for module in self._project.relevant():
            self._enter(module)
        self._heap.graph.settle()
        while self._defined or self._calls.call_the_unresolved():
            defined, self._defined = self._defined, []
            # What nothing here calls, something outside does.
            for value in [value for value in defined if not value.is_called]:
                if isinstance(value, Function):
                    self._heap.call_from_outside(
                        value, Escape("returned", value.module, value.node)
                    )
                else:
                    self._heap.lose(Escape("inspected"), Instance(value))
            self._heap.graph.settle()
        return self._facts

    def _enter(self, module: Module) -> Scope:
        if module not in self._scopes:
            self._progress(module.path)
            walker = Walker(module, self._project, self._facts, self._members, self._calls)
            self._scopes[module] = walker.scope
            try:
                if module.tree:
                    walker.walk(module.tree)
            except RecursionError:
                module.tree, module.error = None, "it is nested too deeply"
            self._defined += walker.defined
            if module.tree is None:
                self._assume_any_use(module)
        return self._scopes[module]

    def _assume_any_use(self, unread: Module) -> None:
        """A file that does not parse here may run on a newer Python, and use what it names."""
        escape = Escape("unread", unread)
        for name in sorted(set(WORD.findall(unread.text))):
            self._heap.ask_unknown(name, escape)
        imports = " ".join([*FROM.findall(unread.text), *IMPORT.findall(unread.text)])
        for name in sorted(set(WORD.findall(imports))):
            for stem in self._project.named(name):
                self._heap.graph.cell(Imported(stem)).watch(lambda m: self._heap.lose(escape, m))
