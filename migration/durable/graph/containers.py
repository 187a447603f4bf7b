"""The pieces that lay their parts out in the same graph: rows, forks, branches and cycles."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from ....chains.contract.order import upstream
from ....chains.steps import Values
from ....chains.steps.concurrency import under
from .compensation import holds_compensation
from .layout import After
from .nodes import Moment
from .piece import Piece, Work, nothing
from .state import CALLS, FAILURE, recording


class Several(Piece):
    """Parts that each start when those that they wait for have ended."""

    def wire_parts(self, after: After, waits: Sequence[set[int]], limit: int) -> After:
        self.parts = [self.part(place) for place, _ in self.step.parts()]
        self.hides_undo = limit > 1 and holds_compensation(self.step)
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
        layout, label = self.layout, self.label
        self.node = layout.add(f"choose {label}", self, self._select, after)
        paths = self.step.paths()
        self.parts = {place: self.part(place) for place, each in paths.items() if each is not None}
        ways = layout.branch(
            self.node, self._taken, [*paths, "failed"] if layout.compensates else paths
        )
        ends = []
        for place in layout.exclusively(ways):
            start: After = [ways[place]]
            ends.append(self.parts[place].wire(start) if place in self.parts else start)
        return [layout.add(f"join {label}", self, nothing, *ends)]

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
        layout, label = self.layout, self.label
        self.node = layout.add(f"round of {label}", self, self._begin_round, after)
        self.body = self.part("each round")
        test = layout.add(f"test {label}", self, self._test, self.body.wire([self.node]))
        done = layout.cycle(self.node, test, self._is_again)
        return [layout.add(f"end of {label}", self, nothing, done)]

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

    def _is_again(self, records: Values) -> bool:
        return FAILURE not in records and not records[self.node]["is_over"]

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
        self.node = self.layout.add(f"limits of {self.label}", self, self._start, after)
        self.body = self.part("chain")
        return [
            self.layout.add(f"end of {self.label}", self, self._end, self.body.wire([self.node]))
        ]

    async def _start(self, now: Moment) -> Values:
        return recording(self.node, time.time())

    async def _end(self, now: Moment) -> Values:
        run = now.run(self)
        await self.step.report(now.records.get(CALLS, {}).get(run.position, 0), run)
        return {}

    async def limiting(self, now: Moment, work: Work) -> Values:
        return await self.within_limits(now, partial(self._under_own, now, work))

    async def _under_own(self, now: Moment, work: Work) -> Values:
        run = now.run(self)
        fresh = self.step.scope(now.records[self.node], run)
        return await under(now.call.limits.setdefault(run.position, fresh), work, run)

    def written(self, now: Moment) -> Values:
        return self.body.outputs(now)
