"""The pieces whose nodes give the chain's values: steps, attempts and approvals."""

from __future__ import annotations

import contextlib
import time

from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from ....chains.flows.approval import decision_in
from ....chains.flows.policy import FIRST_TURN
from ....chains.steps import Step, Values
from ....chains.steps.scope import SCOPE
from ..positions import is_divisible
from .compensation import holds_compensation, owing
from .layout import After
from .nodes import Moment
from .piece import Piece, nothing
from .state import FAILURE, merged, recording, stored, storing
from .subgraphs import Items, Subgraph


class Whole(Piece):
    """A step that runs in one node, memory and checks included."""

    def wire(self, after: After) -> After:
        self.is_framed = False
        self.public = self.layout.claim(self.step.output_keys)
        self.runner, self.hides_undo = self.step, holds_compensation(self.step)
        if self.step.kind == "map":
            self.runner = self.step.but(work=Items(self.step, self.layout.piece_for).work)
        self.node = self.layout.add(self.label, self, self._perform, after)
        return [self.node]

    async def _perform(self, now: Moment) -> Values:
        run = now.run(self)
        run.step, run.manager = self.runner, None
        outputs = await run.perform(self.given(now))
        return merged(storing(self.node, outputs, self.public), owing(run))

    def outputs(self, now: Moment) -> Values:
        return stored(now.state, self.node)


class Attempts(Piece):
    """A StepPolicy around other steps. A resumed run goes on with the attempt that it was in."""

    def wire_inside(self, after: After) -> After:
        step, layout = self.step, self.layout
        self.runner = step.but(**{place: self._saving(step.adopt(p)) for place, p in step.parts()})
        self.hides_undo = holds_compensation(step)
        self.public = layout.claim(step.output_keys)
        self.node = layout.add(self.label, self, self._attempt, after)
        self.turn = f"|turn {self.node}"
        done = layout.cycle(self.node, self.node, self._is_again)
        return [layout.add(f"end of {self.label}", self, nothing, done)]

    def _saving(self, part: Step) -> Step:
        if not is_divisible(part):
            return part
        return part.but(perform=Subgraph(part, self.layout.piece_for).perform)

    async def _attempt(self, now: Moment) -> Values:
        run, turn = now.run(self), now.records.get(self.turn) or FIRST_TURN
        run.step = self.runner
        try:
            outputs = await self.runner.attempt(turn, self.inputs(now), run)
        except Exception as error:
            if (following := await self.runner.turn_after(turn, error, run)) is None:
                raise
            return recording(self.turn, following)
        update = merged(storing(self.node, outputs, self.public), owing(run))
        return merged(update, recording(self.turn, None))

    def _is_again(self, records: Values) -> bool:
        return FAILURE not in records and bool(records[self.turn])

    def written(self, now: Moment) -> Values:
        return stored(now.state, self.node)


class Pause(Piece):
    """An Approval. A node of its own saves the request, so the deadline outlives a restart."""

    def wire_inside(self, after: After) -> After:
        self.public = self.layout.claim(self.step.output_keys)
        self.asking = self.layout.add(f"request {self.label}", self, self._request, after)
        self.node = self.layout.add(self.label, self, self._wait, [self.asking])
        return [self.node]

    async def _request(self, now: Moment) -> Values:
        if scope := SCOPE.get():
            scope.check()
        if not now.saver:
            return {}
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
