"""Build the LangGraph graph of a step."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Callable, Union

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from ...chains.steps import Run, Step, Values, checks
from ...chains.steps.run import Undo
from .compiled import compiled
from .errors import revived
from .nodes import CALL, Action, Call, Moment, Node
from .pieces import PIECES, Piece, Whole
from .positions import is_divisible, root_of, run_at, undo_records
from .state import FAILURE, RECORDS, UNDO, State, ending, merged, recording, stored

BEGIN = "start"


class Way(list[str]):
    """One way out of a branching node: the nodes that start when it is taken."""


After = Sequence[Union[str, Way]]


class Layout:
    """One graph. Most containers are laid out flat in it; see `with_subgraphs` for the others."""

    def __init__(self, step: Step, checkpointer: Any = None, *, is_top: bool = False) -> None:
        self.builder: Any = StateGraph(State)
        self.is_top = is_top
        self.compensates = _compensates(step)
        self.ways_out = ["failed"] if self.compensates else []
        self.claimed = set(step.needs)
        self.written: set[str] = set()
        self.branches: list[tuple[str, Callable[[Values], str], dict[str, Way]]] = []
        self.root = self.first_piece(step)
        self._end(self.wire())
        for source, taken, ways in self.branches:
            self._add_branch(source, taken, ways)
        self.graph = compiled(self.builder, step, checkpointer, is_top=is_top)

    def first_piece(self, step: Step) -> Piece:
        return self.piece(step, None, "")

    def wire(self) -> After:
        return self.root.wire([self.add(BEGIN, self.root, self._begin, [START])])

    # What the pieces build with.

    def piece(self, step: Step, outer: Piece | None, place: str) -> Piece:
        return PIECES.get(step.kind, Whole)(step, self, outer, place)

    def add(self, label: str, piece: Piece, action: Action, *afters: After, **options: Any) -> str:
        """Add a node that starts once all of any one of `afters` have ended."""
        name = label = re.sub(r"[|:]|^_+", " ", label).strip() or "step"  # LangGraph's own signs
        number = 1
        while name in self.builder.nodes:
            number += 1
            name = f"{label} {number}"
        self.builder.add_node(name, Node(name, piece, action, **options))
        for after in afters:
            self.connect(after, name)
        return name

    def connect(self, after: After, name: str) -> None:
        if isinstance(after[0], Way):
            after[0].append(name)
        else:
            self.builder.add_edge(after[0] if len(after) == 1 else list(map(str, after)), name)

    def branch(
        self, source: str, taken: Callable[[Values], str], labels: Iterable[str]
    ) -> dict[str, Way]:
        ways = {label: Way() for label in labels}
        self.branches.append((source, taken, ways))
        return ways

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

    def with_subgraphs(self, step: Any) -> Any:
        """Give a policy's parts and a map's items subgraphs, so that their steps are saved too."""
        if step.kind == "map":
            return step.but(work=Items(step).work)
        if step.kind != "policy":
            return step
        parts = {place: step.adopt(part) for place, part in step.parts()}
        return step.but(**{place: _durable(part) for place, part in parts.items()})

    def given(self, now: Moment) -> Values:
        return stored(now.state, BEGIN)

    # The first and the last nodes.

    async def _begin(self, now: Moment) -> Values:
        inputs = {key: value for key, value in now.state.items() if key != RECORDS}
        run = now.run(self.root)
        if self.is_top and not (self.root.is_framed or isinstance(self.root, Whole)):
            if run.step.checked:
                checks.enter(inputs, run)
            else:
                checks.require_as_stock("input", run.step.input_keys, inputs)
        hidden = {key: value for key, value in inputs.items() if key in self.written}
        return recording(BEGIN, {"shown": [k for k in inputs if k not in hidden], "hidden": hidden})

    def _end(self, ends: After) -> None:
        if self.compensates:
            node = self.add("compensate", self.root, self._compensate, ends, is_last=True)
            ways = self.branch(node, _more_to_undo, ["again", "done"])
            self.connect([ways["again"]], node)
            ends = [ways["done"]]
        self.builder.add_edge(self.add("finish", self.root, self._finish, ends, is_last=True), END)

    async def _compensate(self, now: Moment) -> Values | None:
        if FAILURE not in now.records or not (owed := _owed(now.records)):
            return None
        name, run = next(reversed(owed)), now.run(self.root)
        error = now.call.errors[0] if now.call.errors else revived(now.records[FAILURE])
        run.undo = [_undo(owed[name], run)]
        await run.unwind(error)
        return recording(name, None)

    async def _finish(self, now: Moment) -> Values:
        if FAILURE in now.records:
            raise now.call.errors[0] if now.call.errors else revived(now.records[FAILURE])
        result = self.result(now)
        return ending(result if self.is_top else {"result": result, "undo": _owed(now.records)})

    def result(self, now: Moment) -> Any:
        return self.root.outputs(now)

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

    # As a subgraph.

    async def perform(self, given: Values, run: Run, shared: Any = None, width: Any = None) -> Any:
        """Run inside the node that is now running, whose checkpoints then include this graph's."""
        config: Any = (run if run.manager else run.parent or run).child_config()
        config["configurable"] = {**config["configurable"], CALL: Call(run.where, run, shared)}
        ended = await run.call(self.graph, "invoke", given, {**config, "max_concurrency": width})
        run.undo = [_undo(record, run) for record in ended["undo"].values()]
        return ended["result"]


class Items(Layout):
    """A MapChain's items: one task for each, in a graph of its own with its own concurrency."""

    def first_piece(self, step: Step) -> Piece:
        return Piece(step, self, None, "")

    def wire(self) -> After:
        self.body = _durable(self.root.step.adopt(self.root.step.chain))
        node = self.add("item", self.root, self._item)

        def send(state: Values) -> list[Send]:
            numbered = enumerate(state["items"], 1)
            return [Send(node, {"number": number, "item": item}) for number, item in numbered]

        self.builder.add_conditional_edges(START, send, [node])
        return [node]

    async def work(self, inputs: Values, run: Run) -> Values:
        step = self.root.step
        items, shared = await step.items(inputs, run), step.shared(inputs)
        results = await self.perform({"items": items}, run, shared, step.width) if items else []
        return {step.output_key: results}

    async def _item(self, now: Moment) -> Values:
        step, number = self.root.step, now.state["number"]
        run = step.part_run(f"item {number}", now.run(self.root))
        run.step = self.body
        outputs = await run.perform({**now.call.shared, step.taker: now.state["item"]})
        return merged(recording(str(number), step.result(outputs)), {RECORDS: undo_records(run)})

    def result(self, now: Moment) -> Any:
        return [now.records[str(number)] for number, _ in enumerate(now.state["items"], 1)]


def _durable(step: Step) -> Step:
    return step.but(perform=Layout(step).perform) if is_divisible(step) else step


def _compensates(step: Any) -> bool:
    if step.kind == "policy" and step.compensate is not None:
        return True
    return is_divisible(step) and any(_compensates(step.adopt(part)) for _, part in step.parts())


def _owed(records: Values) -> Values:
    return {name: record for name, record in records.items() if name.startswith(UNDO) and record}


def _more_to_undo(records: Values) -> str:
    return "again" if FAILURE in records and _owed(records) else "done"


def _undo(record: Values, run: Run) -> Undo:
    return Undo(run_at(root_of(run), record["places"]), record["values"])
