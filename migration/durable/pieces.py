"""How each kind of step is laid out as nodes and edges.

The steps themselves decide. A piece only asks them at the right node, records the answer, and
works out from the records what each part is given and what the whole has written.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from ...chains.contract.order import upstream
from ...chains.flows.approval import decision_in
from ...chains.steps import Values
from ...chains.steps.scope import SCOPE, Scope
from .nodes import Moment
from .positions import arrive, has_frame, undo_records
from .state import FAILURE, RECORDS, merged, recording, stored, storing

if TYPE_CHECKING:
    from .layout import After, Layout


class Piece:
    def __init__(self, step: Any, layout: Layout, outer: Piece | None, place: str) -> None:
        self.step, self.layout, self.outer, self._place = step, layout, outer, place
        self.is_framed = has_frame(step)

    # What each kind defines.

    def wire_inside(self, after: After) -> After:
        """Add the nodes, and return those that must all end before the next step starts."""
        raise NotImplementedError

    def given_to(self, part: Piece, now: Moment) -> Any:
        return self.inputs(now)

    def written(self, now: Moment) -> Values:
        raise NotImplementedError

    def place_of(self, part: Piece, now: Moment) -> str:
        return part._place

    def enter_own_limits(self, now: Moment, scopes: ExitStack) -> dict[str, Scope]:
        return {}

    # What they share.

    def part(self, place: str) -> Piece:
        return self.layout.piece(self.step.adopt(self.step.part(place)), self, place)

    def place(self, now: Moment) -> str:
        return self.outer.place_of(self, now) if self.outer else ""

    def enter_limits(self, now: Moment, scopes: ExitStack) -> dict[str, Scope]:
        if self.outer is None:
            return {}
        return {**self.outer.enter_limits(now, scopes), **self.outer.enter_own_limits(now, scopes)}

    def wire(self, after: After) -> After:
        if not self.is_framed:
            return self.wire_inside(after)
        self.entry = self.layout.add(f"enter {self.step.label}", self, self._enter, after)
        ends = self.wire_inside([self.entry])
        self.exit = self.layout.add(f"leave {self.step.label}", self, self._leave, ends)
        return [self.exit]

    def given(self, now: Moment) -> Any:
        return self.outer.given_to(self, now) if self.outer else self.layout.given(now)

    def keyed(self, now: Moment) -> Values:
        given = self.given(now)
        return given if isinstance(given, dict) else self.step.keyed(given, now.run(self))

    def inputs(self, now: Moment) -> Values:
        if ("inputs", self) not in now.known:
            added = now.records[self.entry] if self.is_framed else {}
            now.known["inputs", self] = {**self.keyed(now), **added}
        return dict(now.known["inputs", self])

    def outputs(self, now: Moment) -> Values:
        """Return what the step's `perform` would."""
        if ("outputs", self) not in now.known:
            outputs = now.records[self.exit] if self.is_framed else self.written(now)
            is_bare = now.run(self).only_outputs
            now.known["outputs", self] = outputs if is_bare else {**self.inputs(now), **outputs}
        return dict(now.known["outputs", self])

    async def _enter(self, now: Moment) -> Values:
        given = self.keyed(now)
        inputs = await arrive(given, now.run(self))
        added = {k: value for k, value in inputs.items() if given.get(k, self) is not value}
        return recording(self.entry, added)

    async def _leave(self, now: Moment) -> Values:
        outputs = await self.step.conclude(self.inputs(now), self.written(now), now.run(self))
        return recording(self.exit, outputs)


class Whole(Piece):
    """A step that runs in one node, memory and checks included."""

    def wire(self, after: After) -> After:
        self.is_framed = False
        self.public = self.layout.claim(self.step.output_keys)
        self.runner = self.layout.with_subgraphs(self.step)
        self.node = self.layout.add(self.step.label, self, self._perform, after)
        return [self.node]

    async def _perform(self, now: Moment) -> Values:
        run = now.run(self)
        run.step, run.manager = self.runner, None
        outputs = await run.perform(self.given(now))
        return merged(storing(self.node, outputs, self.public), {RECORDS: undo_records(run)})

    def outputs(self, now: Moment) -> Values:
        return stored(now.state, self.node)


class Several(Piece):
    """Parts that each start when those that they wait for have ended."""

    def wire_parts(self, after: After, waits: Sequence[set[int]], limit: int) -> After:
        self.parts = [self.part(place) for place, _ in self.step.parts()]
        # Waiting for the part that is `limit` places back keeps at most `limit` running.
        waits = [
            {*each, index - limit} if index >= limit else each for index, each in enumerate(waits)
        ]
        before = upstream(waits)
        ends: list[After] = []

        def latest(indexes: Any) -> After:
            implied = {earlier for index in indexes for earlier in before[index]}
            return [node for index in sorted(set(indexes) - implied) for node in ends[index]]

        for part, earlier in zip(self.parts, waits):
            ends.append(part.wire(latest(earlier) or after))
        return latest(range(len(self.parts))) or after


class Row(Several):
    def wire_inside(self, after: After) -> After:
        count, limit = len(self.step.chains), self.step.max_concurrency
        waits = self.step.waits() if limit > 1 else [set() for _ in range(count)]
        self.sees = upstream(waits) if limit > 1 else [range(index) for index in range(count)]
        return self.wire_parts(after, waits, limit)

    def given_to(self, part: Piece, now: Moment) -> Values:
        return self._known(self.sees[self.parts.index(part)], now)

    def written(self, now: Moment) -> Values:
        known = self._known(range(len(self.parts)), now)
        return {key: known[key] for key in self.step.output_keys}

    def _known(self, indexes: Sequence[int], now: Moment) -> Values:
        known = self.inputs(now)
        for index in indexes:
            known.update(self.parts[index].outputs(now))
        return known


class Relay(Several):
    """A SimpleSequentialChain."""

    def wire_inside(self, after: After) -> After:
        return self.wire_parts(after, [set() for _ in self.step.chains], 1)

    def given_to(self, part: Piece, now: Moment) -> Any:
        return self._value_before(self.parts.index(part), now)

    def written(self, now: Moment) -> Values:
        return {self.step.output_key: self._value_before(len(self.parts), now)}

    def _value_before(self, index: int, now: Moment) -> Any:
        value = self.inputs(now)[self.step.input_key]
        for part in self.parts[:index]:  # in order, so that working it out does not recurse
            value = self.step.passed_on(part.outputs(now)[part.step.output_keys[0]])
        return value


class Fork(Several):
    def wire_inside(self, after: After) -> After:
        waits = self.step.waits()
        return self.wire_parts(after, waits, self.step.max_concurrency or len(waits))

    def written(self, now: Moment) -> Values:
        return {key: part.outputs(now)[key] for part in self.parts for key in part.step.output_keys}


class Choice(Piece):
    """A ConditionalChain or a router's switch."""

    def wire_inside(self, after: After) -> After:
        layout, label = self.layout, self.step.label
        self.node = layout.add(f"choose {label}", self, self._select, after)
        paths = self.step.paths()
        self.parts = {place: self.part(place) for place, each in paths.items() if each is not None}
        ways = layout.branch(self.node, self._taken, [*paths, *layout.ways_out])
        ends = []
        for place in layout.exclusively(ways):
            start: After = [ways[place]]
            ends.append(self.parts[place].wire(start) if place in self.parts else start)
        return [layout.add(f"join {label}", self, _nothing, *ends)]

    async def _select(self, now: Moment) -> Values:
        return recording(self.node, await self.step.select(self.inputs(now), now.run(self)))

    def _taken(self, records: Values) -> str:
        return "failed" if FAILURE in records else str(records[self.node]["place"])

    def given_to(self, part: Piece, now: Moment) -> Any:
        return self.step.hand_over(now.records[self.node], self.inputs(now), now.run(part))

    def written(self, now: Moment) -> Values:
        choice = now.records[self.node]
        outputs = self.parts[choice["place"]].outputs(now) if choice["place"] in self.parts else {}
        return self.step.settle(choice, self.inputs(now), outputs, now.run(self))  # type: ignore[no-any-return]


class Cycle(Piece):
    def wire_inside(self, after: After) -> After:
        layout, label = self.layout, self.step.label
        self.node = layout.add(f"round of {label}", self, self._begin_round, after)
        self.body = self.part("each round")
        test = layout.add(f"test {label}", self, self._test, self.body.wire([self.node]))
        ways = layout.branch(test, self._taken, ["again", "done"])
        layout.connect([ways["again"]], self.node)
        return [layout.add(f"end of {label}", self, _nothing, [ways["done"]])]

    async def _begin_round(self, now: Moment) -> Values:
        last = now.records.get(self.node)
        if last is None or last["is_over"]:  # an outer loop may have been here before
            number, previous = 1, {}
        else:
            number, previous = last["round"] + 1, self.body.outputs(now)
        await self.step.begin_round(number, now.run(self))
        return recording(self.node, {"round": number, "previous": previous, "is_over": False})

    async def _test(self, now: Moment) -> Values:
        record = now.records[self.node]
        values = {**self.body.given(now), **self.body.outputs(now)}
        ended = {"values": values, "round": record["round"]}
        is_over = await self.step.is_over(ended, now.run(self))
        return recording(self.node, {**record, "is_over": is_over})

    def _taken(self, records: Values) -> str:
        return "done" if FAILURE in records or records[self.node]["is_over"] else "again"

    def place_of(self, part: Piece, now: Moment) -> str:
        return f"round {now.records[self.node]['round']}"

    def given_to(self, part: Piece, now: Moment) -> Any:
        record = now.records[self.node]
        return self.step.round_inputs(self.inputs(now), record["previous"], record["round"])

    def written(self, now: Moment) -> Values:
        return self.step.result(self.body.outputs(now), now.records[self.node]["round"])  # type: ignore[no-any-return]


class Renamed(Piece):
    def wire_inside(self, after: After) -> After:
        self.body = self.part("chain")
        return self.body.wire(after)

    def given_to(self, part: Piece, now: Moment) -> Any:
        return self.step.inward(self.inputs(now))

    def written(self, now: Moment) -> Values:
        return self.step.outward(self.body.outputs(now))  # type: ignore[no-any-return]


class Limited(Piece):
    def wire_inside(self, after: After) -> After:
        self.node = self.layout.add(f"limits of {self.step.label}", self, self._start, after)
        self.body = self.part("chain")
        return self.body.wire([self.node])

    async def _start(self, now: Moment) -> Values:
        return recording(self.node, time.time())

    def enter_own_limits(self, now: Moment, scopes: ExitStack) -> dict[str, Scope]:
        run = now.run(self)
        name = f"|calls {run.identity}|"
        if name not in now.call.limits:
            scope = self.step.scope(now.records[self.node], run)
            scope.calls = max(
                (n for key, n in now.records.items() if key.startswith(name)), default=0
            )
            now.call.limits.setdefault(name, scope)  # a node beside this one may have been first
        scopes.enter_context(now.call.limits[name].entered())
        return {name: now.call.limits[name]}

    def written(self, now: Moment) -> Values:
        return self.body.outputs(now)


class Pause(Piece):
    """An Approval. A node of its own saves the request, so the deadline outlives a restart."""

    def wire_inside(self, after: After) -> After:
        self.public = self.layout.claim(self.step.output_keys)
        self.asking = self.layout.add(f"request {self.step.label}", self, self._request, after)
        self.node = self.layout.add(self.step.label, self, self._wait, [self.asking])
        return [self.node]

    async def _request(self, now: Moment) -> Values | None:
        if scope := SCOPE.get():
            scope.check()
        if not now.saver:
            return None
        request = await self.step.request(self.inputs(now), now.run(self))
        deadline = self.step.timeout and time.time() + self.step.timeout
        return recording(self.asking, {**request, "deadline": deadline})

    async def _wait(self, now: Moment) -> Values:
        run = now.run(self)
        if not now.saver:  # nothing could resume the run
            return storing(self.node, await self.step.work(self.inputs(now), run), self.public)
        request, decision = now.records[self.asking], None
        is_late = bool(request["deadline"]) and time.time() >= request["deadline"]
        with contextlib.suppress(*[GraphInterrupt] if is_late else []):
            # LangGraph replays each earlier answer, so to raise at a bad one would be for good.
            while (decision := decision_in(interrupt(request))) is None:
                request = {**request, "problem": "Answer with True or False."}
        outputs = await self.step.settle(decision, run, is_late=is_late)
        return storing(self.node, outputs, self.public)

    def written(self, now: Moment) -> Values:
        return stored(now.state, self.node)


async def _nothing(now: Moment) -> None:
    return None


PIECES: dict[str, type[Piece]] = {
    "sequence": Row,
    "simple_sequence": Relay,
    "parallel": Fork,
    "conditional": Choice,
    "switch": Choice,
    "loop": Cycle,
    "rename": Renamed,
    "limits": Limited,
    "approval": Pause,
}
