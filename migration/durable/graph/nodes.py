"""What every node of a graph does around its own work: callbacks, limits and failure."""

from __future__ import annotations

import copy
from collections.abc import Awaitable
from functools import partial
from typing import TYPE_CHECKING, Any, Callable

from langchain_core.callbacks import AsyncCallbackManagerForChainRun, CallbackManagerForChainRun
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config

from ....callbacks.failures import is_pause
from ....chains.steps import Run, Values, finish
from ....chains.steps.scope import SCOPE, Halt, Scope
from ..errors import described, revived
from ..positions import part_run
from .compensation import owed
from .saving import until_saved
from .state import CALLS, FAILURE, RECORDS, SEED, UNDO, UNDONE, higher, merged, recording

if TYPE_CHECKING:
    from .piece import Piece

CALL = "__chainkeep_call"  # LangGraph saves no key of a config that starts like this

Action = Callable[["Moment"], Awaitable[Values]]


class Call:
    """What the nodes share during one call of a graph. None of it outlives the process."""

    def __init__(self, title: str, outer: Run | None = None, shared: Values | None = None) -> None:
        self.outer = outer  # for a subgraph, the run that it stands for
        self.shared = shared or {}  # for a map's items, what all of them are given
        self.scope = Scope(title)
        self.undone = outer.undone if outer else {}
        self.undo: Values = {}  # the records of what is owed, in case the call is cut short
        self.saved: set[str] = set()
        self.limits: dict[str, Scope] = {}
        self.errors: list[BaseException] = []


class Moment:
    """The run as one node sees it."""

    def __init__(self, state: Values, config: Any, *, is_async: bool) -> None:
        self.state, self.config, self.is_async = state, config, is_async
        self.records: Values = state.get(RECORDS, {})
        self.call: Call = config["configurable"][CALL]
        self.saver = config["configurable"].get("__pregel_checkpointer")
        self.known: dict[tuple[str, Piece], Any] = {}

    def run(self, piece: Piece) -> Run:
        if ("run", piece) not in self.known:
            outer = piece.outer
            run = part_run(self.run(outer), piece.place(self)) if outer else self._first_run(piece)
            self.known["run", piece] = run
        return self.known["run", piece]  # type: ignore[no-any-return]

    def failure(self) -> BaseException:
        """Return the error that ended the run: the very one, if it was raised in this call."""
        return self.call.errors[0] if self.call.errors else revived(self.records[FAILURE])

    def _first_run(self, piece: Piece) -> Run:
        run = Run(piece.step, self.config, is_async=self.is_async)
        run.undone = self.call.undone
        run.manager, run.seed = self._manager(), self.records.get(SEED, "")
        if (twin := self.call.outer) and twin.parent:
            for name in ("place", "only_outputs", "takes_bare_value", "wants", "memories"):
                setattr(run, name, getattr(twin, name))
            run.outer = run.parent = copy.copy(twin.parent)
            run.parent.manager, run.parent.config, run.parent.undo = run.manager, self.config, []
        elif twin:
            run.seed = twin.seed
        return run

    def _manager(self) -> Any:
        """Return a run manager for the run that LangGraph has opened for this node."""
        kind = AsyncCallbackManagerForChainRun if self.is_async else CallbackManagerForChainRun
        given = self.config["callbacks"]
        names = ("inheritable_handlers", "inheritable_tags", "inheritable_metadata", "handlers")
        return kind(run_id=given.parent_run_id, **{name: getattr(given, name) for name in names})


class Node(Runnable[Values, Any]):
    def __init__(self, name: str, piece: Piece, action: Action, *, is_last: bool = False) -> None:
        self.name, self.piece, self.action = name, piece, action
        self.is_last = is_last  # it also runs after a failure

    def invoke(self, input: Values, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return finish(self._act(Moment(input, config, is_async=False)))

    async def ainvoke(
        self, input: Values, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        token = var_child_runnable_config.set(config)  # before Python 3.11, LangGraph cannot
        try:
            return await self._act(Moment(input, config, is_async=True))
        finally:
            var_child_runnable_config.reset(token)

    async def _act(self, now: Moment) -> Values | None:
        await until_saved(now, self.piece.layout.root)
        if self.is_last:
            return await self._counted(now)
        if FAILURE in now.records:
            return None
        try:
            with now.call.scope.entered():
                return await self.piece.within_limits(now, partial(self._counted, now))
        except (Exception, Halt) as error:
            if is_pause(error):
                raise
            cause = error.error if isinstance(error, Halt) else error
            now.call.errors.append(error)
            now.call.scope.stop(cause)
            if not (owed(now.records) or self.piece.may_hide_undo()):
                raise  # with nothing to compensate, the run can be resumed
            return recording(FAILURE, described(cause))

    async def _counted(self, now: Moment) -> Values:
        """Act, with the counts of model calls and compensations carried on from earlier calls."""
        scopes = (SCOPE.get() or now.call.scope).lineage
        budgets = [scope for scope in scopes if scope.position]
        for scope in budgets:
            if (spent := now.records.get(CALLS, {}).get(scope.position, 0)) > scope.calls:
                scope.calls = spent
        now.call.undone.update(higher(now.records.get(UNDONE, {}), now.call.undone))
        now.call.undo.update(owed(now.records))
        update = await self.action(now)
        counts = {
            CALLS: {scope.position: scope.calls for scope in budgets},
            UNDONE: {**now.call.undone},
        }
        if RECORDS in update and update[RECORDS] is None:  # the run is over
            return update
        now.call.undo.update(
            {k: v for k, v in update.get(RECORDS, {}).items() if k.startswith(UNDO)}
        )
        return merged(update, {RECORDS: {name: each for name, each in counts.items() if each}})
