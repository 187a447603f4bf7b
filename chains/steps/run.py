"""One call of one step: where it is, who listens, and whether it is sync or async."""

from __future__ import annotations

from collections.abc import Awaitable, Coroutine, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Callable, NamedTuple, TypeVar

from langchain_core.callbacks import AsyncCallbackManager, CallbackManager
from langchain_core.load import dumpd
from langchain_core.runnables import RunnableConfig

from ...callbacks.events import announce
from ...callbacks.logger import ChainLogger
from .._compat import SERIALIZES_CHAINS
from ..contract import ContractError
from ..contract.error import sentence
from ..contract.shape import path_to, top_level

if TYPE_CHECKING:
    from .base import Step

T = TypeVar("T")
Values = dict[str, Any]

# The parts of a config that describe one run, and so are not handed to its children.
OWN_CONFIG = ("callbacks", "tags", "metadata", "run_name", "run_id")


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
    takes_bare_value = False  # its container passes one value in and takes one value out
    tag: str | None = None
    wants: Sequence[Want] = ()
    memories: Mapping[str, Any] = {}  # the memory that each remembered key came from
    before_saving: Callable[[Values], Awaitable[None]] | None = None
    blamed: BaseException | None = None  # the error that a step below has answered for

    def __init__(self, step: Step, config: RunnableConfig, *, is_async: bool) -> None:
        super().__init__(step)
        self.config = config
        self.is_async = is_async

    def below(self, child: Any, place: str) -> Run:
        """Return the run of a child, not yet started."""
        run = Run(self.step.adopt(child), self.config, is_async=self.is_async)
        run.outer = run.parent = self
        run.place = place
        run.memories = self.memories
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
        try:
            return await self.step.perform(inputs, self)
        except Exception as error:
            self.blame(error)
            raise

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
        await self.tell("on_chain_error", error)

    async def _settled(self, result: Any) -> None:
        if self.is_async:
            await result

    def _callback_manager(self) -> Any:
        step, parent = self.step, self.parent
        if parent is None:
            inherited, config = self.config.get("callbacks"), self.config
        else:
            inherited, config = parent.callbacks(self.tag), {}
            has_own = step.callbacks or step.verbose or step.tags or step.metadata
            if inherited and not (has_own or parent.is_heard):
                return inherited  # `configure` would find nothing new, and is slow
        return (AsyncCallbackManager if self.is_async else CallbackManager).configure(
            with_loggers(inherited, step.callbacks),
            step.callbacks,
            step.verbose,
            config.get("tags"),
            step.tags,
            config.get("metadata"),
            step.metadata,
        )

    def _serialized(self, handlers: Sequence[Any]) -> Any:
        """Describe the chain as 0.1 does. That is most of stock's overhead, so only on demand."""
        source, name = self.step.source, self.step.run_name
        if source is None or all(isinstance(handler, ChainLogger) for handler in handlers):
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
