"""Graphs that run inside one node, so that the steps of an attempt or an item are saved too."""

from __future__ import annotations

import asyncio
from typing import Any

from langgraph.graph import START
from langgraph.types import Send

from ....chains.steps import Run, Step, Values
from ....chains.steps.scope import abandoned
from ..positions import is_divisible
from .compensation import owed, owing, undo_of
from .layout import NO_LIMIT, After, Layout, PieceFor
from .nodes import CALL, Call, Moment
from .piece import Piece
from .state import beginning, merged, recording


class Subgraph(Layout):
    def __init__(self, step: Step, piece_for: PieceFor) -> None:
        super().__init__(step, piece_for)
        self.graph = self.builder.compile(name=step.name or step.title)

    async def perform(self, given: Values, run: Run, shared: Any = None, width: int = 0) -> Any:
        config: Any = (run if run.manager else run.parent or run).child_config()
        call = Call(run.where, run, shared)
        options = {**config["configurable"], CALL: call}
        if options.get("checkpoint_id") is None:
            # LangGraph up to 1.0 takes the mere key for a replay, and repeats finished tasks.
            options.pop("checkpoint_id", None)
        width = width or len(self.builder.nodes)
        config.update(configurable=options, recursion_limit=NO_LIMIT, max_concurrency=width)
        try:
            ended = await run.call(self.graph, "invoke", beginning(given), config)
        except asyncio.CancelledError:
            if abandoned():  # it timed out, so its own node will never compensate
                run.undo = [undo_of(record, run) for record in owed(call.undo).values()]
            raise
        run.undo = [undo_of(record, run) for record in ended["undo"].values()]
        return ended["result"]

    def result(self, now: Moment) -> Values:
        return {"result": self.outputs(now), "undo": owed(now.records)}

    def outputs(self, now: Moment) -> Any:
        return self.root.outputs(now)


class Items(Subgraph):
    """A MapChain's items: one task for each, in a graph of its own with its own concurrency."""

    def first_piece(self, step: Step) -> Piece:
        return Piece(step, self, None, "")

    def wire(self) -> After:
        self.root.hides_undo = self.compensates  # a task sees only its own item
        self.body = Subgraph(self.root.step.adopt(self.root.step.chain), self.piece_for)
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
        # LangGraph saves a task's own result only when every queued task has run: too late.
        if now.saver or is_divisible(run.step):
            run.step = run.step.but(perform=self.body.perform)
        outputs = await run.perform({**now.call.shared, step.taker: now.state["item"]})
        return merged(recording(str(number), step.result(outputs)), owing(run))

    def outputs(self, now: Moment) -> Any:
        return [now.records[str(number)] for number, _ in enumerate(now.state["items"], 1)]
