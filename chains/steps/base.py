"""What every step does around its own work: memory, checks and callbacks."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from langchain_core.globals import get_verbose
from langchain_core.outputs import RunInfo
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.runnables.graph import Graph, Node
from typing_extensions import dataclass_transform

from .._compat import schema_of_keys
from ..contract import Shape, faults
from ..contract.shape import Kind, step_label
from . import adoption, checks, memory, streaming
from .run import Place, Run, Values, finish

if TYPE_CHECKING:
    from ..contract.report import Contract

S = TypeVar("S", bound="Step")


@dataclass_transform(kw_only_default=True, eq_default=False)
class Declared:
    """Takes each annotated attribute as a keyword, as the legacy classes do."""

    _fields: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        hints = getattr(cls, "__annotations__", {})
        cls._fields |= {name for name, hint in hints.items() if "ClassVar" not in str(hint)}

    def __init__(self, **fields: Any) -> None:
        if manager := fields.pop("callback_manager", None):  # the older name
            fields["callbacks"] = manager
        self.refuse_arguments(type(self).__name__, fields)
        vars(self).update(fields)
        self._built()

    @classmethod
    def refuse_arguments(cls, title: str, fields: Values) -> None:
        if unknown := sorted(fields.keys() - cls._fields):
            raise TypeError(f"{title} takes no argument {unknown[0]!r}")
        if missing := sorted(
            name for name in cls._fields - fields.keys() if not hasattr(cls, name)
        ):
            raise TypeError(f"{title} needs the argument {missing[0]!r}")

    def _built(self) -> None:
        """Complete and check the fields."""


class Step(Declared, Runnable[Any, Values]):
    """A legacy chain's behaviour, as a plain Runnable."""

    name: str | None = None
    memory: Any = None
    callbacks: Any = None
    verbose: Any = None
    tags: list[str] | None = None
    metadata: Values | None = None
    # The wrappers' behaviour in place of stock's. The options below need it.
    checked: bool = False
    input_model: Any = None
    output_model: Any = None
    forbid_extra_inputs: bool = False

    kind: ClassVar[Kind] = "other"
    # The stock classes whose behaviour this one has, as `_compat.legacy` names them.
    replaces: ClassVar[Sequence[str]] = ()
    # Whether a wrapper runs those as this step too. If not, only `to_lcel` makes it from them.
    stands_in: ClassVar[bool] = True
    # What a subclass of those may override and still be this step: `over` reads it.
    reads_overrides: ClassVar[Sequence[str]] = ()
    # A container's methods that call the user's code, which Temporal runs as activities.
    effects: ClassVar[Sequence[str]] = ()
    # A field of the user's subclass must not hide these: a step's attributes that are no fields.
    _reserved: ClassVar[frozenset[str]] = frozenset()

    source = None  # the live chain that this step is standing in for
    origin = ""  # the name of the class that it was made from

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._reserved = frozenset(dir(cls)) - cls._fields
        adoption.STEP_CLASSES.update(dict.fromkeys(vars(cls).get("replaces", ()), cls))

    def _built(self) -> None:
        if self.verbose is None:
            self.verbose = get_verbose()
        if self.input_model or self.output_model or self.forbid_extra_inputs:
            self.checked = True
        self.refuse_faults()

    @classmethod
    def over(cls: type[S], chain: Any) -> S:
        """Return a step with the fields that `chain` has now."""
        step = cls.__new__(cls)
        vars(step).update(vars(chain))
        if not isinstance(chain, Step):
            for name in cls._reserved.intersection(vars(chain)):
                del vars(step)[name]
            step.source, step.origin = chain, type(chain).__name__
        return step

    def but(self: S, **changes: Any) -> S:
        step = object.__new__(type(self))
        vars(step).update(vars(self), **changes)
        return step

    def adopt(self, child: Any) -> Step:
        return adoption.adopt(child, self.checked)

    # What each kind of step defines.

    @property
    def input_keys(self) -> list[str]:
        raise NotImplementedError

    @property
    def output_keys(self) -> list[str]:
        raise NotImplementedError

    async def work(self, inputs: Values, run: Run) -> Values:
        raise NotImplementedError

    def parts(self) -> list[tuple[str, Any]]:
        """Return each child with its place, as errors name it."""
        return []

    def part(self, place: str) -> Any:
        return dict(self.parts())[place]

    def part_run(self, place: str, run: Run) -> Run:
        """Return the run of the child at `place`, set up as this container runs it."""
        below = run.below(self.part(place), place)
        below.only_outputs = True
        return below

    def particulars(self) -> Values:
        """Return the fields of `Shape` that only this kind has."""
        return {}

    def foresee(self, known: Values, place: Place) -> None:
        """Raise what a run on these values is bound to raise, here or further down."""
        checks.admit(known, place)

    # Keys and names.

    @property
    def memory_keys(self) -> list[str]:
        return [] if self.memory is None else self.memory.memory_variables

    @property
    def needs(self) -> list[str]:
        """The keys that must come from outside."""
        remembered = self.memory_keys
        return [key for key in self.input_keys if key not in remembered]

    @property
    def reads(self) -> list[str]:
        return [*self.needs, *self.memory_keys]

    @property
    def turn_inputs(self) -> list[str]:
        """The keys among which a chat memory finds what the caller said."""
        return self.needs

    @property
    def shows_memory_its_keys(self) -> bool:
        """Whether its memory sees the very keys that come in and go out."""
        return True

    @property
    def turn_outputs(self) -> list[str]:
        return self.output_keys

    @property
    def main_key(self) -> str | None:
        """The output that is streamed, and that `run` would have returned."""
        return next(iter(self.output_keys), None)

    @property
    def title(self) -> str:
        return self.origin or type(self).__name__

    @property
    def label(self) -> str:
        return step_label(self.name, self.output_keys, self.title)

    @property
    def run_name(self) -> str:
        if self.source is not None:
            return self.name or self.origin
        if self.verbose and vars(type(self)).get("replaces"):  # to print what it always printed
            return self.name or self.origin or self.replaces[0].rpartition(".")[2]
        return self.name or type(self).__name__

    def get_name(self, suffix: str | None = None, *, name: str | None = None) -> str:
        if name or self.name or suffix or not self.output_keys:
            return super().get_name(suffix, name=name)
        return f"{self.run_name}({self.main_key})"

    def __repr__(self) -> str:
        name = self.get_name()  # LangChain 0.1 draws a repr only if it starts with a capital
        return f"{type(self).__name__}({name})" if name[:1].islower() else name

    # The contract.

    def shape(self) -> Shape:
        common = {
            "name": self.name,
            "memories": memory.shapes(self.memory),
            "parts": [(place, self.adopt(child).shape()) for place, child in self.parts()],
            "turn_inputs": self.turn_inputs,
            "turn_outputs": self.turn_outputs,
            "forbids_extra_inputs": self.forbid_extra_inputs,
        }
        fields: Values = {**common, **self.particulars()}
        return Shape(self.kind, self.title, self.input_keys, self.output_keys, **fields)

    def refuse_faults(self) -> None:
        for fault in faults(self.shape()):
            if self.checked or fault.stock_refuses:
                raise fault.error() from None  # stock's own error can print the model's key
        if self.checked:
            checks.match_models(Place(self))

    @property
    def contract(self) -> Contract:
        """Who reads and who writes each key."""
        from ..contract.report import Contract  # rich is slow to import

        return Contract(self.shape())

    # Running.

    async def perform(self, given: Any, run: Run) -> Values:
        inputs = given
        if not isinstance(given, dict):
            inputs, run.takes_bare_value = self.keyed(given, run), True
        try:
            if self.checked:
                inputs = checks.enter(inputs, run)
            if self.memory is not None:
                inputs = await memory.recall(inputs, run)
            await run.open(inputs)
            if not self.checked:
                checks.require_as_stock("input", self.input_keys, inputs)
            outputs = await self.work(inputs, run)
            outputs = await self.conclude(inputs, outputs, run)
        except BaseException as error:
            await run.fail(error, inputs)
            raise
        await run.tell("on_chain_end", outputs)
        return outputs if run.only_outputs else {**inputs, **outputs}

    def keyed(self, value: Any, place: Place) -> Values:
        if not (keys := self.turn_inputs):
            raise place.violation([], "takes no input, but was given a value.", "Pass {}.")
        return {keys[0]: value}

    async def conclude(self, inputs: Values, outputs: Values, run: Run) -> Values:
        if self.checked:
            outputs = checks.leave(outputs, run)
        else:
            checks.require_as_stock("output", self.output_keys, outputs)
        if run.before_saving:
            await run.before_saving(outputs if run.only_outputs else {**inputs, **outputs})
        if self.memory is not None:
            await memory.save(inputs, outputs, run)
        return outputs

    def start(self, config: RunnableConfig | None, options: Values, *, is_async: bool) -> Run:
        run = Run(self, ensure_config(config), is_async=is_async)
        run.only_outputs = options.get("return_only_outputs", False)
        return run

    async def _invoke(self, given: Any, config: Any, options: Values, *, is_async: bool) -> Values:
        run = self.start(config, options, is_async=is_async)
        result = await run.perform(given)
        if options.get("include_run_info"):
            result["__run"] = RunInfo(run_id=run.manager.run_id)
        return result

    # The Runnable interface.

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Values:
        return finish(self._invoke(input, config, kwargs, is_async=False))

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Values:
        return await self._invoke(input, config, kwargs, is_async=True)

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Values]:
        yield from streaming.chunks(self.start(config, kwargs, is_async=False), input)

    def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Values]:
        return streaming.async_chunks(self.start(config, kwargs, is_async=True), input)

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        return schema_of_keys(f"{type(self).__name__}Input", self.needs)

    def get_output_schema(self, config: RunnableConfig | None = None) -> Any:
        keys = list(dict.fromkeys([*self.reads, *self.output_keys]))
        return schema_of_keys(f"{type(self).__name__}Output", keys)

    def get_graph(self, config: RunnableConfig | None = None) -> Graph:
        graph = Graph()
        ends = self.draw(graph, [graph.add_node(self.get_input_schema(config))])
        result = graph.add_node(self.get_output_schema(config))
        for end in ends:
            graph.add_edge(end, result)
        return graph

    def draw(self, graph: Graph, sources: list[Node]) -> list[Node]:
        """Add this step after `sources`, and return the nodes that it ends in."""
        if parts := self.parts():
            for _, child in parts:
                sources = self.adopt(child).draw(graph, sources)
            return sources
        return self.draw_alone(graph, sources)

    def draw_alone(self, graph: Graph, sources: list[Node]) -> list[Node]:
        # LangChain 0.1 draws all the nodes of one name as one node.
        uses = vars(graph).setdefault("uses_of_names", {})
        name = own = self.get_name()
        while name in uses:
            uses[own] += 1
            name = f"{own} {uses[own]}"
        uses[name] = 1
        node = graph.add_node(self if name == own else self.but(name=name))
        for source in sources:
            graph.add_edge(source, node)
        return [node]
