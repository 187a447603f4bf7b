"""Rewrite a run of import statements, keeping their comments."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from typing import NamedTuple, Union

from .text import Text

Import = Union[ast.Import, ast.ImportFrom]
LINE_LENGTH = 88


class Imported(NamedTuple):
    """`from module import name as alias`, or `import name as alias` if there is no module."""

    module: str | None
    name: str
    alias: str | None = None

    @property
    def bound(self) -> str:
        return self.alias or self.name.partition(".")[0]

    @property
    def clause(self) -> str:
        return f"{self.name} as {self.alias}" if self.alias else self.name


def imported(statement: Import) -> list[Imported]:
    module = None
    if isinstance(statement, ast.ImportFrom):
        module = "." * statement.level + (statement.module or "")
    return [Imported(module, alias.name, alias.asname) for alias in statement.names]


def _lazy(statement: ast.AST | None) -> str:
    return "lazy " if getattr(statement, "is_lazy", False) else ""


@dataclass
class Line:
    """An import statement to be written. Each name has its comments."""

    module: str | None
    prefix: str
    names: dict[Imported, list[str]] = field(default_factory=dict)

    def render(self, indent: str, *, wrapped: bool) -> str:
        clauses = ", ".join(name.clause for name in self.names)
        comments = [comment for found in self.names.values() for comment in found]
        head = self.prefix + (f"from {self.module} import " if self.module else "import ")
        is_long = len(indent + head + clauses) > LINE_LENGTH
        if not self.module or not (comments or (len(self.names) > 1 and (wrapped or is_long))):
            return head + clauses
        rows = (name.clause + "," + "  ".join(["", *found]) for name, found in self.names.items())
        step = "\t" if "\t" in indent else "    "
        return head + "(\n" + "".join(f"{indent}{step}{row}\n" for row in rows) + indent + ")"


class ImportBlock:
    """Adjacent imports, all lazy or all not. Names from one module come to share a line."""

    def __init__(self, text: Text, statements: list[Import], *, is_whole_body: bool) -> None:
        self.statements = statements
        self._text = text
        self._is_whole_body = is_whole_body
        self._replaced: dict[tuple[Import, Imported], list[Imported]] = {}
        self._added: dict[Import, list[Imported]] = {}

    def replace(self, statement: Import, old: Imported, new: list[Imported]) -> None:
        self._replaced[statement, old] = new

    def add(self, statement: Import, new: Imported) -> None:
        self._added.setdefault(statement, []).append(new)

    def write(self) -> None:
        if not self._replaced and not self._added:
            return
        plan = self._plan()
        for statement, lines in plan.items():
            names = [name for line in lines for name in line.names]
            if names != list(dict.fromkeys(imported(statement))):
                keeps_body = self._is_whole_body and statement is self.statements[0]
                self._write(statement, lines, must_stay=keeps_body and not any(plan.values()))

    def _plan(self) -> dict[Import, list[Line]]:
        wanted: dict[Import, list[tuple[Imported, list[str], bool]]] = {}
        for statement in self.statements:
            comments = self._comments(statement)
            wanted[statement] = [
                (new, comments.pop(old.bound, []), new != old)
                for old in imported(statement)
                for new in self._replaced.get((statement, old), [old])
            ] + [(new, [], True) for new in self._added.get(statement, ())]
        # Moving a name up is safe unless the block binds it to two things.
        meanings: dict[str, set[Imported]] = {}
        for name, _, _ in (entry for entries in wanted.values() for entry in entries):
            meanings.setdefault(name.bound, set()).add(name)
        changed = {name.module for entries in wanted.values() for name, _, new in entries if new}
        plan: dict[Import, list[Line]] = {statement: [] for statement in self.statements}
        shared: dict[str | None, Line] = {}
        for statement, entries in wanted.items():
            own: dict[str | None, Line] = {}
            for name, found, _ in entries:
                may_move = name.module in changed and name.module and "*" not in meanings
                may_move = may_move and len(meanings[name.bound]) == 1
                may_move = may_move and "#" not in self._text.after(statement)
                # A line that has the name already may not be rewritten, and so take no comment.
                if found and name.module in shared and name in shared[name.module].names:
                    may_move = False
                line = (shared.get(name.module) if may_move else None) or own.get(name.module)
                if line is None:
                    line = own[name.module] = Line(name.module, _lazy(statement))
                    plan[statement].append(line)
                    if may_move:
                        shared[name.module] = line
                line.names.setdefault(name, []).extend(found)
        return plan

    def _comments(self, statement: Import) -> dict[str, list[str]]:
        """Give each comment to the last name on its line, or else to the next name."""
        names = [name.bound for name in imported(statement)]
        comments: dict[str, list[str]] = {}
        seen = 0
        for row in self._text.of(statement).split("\n"):
            code, mark, comment = row.partition("#")
            count = sum(bool(part.strip(" \t()")) for part in code.rpartition("(")[2].split(","))
            seen += count
            if mark:
                owner = names[min(max(seen - bool(count), 0), len(names) - 1)]
                comments.setdefault(owner, []).append(mark + comment)
        return comments

    def _write(self, statement: Import, lines: list[Line], *, must_stay: bool) -> None:
        text = self._text
        indent, rest, source = text.before(statement), text.after(statement), text.of(statement)
        is_alone = not indent.strip() and not rest.lstrip().startswith(";")
        if not lines and is_alone and not must_stay:
            start, end = text.start(statement), text.end(statement)
            if rest.strip():
                text.splice(start, end + rest.index("#"), "")
            else:
                text.splice(start - len(indent), end + len(rest) + 1, "")
            return
        clauses = [[name.clause for name in line.names] for line in lines]
        if clauses == [[name.clause for name in imported(statement)]] and lines[0].module:
            module = re.search(r"from[\s\\]+([\w.]+)(?=[\s\\]+import)", source)
            if module:
                start = text.start(statement)
                text.splice(start + module.start(1), start + module.end(1), lines[0].module)
                return
        margin = indent if is_alone else ""
        rendered = [line.render(margin, wrapped="(\n" in source) for line in lines]
        pragma = rest if re.match(r"\s*#\s*(noqa|type:|pylint:|pyright:)", rest) else ""
        text.replace(
            statement, (f"{pragma}\n{indent}" if is_alone else "; ").join(rendered) or "pass"
        )


def find_blocks(text: Text, nodes: list[ast.AST]) -> dict[Import, ImportBlock]:
    """Return the block of each import. A comment line, such as the start of a cell, ends one."""
    blocks: dict[Import, ImportBlock] = {}
    bodies = (
        (node, body)
        for node in nodes
        if not isinstance(node, ast.expr)
        for body in (getattr(node, part, []) for part in ("body", "orelse", "finalbody"))
    )
    for holder, body in bodies:
        runs: list[list[Import]] = []
        for previous, statement in zip([None, *body], body):
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                follows = runs and runs[-1][-1] is previous and _lazy(previous) == _lazy(statement)
                gap = text.source[text.end(runs[-1][-1]) : text.start(statement)] if follows else ""
                if not follows or "#" in gap.partition("\n")[2]:
                    runs.append([])
                runs[-1].append(statement)
        is_whole = not isinstance(holder, ast.Module) and sum(map(len, runs)) == len(body)
        for run in runs:
            block = ImportBlock(text, run, is_whole_body=is_whole and run is runs[0])
            blocks.update(dict.fromkeys(run, block))
    return blocks
