"""Sets of values that grow until nothing more can flow into them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator

from .values import SCALAR, UNKNOWN, Chain, Constant, Scalar, Value

Watcher = Callable[[Value], object]

# Past these sizes a cell forgets detail, which keeps time and memory linear in the project's size.
MOST_SCALARS = 24
MOST_VALUES = 128
# Ordinary code takes a fraction of these steps. In code where anything may be anywhere, such as a
# library of visitors, each read would cost the square of a cell's size. So cells get smaller there.
FREE_STEPS = 200_000
STEPS_PER_CHARACTER = 0.5
FEWEST_VALUES = 8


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
        if len(values) >= self._graph.most_scalars:
            if isinstance(value, (Constant, Scalar)):
                value = SCALAR
            elif isinstance(value, Chain):
                value = Chain(value.site, value.is_part)
            # A cell that nothing reads passes nothing on, and so may hold any number.
            if len(values) >= self._graph.most_values and self._watchers and value not in values:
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


class Fixed(Cell):
    """A cell whose one value is known from the start."""

    __slots__ = ()

    def watch(self, watcher: Watcher) -> None:
        for value in self.values:
            self._graph.pending.append((watcher, value))


class Graph:
    def __init__(self, overflow: Watcher) -> None:
        self.overflow = overflow
        self.most_scalars, self.most_values = MOST_SCALARS, MOST_VALUES
        self._steps, self._allowed_steps = 0, FREE_STEPS
        self._fixed: dict[Value, Cell] = {}
        self.pending: deque[tuple[Watcher, Value]] = deque()

    def cell(self, value: Value | None = None) -> Cell:
        """Return an empty cell to fill, or the cell that holds `value` and never more."""
        if value is None:
            return Cell(self)
        if (cell := self._fixed.get(value)) is None:
            cell = self._fixed[value] = Fixed(self)
            cell.values[value] = None
        return cell

    def union(self, *sources: Cell) -> Cell:
        cell = Cell(self)
        for source in sources:
            cell.take(source)
        return cell

    def allow_for(self, text: str) -> None:
        self._allowed_steps += int(len(text) * STEPS_PER_CHARACTER)

    def settle(self) -> None:
        pending = self.pending
        while pending:
            batch = min(len(pending), 10_000)
            self._steps += batch
            self._narrow()
            for _ in range(batch):
                watcher, value = pending.popleft()
                watcher(value)

    def _narrow(self) -> None:
        """Halve the cells once the allowed steps are taken, and again for each tenth more."""
        overruns = max(10 * self._steps // self._allowed_steps - 9, 0)
        self.most_values = max(MOST_VALUES >> overruns, FEWEST_VALUES)
        self.most_scalars = min(MOST_SCALARS, self.most_values // 2)


class Cells(dict[object, Cell]):
    """Cells by name or key, each made when first asked for."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._sources: dict[object, list[Cell]] = {}

    def __missing__(self, key: object) -> Cell:
        cell = self[key] = self._graph.union(*self._sources.pop(key, ()))
        return cell

    def feed(self, key: object, source: Cell) -> None:
        """Do `self[key].take(source)`, but only if that cell is ever asked for."""
        if key in self:
            self[key].take(source)
        else:
            self._sources.setdefault(key, []).append(source)

    def all(self) -> list[Cell]:
        return [*self.values(), *(cell for some in self._sources.values() for cell in some)]
