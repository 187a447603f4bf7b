"""Edit source text at the places of its syntax nodes, leaving every other character alone."""

from __future__ import annotations

import ast
import re
from itertools import accumulate
from typing import Union

Node = Union[ast.expr, ast.stmt, ast.keyword]
_GAP = re.compile(r"(?:\s|\\\n|#.*)*")
_CLOSERS = re.compile(r"(?:\s|\\\n|#.*|\))*")


class Text:
    def __init__(self, source: str) -> None:
        self.source = source
        self._lines = source.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._edits: list[tuple[int, int, str]] = []

    def start(self, node: Node) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Node) -> int:
        return self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def line_start(self, statement: ast.stmt) -> int:
        """Return where the first line of a statement starts, its decorators included."""
        lines = (node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        return self._starts[min(lines) - 1]

    def of(self, node: Node) -> str:
        return self.source[self.start(node) : self.end(node)]

    def before(self, node: Node) -> str:
        """Return what precedes `node` on its first line."""
        return self.source[self._starts[node.lineno - 1] : self.start(node)]

    def after(self, node: Node) -> str:
        """Return what follows `node` on its last line."""
        return self.source[self.end(node) : self._starts[node.end_lineno or 0] - 1]

    def next_token(self, offset: int, *, past_brackets: bool = False) -> int:
        found = (_CLOSERS if past_brackets else _GAP).match(self.source, offset)
        return found.end() if found else offset

    def splice(self, start: int, end: int, new: str) -> None:
        """Plan an edit. Insertions at one place come out in the order of planning."""
        self._edits.append((start, end, new))

    def insert(self, offset: int, new: str) -> None:
        self.splice(offset, offset, new)

    def replace(self, node: Node, new: str) -> None:
        self.splice(self.start(node), self.end(node), new)

    def wrap(self, node: Node, opening: str, closing: str) -> None:
        self.insert(self.start(node), opening)
        self.insert(self.end(node), closing)

    def is_placed(self, node: ast.expr) -> bool:
        """Before Python 3.12, a node in an f-string of several lines can have a wrong place."""
        try:
            return ast.dump(ast.parse(f"({self.of(node)})", mode="eval").body) == ast.dump(node)
        except (SyntaxError, IndexError):
            return False

    def rename_attribute(self, node: ast.Attribute, new: str) -> None:
        self.splice(self.end(node) - len(node.attr), self.end(node), new)

    def add_argument(self, call: ast.Call, new: str) -> None:
        """Add a last argument, on a line of its own if the one before it has one."""
        closing = self.end(call) - 1
        given: list[Node] = [*call.args, *call.keywords]
        if not given:
            return self.insert(closing, new)
        last = max(given, key=self.start)
        end = self.argument_end(call, last)
        has_comma = self.source[self.next_token(end)] == ","
        line_end = self.source.find("\n", self.next_token(end) if has_comma else end, closing)
        if line_end < 0 or self.before(last).strip():
            return self.insert(end, f", {new}")
        if not has_comma:
            self.insert(end, ",")
        return self.insert(line_end, f"\n{self.before(last)}{new}{',' * has_comma}")

    def argument_end(self, call: ast.Call, argument: Node) -> int:
        """Return where an argument ends, with any brackets around it."""
        end = self.end(argument)
        while (bracket := self.next_token(end)) < self.end(call) - 1:
            if self.source[bracket] != ")":
                break
            end = bracket + 1
        return end

    def edited(self) -> str | None:
        """Return the text with the planned edits, or None if two of them overlap."""
        parts = []
        done = 0
        for start, end, new in sorted(self._edits, key=lambda edit: edit[:2]):
            if start < done:
                return None
            parts += [self.source[done:start], new]
            done = end
        return "".join([*parts, self.source[done:]])

    def _offset(self, line: int, column: int) -> int:
        text = self._lines[line - 1]
        if not text.isascii():  # ast counts columns in UTF-8 bytes
            column = len(text.encode()[:column].decode(errors="ignore"))
        return self._starts[line - 1] + column
