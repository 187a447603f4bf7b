"""Runs the analysis over a project."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from .calls import Calls
from .facts import Escape, Facts
from .graph import Cell
from .library import Library
from .members import Members
from .partition import partition
from .project import WORD, Module, Project
from .scopes import Scope
from .statements import Walker
from .values import Box, Chain, ChainMethod, Class, Function, Imported, Instance, Value


def mentions_langchain(text: str) -> bool:
    return "langchain" in text or "chainkeep" in text


def analyse(
    texts: Mapping[Path, str],
    root: Path,
    progress: Callable[[Path], None] = lambda path: None,
    matters: Callable[[str], bool] = mentions_langchain,
) -> Facts:
    """Follow values through a project, given as the text of each file by its absolute path.

    It starts from the files whose text `matters`, and takes in those that can bear on them.
    """
    whole = Project((Module(path, text) for path, text in texts.items()), root)
    facts = Facts(whole)
    for project in partition(whole):
        modules = project.modules.values()
        if starts := [module for module in modules if matters(module.text)]:
            starts += [m for m in modules if "import_module(" in m.text]  # they may reach any
            Solver(project, facts, progress).solve(starts)
    return facts


class Solver:
    def __init__(self, project: Project, facts: Facts, progress: Callable[[Path], None]) -> None:
        self._project = project
        self._progress = progress
        self._facts = facts
        self._members = Members(project, self._facts, self._enter)
        self._heap = self._members.heap
        library = Library(project, self._facts, self._members)
        self._calls = Calls(self._facts, self._members, library)
        self._scopes: dict[Module, Scope] = {}
        self._followed: set[Module] = set()
        self._defined: list[Function | Class] = []

    def solve(self, starts: list[Module]) -> None:
        self._take_in(starts)
        while self._defined or self._calls.call_the_unresolved():
            defined, self._defined = self._defined, []
            # What nothing here calls, something outside does.
            for value in [value for value in defined if not value.is_called]:
                if isinstance(value, Function):
                    self._heap.call_from_outside(
                        value, Escape("returned", value.module, value.node)
                    )
                elif _has_instance_methods(value):
                    self._heap.lose(Escape("inspected"), Instance(value))
            self._take_in([])

    def _take_in(self, modules: list[Module]) -> None:
        """Analyse modules with their importers, and likewise each that uses or holds a chain."""
        while True:
            for module in modules:
                if module not in self._followed:
                    self._followed.add(module)
                    self._enter(module)
                    modules += self._project.dependents(module)
            self._heap.graph.settle()
            users = dict(self._members.users)
            for module, scope in list(self._scopes.items()):
                if module not in self._followed and self._lead_to_chain(scope.variables.all()):
                    users[module] = None
            for name, session in self._members.sessions.items():
                if self._lead_to_chain([session.items]):
                    everyone = self._project.modules.values()
                    users.update(dict.fromkeys(m for m in everyone if name in m.text))
            if not (modules := [module for module in users if module not in self._followed]):
                return

    def _lead_to_chain(self, starts: list[Cell]) -> bool:
        found: list[Value] = []
        seen: set[Value] = set()

        def reach(*cells: Cell) -> None:
            found.extend(value for cell in cells for value in cell if value not in seen)
            seen.update(value for cell in cells for value in cell)

        reach(*starts)
        for value in found:
            if isinstance(value, (Chain, ChainMethod)):
                return True
            if isinstance(value, Box):
                reach(value.items)
            elif isinstance(value, Function):
                reach(value.returned)
            elif isinstance(value, Instance):
                reach(self._heap.graph.cell(value.of))
            elif isinstance(value, Class):
                reach(*value.fields.all(), *value.scope.variables.all())
        return False

    def _enter(self, module: Module) -> Scope:
        if module not in self._scopes:
            self._progress(module.path)
            self._heap.graph.allow_for(module.text)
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
        for name in sorted(unread.imported_words):
            for stem in self._project.named(name):
                self._heap.graph.cell(Imported(stem)).watch(lambda m: self._heap.lose(escape, m))


def _has_instance_methods(defined: Class) -> bool:
    """Whether a class is more than a namespace of class methods and static methods."""
    members = (member for cell in defined.scope.variables.all() for member in cell)
    roles = {member.role for member in members if isinstance(member, Function)}
    return bool(defined.node.bases) or not roles or not roles <= {"classmethod", "function"}
