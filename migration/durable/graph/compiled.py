"""Compile a chain's graph, which then starts and resumes with the defaults that a chain needs."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from langchain_core.runnables import ensure_config
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, StateSnapshot

from ....chains._compat import graph_saves_before_each_step
from ....chains.steps import Place, Step, Values
from ....chains.steps.run import with_loggers
from ..positions import is_divisible
from .containers import Choice, Cycle, Fork, Limited, Relay, Renamed, Row
from .layout import NO_LIMIT, Layout
from .nodes import CALL, Call
from .piece import Piece
from .resuming import addressed, ignore_bare_answers, may_ask_twice, require_structure, structure_of
from .state import beginning
from .writers import Attempts, Pause, Whole

LANGCHAINS_LIMIT = 25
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


def piece_for(step: Step) -> type[Piece]:
    if step.kind == "policy" and any(is_divisible(step.adopt(part)) for _, part in step.parts()):
        return Attempts
    return PIECES.get(step.kind, Whole)


def compiled(step: Step, checkpointer: Any) -> Any:
    builder = Layout(step, piece_for).builder
    shape = step.shape()
    structure, needs_ids = structure_of(shape, builder), may_ask_twice(shape)

    def configured(graph: Any, config: Any, options: Values) -> Any:
        config = _with_defaults(graph, step, config, options)
        if needs_ids:
            ignore_bare_answers(config["configurable"])
        return config

    def first_update(given: Any) -> Any:
        if _resumes(given):
            return given
        inputs = given if isinstance(given, dict) else step.keyed(given, Place(step))
        return beginning(inputs, structure)

    def resumption(given: Any, saved: StateSnapshot) -> Any:
        require_structure(saved, structure)
        return addressed(given, saved, builder)

    class ChainGraph(CompiledStateGraph):  # type: ignore[type-arg]
        # Every way to call a graph goes through one of these two.

        def stream(self, input: Any, config: Any = None, **options: Any) -> Any:
            config = configured(self, config, options)
            if checkpointer and _resumes(input):
                input = resumption(input, self.get_state(config))
            return super().stream(first_update(input), config, **options)

        async def astream(
            self, input: Any, config: Any = None, **options: Any
        ) -> AsyncIterator[Any]:
            config = configured(self, config, options)
            if checkpointer and _resumes(input):
                input = resumption(input, await self.aget_state(config))
            chunks: Any = super().astream(first_update(input), config, **options)
            try:
                async for chunk in chunks:
                    yield chunk
            finally:
                await chunks.aclose()

        def get_input_schema(self, config: Any = None) -> Any:
            return step.get_input_schema(config)

        def get_output_schema(self, config: Any = None) -> Any:
            return step.get_output_schema(config)

    graph = builder.compile(checkpointer, name=step.name or step.title)
    graph.__class__ = ChainGraph  # `compile` takes no class
    return graph


def _resumes(given: Any) -> bool:
    return given is None or isinstance(given, Command)


def _with_defaults(graph: Any, step: Step, config: Any, options: Values) -> Any:
    config, bound = {**(config or {})}, graph.config or {}
    config["configurable"] = {
        **bound.get("configurable", {}),
        **config.get("configurable", {}),
        CALL: Call(Place(step).where),
    }
    if callbacks := with_loggers(config.get("callbacks"), step.callbacks):
        config["callbacks"] = callbacks
    if config.get("recursion_limit", LANGCHAINS_LIMIT) == LANGCHAINS_LIMIT:
        config["recursion_limit"] = NO_LIMIT
    # LangGraph's own default depends on the number of processors.
    width = config.get("max_concurrency") or bound.get("max_concurrency")
    config["max_concurrency"] = width or len(graph.builder.nodes)
    if graph.checkpointer:
        if "thread_id" not in {**ensure_config().get("configurable", {}), **config["configurable"]}:
            raise ValueError('A saved run needs a name: pass {"configurable": {"thread_id": ...}}.')
        if graph_saves_before_each_step():
            options["durability"] = options.get("durability") or "sync"
    return config
