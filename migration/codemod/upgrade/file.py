"""One file under upgrade: what rules read of it, and the changes that they ask for."""

from __future__ import annotations

import ast
import re
import sys
from pathlib import Path

from . import table
from .import_block import Import, Imported, find_blocks
from .notes import Note
from .scopes import Binding, Scopes
from .text import Node, Text


class File:
    def __init__(self, path: Path, source: str, tree: ast.Module) -> None:
        self.path = path
        self.tree = tree
        self.text = Text(source)
        self.scopes = Scopes(tree)
        self.calls = [node for node in self.scopes.nodes if isinstance(node, ast.Call)]
        self.notes: list[Note] = []
        self._blocks = find_blocks(self.text, self.scopes.nodes)
        self._starred = [m for _, (m, name, _) in self.scopes.imports if m and name == "*"]
        self._needed: dict[Imported, int] = {}

    def note(self, node: Node, code: str, message: str) -> None:
        self.notes.append(Note(self.path, node.lineno, code, message))

    def canonical(self, node: ast.AST) -> str | None:
        """Return the canonical path of the LangChain name that `node` spells."""
        path = self.scopes.path(node)
        if path:
            return canonical_path(path)
        if isinstance(node, ast.Name) and not self.scopes.is_bound(node.id):
            for module in self._starred:
                if table.offers(module, node.id):
                    return table.canonical(module, node.id)
        return None

    def replace_import(self, binding: Binding, new: list[Imported]) -> None:
        self._blocks[binding.statement].replace(binding.statement, binding.name, new)

    def need(self, module: str | None, name: str, at: Node, beside: Import | None = None) -> str:
        """See that `name` is imported for use at `at`, and return what to call it there."""
        new = Imported(module, name)
        meaning = _meaning(f"{module}.{name}" if module else name)
        visible = self.scopes.binding(name, at)
        if visible and _meaning(visible.path) == meaning and self._runs_before(visible, at):
            return name
        while self._is_taken(new.bound, meaning):
            new = new._replace(alias=f"{new.bound}_")
        if beside:
            self._blocks[beside].add(beside, new)
        self._needed[new] = min(
            self._needed.get(new, sys.maxsize), sys.maxsize if beside else at.lineno
        )
        return new.bound

    def rewritten(self) -> str | None:
        for name, line in sorted(self._needed.items(), key=lambda item: str(item[0])):
            if line != sys.maxsize:
                self._import_at_top(name, line)
        for block in dict.fromkeys(self._blocks.values()):
            block.write()
        return self.text.edited()

    def _runs_before(self, binding: Binding, at: Node) -> bool:
        holder = self.scopes.parents[binding.statement]
        return binding.statement.lineno <= at.lineno and holder in self.scopes.ancestors(at)

    def _is_taken(self, name: str, meaning: str) -> bool:
        paths = list(self.scopes.meanings(name))
        paths += [".".join(filter(None, new[:2])) for new in self._needed if new.bound == name]
        if not paths:
            return name in self.scopes.reads
        return any(path is None or _meaning(path) != meaning for path in paths)

    def _import_at_top(self, name: Imported, line: int) -> None:
        """Import `name` next to its like, in a top-level statement above `line`."""
        imports = (s for s in self.tree.body if isinstance(s, (ast.Import, ast.ImportFrom)))
        above = [s for s in imports if s.lineno < line and s.names[0].name != "*"]
        same = [s for s in above if getattr(s, "module", "") == name.module]
        related = [s for s in above if re.search("langchain|pydantic", self.text.of(s))]
        if same or (related and name.module != "typing"):
            statement = (same or related)[-1]
            self._blocks[statement].add(statement, name)
            return
        body = self.tree.body[ast.get_docstring(self.tree) is not None :]
        body = [s for s in body if getattr(s, "module", "") != "__future__"]
        # A notebook may install its packages in its first cells.
        holder = next(s for s in body if (s.end_lineno or 0) >= line)
        first = (
            next((s for s in body if s in above), holder)
            if self.path.suffix == ".ipynb"
            else body[0]
        )
        head = f"from {name.module} import" if name.module else "import"
        self.text.insert(self.text.line_start(first), f"{head} {name.clause}\n")


def canonical_path(path: str) -> str | None:
    module, _, name = path.rpartition(".")
    return table.canonical(module, name)


def _meaning(path: str) -> str:
    return canonical_path(path) or path
