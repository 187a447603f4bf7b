"""Which assignments can reach a name where it is read."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, Union

from .graph import Cell, Cells, Graph

ImportStatement = Union[ast.Import, ast.ImportFrom]


class Block:
    """The assignments made in one branch or loop body."""

    def __init__(self, is_loop: bool = False) -> None:
        self.latest: dict[str, Cell] = {}
        self.every: dict[str, list[Cell]] = defaultdict(list)
        # In a loop, what each name holds as a turn begins.
        self.carried: dict[str, Cell] | None = {} if is_loop else None


class Scope:
    """Follows the order of statements within itself. From outside, a name is all it ever was."""

    def __init__(
        self,
        graph: Graph,
        kind: Literal["module", "class", "function", "comprehension"],
        parent: Scope | None = None,
    ) -> None:
        self._graph = graph
        self._blocks = [Block()]
        self.kind = kind
        self.parent = parent
        self.variables = Cells(graph)
        self.assigned_elsewhere = Cells(graph)  # through `global` or `nonlocal`
        self.bound: set[str] = set()
        self.outer_names: dict[str, bool] = {}  # True for `global`, False for `nonlocal`
        self.imports: dict[str, list[ImportStatement]] = defaultdict(list)

    def bind(self, name: str, cell: Cell) -> None:
        self.bound.add(name)
        self.variables.feed(name, cell)
        self._blocks[-1].latest[name] = cell
        for block in self._blocks[1:]:
            block.every[name].append(cell)

    def read(self, name: str, depth: int | None = None) -> Cell | None:
        """Return what the name holds at this point, or None if nothing has assigned it yet."""
        for index in reversed(range(len(self._blocks) if depth is None else depth)):
            block = self._blocks[index]
            if name in block.latest:
                return block.latest[name]
            if block.carried is not None:
                if name not in block.carried:
                    block.carried[name] = self._merge([self.read(name, index)])
                return block.carried[name]
        return None

    def owner(self, name: str) -> Scope:
        """Return the scope whose variable the name is. Ask once the whole module has been read."""
        scope, is_global = self, self.outer_names.get(name)
        while scope.parent is not None:
            if name in scope.bound and not is_global and (scope is self or scope.kind != "class"):
                break
            scope = scope.parent
        return scope

    @contextmanager
    def block(self, is_loop: bool = False) -> Iterator[Block]:
        self._blocks.append(block := Block(is_loop))
        yield block
        self._blocks.pop()
        for name, carried in (block.carried or {}).items():
            for cell in block.every.get(name, ()):
                carried.take(cell)

    def after_one_of(self, branches: Sequence[Block]) -> None:
        for name in dict.fromkeys(name for branch in branches for name in branch.latest):
            cells = [branch.latest.get(name) or self.read(name) for branch in branches]
            self._blocks[-1].latest[name] = self._merge(cells)

    def after_any_part_of(self, block: Block) -> None:
        """Go on after a block that may have been left at any point, or never entered."""
        for name, cells in block.every.items():
            self._blocks[-1].latest[name] = self._merge([self.read(name), *cells])

    def _merge(self, cells: Sequence[Cell | None]) -> Cell:
        return self._graph.union(*filter(None, cells))
