"""One graph as it is built: the means to add nodes and edges, and its first and last nodes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Callable, Union

from langgraph.graph import END, START, StateGraph

from ....chains.steps import Step, Values
from ..positions import arrive, has_frame, is_divisible
from .compensation import has_compensation, is_due, pay_latest
from .nodes import Action, Moment, Node
from .state import FAILURE, RECORDS, State, ending, recording, stored

if TYPE_CHECKING:
    from .piece import Piece

BEGIN = "start"
NO_LIMIT = 10**9  # on LangGraph's steps, since every loop has a bound of its own


class Way(list[str]):
    """One way out of a branching node: the nodes that start when it is taken."""


After = Sequence[Union[str, Way]]
PieceFor = Callable[[Step], "type[Piece]"]


class Layout:
    """The graph of `step`, in which `piece_for` says how each step inside it is laid out."""

    def __init__(self, step: Step, piece_for: PieceFor) -> None:
        self.builder: Any = StateGraph(State)
        self.piece_for = piece_for
        self.compensates = has_compensation(step)
        self.claimed = set(step.needs)
        self.written: set[str] = set()
        self.branches: list[tuple[str, Callable[[Values], str], dict[str, Way]]] = []
        self.root = self.first_piece(step)
        self._end(self.wire())
        for source, taken, ways in self.branches:
            self._add_branch(source, taken, ways)

    def first_piece(self, step: Step) -> Piece:
        return self.piece_for(step)(step, self, None, "")

    def wire(self) -> After:
        return self.root.wire([self.add(BEGIN, self.root, self.begin, [START])])

    # What the pieces build with.

    def add(self, label: str, piece: Piece, action: Action, *afters: After, **options: Any) -> str:
        """Add a node that starts once all of any one of `afters` have ended."""
        name = label = re.sub(r"[|:]|^_+", " ", label).strip() or "step"  # LangGraph's own signs
        number = 1
        while name in self.builder.nodes:
            number += 1
            name = f"{label} {number}"
        self.builder.add_node(name, Node(name, piece, action, **options))
        for after in afters:
            if isinstance(after[0], Way):
                after[0].append(name)
            else:
                self.builder.add_edge(after[0] if len(after) == 1 else list(after), name)
        return name

    def branch(
        self, source: str, taken: Callable[[Values], str], labels: Iterable[str]
    ) -> dict[str, Way]:
        ways = {label: Way() for label in labels}
        self.branches.append((source, taken, ways))
        return ways

    def cycle(self, first: str, last: str, is_again: Callable[[Values], bool]) -> After:
        """Go back from `last` to `first` while `is_again(records)`, and return the way out."""
        ways = self.branch(last, lambda r: "again" if is_again(r) else "done", ["again", "done"])
        ways["again"].append(first)
        return [ways["done"]]

    def claim(self, keys: Sequence[str]) -> set[str]:
        """Return those of a step's keys that no other step keeps under their own names."""
        free = set(keys) - self.claimed
        self.claimed |= free
        self.written |= free
        return free

    def exclusively(self, places: Iterable[str]) -> Iterator[str]:
        """Let paths of which only one is taken claim the same keys."""
        before, after = self.claimed, set(self.claimed)
        for place in places:
            self.claimed = set(before)
            yield place
            after |= self.claimed
        self.claimed = after

    def _add_branch(self, source: str, taken: Any, ways: dict[str, Way]) -> None:
        # LangGraph draws each label on its edge, and wants one label for each target.
        labels = {
            label: {f"{label} ({n})" if n > 1 else label: node for n, node in enumerate(way, 1)}
            for label, way in ways.items()
        }

        def follow(state: Values) -> list[str]:
            return list(labels[taken(state[RECORDS])])

        targets: Any = {name: node for each in labels.values() for name, node in each.items()}
        self.builder.add_conditional_edges(source, follow, targets)

    # The first and the last nodes.

    async def begin(self, now: Moment) -> Values:
        inputs = {key: value for key, value in now.state.items() if key != RECORDS}
        step = self.root.step
        if now.call.outer is None and is_divisible(step) and not has_frame(step):
            await arrive(inputs, now.run(self.root))  # any other step checks its own inputs
        hidden = {key: value for key, value in inputs.items() if key in self.written}
        return recording(BEGIN, {"shown": [k for k in inputs if k not in hidden], "hidden": hidden})

    def given(self, now: Moment) -> Values:
        return stored(now.state, BEGIN)

    def _end(self, ends: After) -> None:
        if self.compensates:
            node = self.add("compensate", self.root, self._compensate, ends, is_last=True)
            ends = self.cycle(node, node, is_due)
        self.builder.add_edge(self.add("finish", self.root, self._finish, ends, is_last=True), END)

    async def _compensate(self, now: Moment) -> Values:
        if not is_due(now.records):
            return {}
        return await pay_latest(now.records, now.failure(), now.run(self.root))

    async def _finish(self, now: Moment) -> Values:
        if FAILURE in now.records:
            raise now.failure()
        return ending(self.result(now))

    def result(self, now: Moment) -> Values:
        return self.root.outputs(now)
