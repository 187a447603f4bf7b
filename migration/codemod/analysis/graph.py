"""Sets of values that grow until nothing more can flow into them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator

from .values import SCALAR, UNKNOWN, Chain, Constant, Scalar, Value

Watcher = Callable[[Value], object]

# Past these sizes a cell forgets detail, which keeps time and memory linear in the project's size.
MOST_SCALARS = 24
MOST_VALUES = 128


class Cell:
    """Every value that an expression, a variable or a field may hold."""

    __slots__ = ("_graph", "_watchers", "values")

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._watchers: list[Watcher] = []
        self.values: dict[Value, None] = {}

    def __iter__(self) -> Iterator[Value]:
        return iter(self.values)

    def add(self, value: Value) -> None:
        values = self.values
        if value in values:
            return
        if len(values) >= MOST_SCALARS:
            if isinstance(value, (Constant, Scalar)):
                value = SCALAR
            elif isinstance(value, Chain):
                value = Chain(value.site, value.is_part)
            # A cell that nothing reads passes nothing on, and so may hold any number.
            if len(values) >= MOST_VALUES and self._watchers and value not in values:
                self._graph.pending.append((self._graph.overflow, value))
                value = UNKNOWN
            if value in values:
                return
        values[value] = None
        for watcher in self._watchers:
            self._graph.pending.append((watcher, value))

    def watch(self, watcher: Watcher) -> None:
        """Have `watcher` called once with each value, present or future."""
        self._watchers.append(watcher)
        for value in self.values:
            self._graph.pending.append((watcher, value))

    def take(self, source: Cell) -> None:
        source.watch(self.add)


class Graph:
    def __init__(self, overflow: Watcher) -> None:
        self.overflow = overflow
        self.pending: deque[tuple[Watcher, Value]] = deque()

    def cell(self, value: Value | None = None) -> Cell:
        cell = Cell(self)
        if value is not None:
            cell.values[value] = None
        return cell

    def union(self, *sources: Cell) -> Cell:
        cell = Cell(self)
        for source in sources:
            cell.take(source)
        return cell

    def settle(self) -> None:
        pending = self.pending
        while pending:
            watcher, value = pending.popleft()
            watcher(value)


class Cells(dict[object, Cell]):
    """Cells by name or key, each made when first asked for."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def __missing__(self, key: object) -> Cell:
        cell = self[key] = Cell(self._graph)
        return cell
