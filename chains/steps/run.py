"""One call of one step: where it is, who listens, and whether it is sync or async."""

from __future__ import annotations

import copy
import hashlib
import itertools
import time
import uuid
from collections.abc import Awaitable, Coroutine, Mapping, Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any, Callable, NamedTuple, TypeVar

from langchain_core.callbacks import AsyncCallbackManager, CallbackManager
from langchain_core.load import dumpd
from langchain_core.runnables import RunnableConfig

from ...callbacks.events import announce
from ...callbacks.failures import failure_fields, is_pause
from ...callbacks.logger import ChainLogger
from .._compat import SERIALIZES_CHAINS
from ..contract import ContractError
from ..contract.error import sentence
from ..contract.shape import path_to, top_level
from .scope import SCOPE, Scope, abandoned, unrestricted
from .waiting import sleep, uninterrupted

if TYPE_CHECKING:
    from .base import Step

T = TypeVar("T")
Values = dict[str, Any]

# The parts of a config that describe one run, and so are not handed to its children.
OWN_CONFIG = ("callbacks", "tags", "metadata", "run_name", "run_id")

# The run whose own code, such as a transform's function, is now running.
RUNNING: ContextVar[Run | None] = ContextVar("chainkeep_running", default=None)


class Answer(NamedTuple):
    """What a model step made of one reply."""

    value: Any
    prompt: str = ""
    cut_off: bool = False


class Want(NamedTuple):
    """An outer step's interest in a key, handed down to the model step that writes it."""

    key: str
    # Returns a complaint to send back to the model, or None to accept its answer.
    review: Callable[[Answer], Awaitable[str | None]] | None = None
    # Takes each token as it comes.
    sink: Callable[[str], Awaitable[None]] | None = None


class Undo(NamedTuple):
    """A compensation that is due if a later step fails."""

    run: Run
    values: Values


class Place:
    """A step's position in the tree. Only errors need it spelled out."""

    def __init__(self, step: Step, parent: Place | None = None, place: str = "") -> None:
        self.step = step
        self.outer = parent
        self.place = place

    @property
    def path(self) -> str:
        return path_to(self.outer.path, self.place, self.step.label) if self.outer else ""

    @property
    def where(self) -> str:
        return self.path or top_level(self.step.title, self.step.label)

    def violation(self, keys: Sequence[str], problem: str, *advice: str | None) -> ContractError:
        return ContractError(sentence(self.where, problem, *advice), self.where, keys)


class Run(Place):
    manager: Any = None  # LangChain's run manager, once the run is open
    parent: Run | None = None
    only_outputs = False
    takes_bare_value = False  # it is passed one value, so no other step shares its inputs
    tag: str | None = None
    wants: Sequence[Want] = ()
    memories: Mapping[str, Any] = {}  # the memory that each remembered key came from
    before_saving: Callable[[Values], Awaitable[None]] | None = None
    blamed: BaseException | None = None  # the error that a step below has answered for
    caller: Run | None = None  # for an outermost run, the step whose own code has called it
    seed = ""  # for an outermost run, what tells it from every other
    undo: Sequence[Undo] = ()
    clock: Callable[[], float] = time.time

    def __init__(self, step: Step, config: RunnableConfig, *, is_async: bool) -> None:
        super().__init__(step)
        self.config = config
        self.is_async = is_async
        self.undone: dict[str, int] = {}  # compensations so far, by position; shared by all runs

    def below(self, child: Any, place: str) -> Run:
        """Return the run of a child, not yet started."""
        run = type(self)(self.step.adopt(child), self.config, is_async=self.is_async)
        run.outer = run.parent = self
        run.place = place
        run.memories, run.undone = self.memories, self.undone
        return run

    async def child(
        self,
        child: Any,
        inputs: Any,
        place: str,
        *,
        wants: Sequence[Want] = (),
        only_outputs: bool = True,
    ) -> Values:
        run = self.below(child, place)
        run.wants, run.only_outputs = wants, only_outputs
        return await run.perform(inputs)

    async def perform(self, inputs: Any) -> Values:
        if scope := SCOPE.get():
            scope.check()
        running, has_own_code = RUNNING.get(), self.step.kind in ("transform", "other")
        if running and self.parent is None:
            self.caller, self.undone = running, running.undone
            calls = vars(running).setdefault("calls", itertools.count(1))
            self.seed = self.seed or f"{running.identity}/call {next(calls)}"
        if has_own_code:
            RUNNING.set(self)
        try:
            outputs = await self.step.perform(inputs, self)
        except BaseException as error:
            if isinstance(error, Exception):
                self.blame(error)
            await self.unwind(error)
            raise
        finally:
            if has_own_code:
                RUNNING.set(running)  # not `reset`: a stream may end in another context
        if self.undo and (scope := abandoned()):
            await self.unwind(TimeoutError(f"{scope.owner} timed out."))
        elif self.undo and (outer := self.parent or self.caller):
            outer.owe(self.undo)
        return outputs

    @property
    def identity(self) -> str:
        """The same in every attempt at this step, until it has been compensated."""
        position = self.position
        return position + "'" * self.undone.get(position, 0)

    @property
    def position(self) -> str:
        """Different for each run, step, round and item."""
        if self.parent:
            return f"{self.parent.identity}/{self.place}"
        return self.seed or str(vars(self).setdefault("new_seed", uuid.uuid4().hex))

    def owe(self, undo: Sequence[Undo]) -> None:
        vars(self).setdefault("undo", []).extend(undo)  # one list, whichever thread comes first

    async def unwind(self, error: BaseException) -> None:
        """Compensate for the steps that finished here, the latest first."""
        is_exit = isinstance(error, (KeyboardInterrupt, SystemExit, GeneratorExit))
        if self.undo and not is_exit and not is_pause(error):
            with unrestricted():
                undoing = self._compensate(error)
                await (uninterrupted(undoing) if self.is_async else undoing)

    async def _compensate(self, error: BaseException) -> None:
        owed, self.undo = self.undo, []
        for run, values in reversed(owed):
            undoing = copy.copy(run)
            undoing.manager = self.manager
            running = RUNNING.set(undoing)
            try:
                await run.step.undo(values, undoing)  # type: ignore[attr-defined]
            except Exception as failure:  # the others are still due, and the first error matters
                vars(error).setdefault("compensation_errors", []).append(failure)
                note = f"The compensation of {run.where} failed too: {type(failure).__name__}."
                vars(error).setdefault("__notes__", []).append(note)
                await self.announce(
                    "compensation.failed", step=run.where, **failure_fields(failure)
                )
            else:
                self.undone[run.position] = self.undone.get(run.position, 0) + 1
                await self.announce("step.compensated", step=run.where)
            finally:
                RUNNING.reset(running)

    async def sleep(self, seconds: float, scope: Scope) -> None:
        await sleep(seconds, scope, is_async=self.is_async)

    async def call(self, owner: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        """Call `method`, or in an async run its twin that starts with "a"."""
        if self.is_async:
            return await getattr(owner, f"a{method}")(*args, **kwargs)
        return getattr(owner, method)(*args, **kwargs)

    @property
    def is_heard(self) -> bool:
        return self.manager is not None and bool(self.manager.handlers)

    def callbacks(self, tag: str | None = None) -> Any:
        return None if self.manager is None else self.manager.get_child(tag)

    def child_config(self, tag: str | None = None) -> RunnableConfig:
        config: Any = {key: value for key, value in self.config.items() if key not in OWN_CONFIG}
        config["callbacks"] = self.callbacks(tag)
        return config  # type: ignore[no-any-return]

    async def open(self, inputs: Values) -> None:
        step, manager = self.step, self._callback_manager()
        config = {} if self.parent else self.config
        name = config.get("run_name") or step.run_name
        serialized = self._serialized(manager.handlers) if SERIALIZES_CHAINS else None
        started = manager.on_chain_start(serialized, inputs, config.get("run_id"), name=name)
        self.manager = await started if self.is_async else started

    async def tell(self, event: str, *args: Any, **kwargs: Any) -> None:
        if self.is_heard:
            await self._settled(getattr(self.manager, event)(*args, **kwargs))

    async def announce(self, event: str, **fields: Any) -> None:
        if self.is_heard:
            await self._settled(announce(self.manager, event, **fields))

    async def fail(self, error: BaseException, inputs: Values) -> None:
        if isinstance(error, ContractError) and self.manager is None:
            await self.open(inputs)  # refused at the door, which the log must still show
        await self.unwind(error)
        await self.tell("on_chain_error", error)

    async def _settled(self, result: Any) -> None:
        if self.is_async:
            await result

    def _callback_manager(self) -> Any:
        step, parent = self.step, self.parent
        if parent is None:
            inherited, config = self.config.get("callbacks"), self.config
        else:
            has_own = step.callbacks or step.verbose or step.tags or step.metadata
            if parent.manager and not (has_own or parent.is_heard):
                # `configure` would find nothing new, and is slow.
                return parent.callbacks(self.tag) if self.tag else parent._unheard_callbacks
            inherited, config = parent.callbacks(self.tag), {}
        return (AsyncCallbackManager if self.is_async else CallbackManager).configure(
            with_loggers(inherited, step.callbacks),
            step.callbacks,
            step.verbose,
            config.get("tags"),
            step.tags,
            config.get("metadata"),
            step.metadata,
        )

    @cached_property
    def _unheard_callbacks(self) -> Any:
        return self.callbacks()  # with no handlers, one manager serves every child

    def _serialized(self, handlers: Sequence[Any]) -> Any:
        """Describe the chain as 0.1 does. That is most of stock's overhead, so only on demand."""
        source, name = self.step.source, self.step.run_name
        if source is None or all(isinstance(each, (ChainLogger, Scope)) for each in handlers):
            return {"lc": 1, "type": "not_implemented", "id": ["chainkeep", name], "name": name}
        return dumpd(source)

    def blame(self, error: Any) -> None:
        """Let the caller learn which step failed, without changing the error's type."""
        if self.parent:
            self.parent.blamed = error
        if self.blamed is error or self.parent is None:
            return
        vars(error).update(failed_step=self.where, completed_outputs={})
        note = f"Raised in {self.where}."
        if self.parent.step.checked and not isinstance(error, ContractError):
            notes = vars(error).setdefault("__notes__", [])  # shown from Python 3.11 on
            if note not in notes:
                notes.append(note)


def idempotency_key() -> str:
    """Return a key for the side effect of the step that is now running.

    It is the same when the step is retried or resumed, and differs between runs, steps, rounds
    and items. A step that has been compensated gets a new one, since its effect is wanted anew.
    """
    if (run := RUNNING.get()) is None:
        raise RuntimeError("idempotency_key() works only in the code of a chainkeep step.")
    return hashlib.sha256(run.identity.encode(errors="replace")).hexdigest()[:32]


def with_loggers(inherited: Any, own: Any) -> Any:
    """Add a constructor's ChainLoggers to the callbacks that children inherit."""
    loggers = [h for h in getattr(own, "handlers", own) or () if isinstance(h, ChainLogger)]
    if not loggers:
        return inherited
    manager = CallbackManager.configure(inherited)
    for logger in loggers:
        manager.add_handler(logger, inherit=True)
    return manager


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
    except RuntimeError as error:
        # Python turns a StopIteration from the user's code into this on its way out.
        if not (isinstance(error.__cause__, StopIteration) and "coroutine" in str(error)):
            raise
        stopped = error.__cause__
    else:
        raise AssertionError("a sync run awaited something asynchronous")
    raise stopped
