"""Compile a graph, with the defaults that a chain needs."""

from __future__ import annotations

from typing import Any

from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from ...chains._compat import graph_saves_before_each_step
from ...chains.steps import Place, Step, Values
from ...chains.steps.run import with_loggers
from .nodes import CALL, Call
from .state import beginning

NO_LIMIT = 10**9  # every loop has a bound of its own
LANGCHAINS_LIMIT = 25


def compiled(builder: StateGraph[Any], step: Step, checkpointer: Any, *, is_top: bool) -> Any:
    def prepared(graph: Any, given: Any, config: Any, options: Values) -> tuple[Any, Any]:
        config = {**(config or {})}
        bound = graph.config or {}
        if is_top:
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
        config["max_concurrency"] = width or len(builder.nodes)
        if graph.checkpointer and graph_saves_before_each_step():
            options["durability"] = options.get("durability") or "sync"
        if given is None or isinstance(given, Command):
            return given, config
        return beginning(
            given if isinstance(given, dict) else step.keyed(given, Place(step))
        ), config

    class ChainGraph(CompiledStateGraph):  # type: ignore[type-arg]
        # Every way to call a graph goes through one of these two.

        def stream(self, input: Any, config: Any = None, **options: Any) -> Any:
            return super().stream(*prepared(self, input, config, options), **options)

        def astream(self, input: Any, config: Any = None, **options: Any) -> Any:
            return super().astream(*prepared(self, input, config, options), **options)

        def get_input_schema(self, config: Any = None) -> Any:
            return step.get_input_schema(config)

        def get_output_schema(self, config: Any = None) -> Any:
            return step.get_output_schema(config)

    graph = builder.compile(checkpointer, name=step.run_name)
    graph.__class__ = ChainGraph  # `compile` takes no class
    return graph
