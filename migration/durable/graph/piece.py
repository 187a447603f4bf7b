"""One step's part of a graph.

The step itself decides. Its piece only asks it at the right node, records the answer, and works
out from the records what each part is given and what the whole has written.
"""

from __future__ import annotations

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, Callable

from ....chains.steps import Values
from ..positions import arrive, has_frame, stable_label
from .nodes import Moment
from .state import recording

if TYPE_CHECKING:
    from .layout import After, Layout

Work = Callable[[], Coroutine[Any, Any, Values]]


class Piece:
    # Whether compensations inside it can be owed, or paid, without a failing node seeing that.
    hides_undo = False

    def __init__(self, step: Any, layout: Layout, outer: Piece | None, place: str) -> None:
        self.step, self.layout, self.outer, self._place = step, layout, outer, place
        self.label, self.is_framed = stable_label(step), has_frame(step)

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

    async def limiting(self, now: Moment, work: Work) -> Values:
        """Do the work of a node inside this step."""
        return await self.within_limits(now, work)

    # What they share.

    def part(self, place: str) -> Piece:
        step = self.step.adopt(self.step.part(place))
        return self.layout.piece_for(step)(step, self.layout, self, place)

    def place(self, now: Moment) -> str:
        return self.outer.place_of(self, now) if self.outer else ""

    def may_hide_undo(self) -> bool:
        return self.hides_undo or (self.outer is not None and self.outer.may_hide_undo())

    async def within_limits(self, now: Moment, work: Work) -> Values:
        return await (self.outer.limiting(now, work) if self.outer else work())

    def wire(self, after: After) -> After:
        if not self.is_framed:
            return self.wire_inside(after)
        self.entry = self.layout.add(f"enter {self.label}", self, self._enter, after)
        ends = self.wire_inside([self.entry])
        self.exit = self.layout.add(f"leave {self.label}", self, self._leave, ends)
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


async def nothing(now: Moment) -> Values:
    """The action of a node that is only there for edges to meet in."""
    return {}
