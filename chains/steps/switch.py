"""Routing as stock decides it, and the keys that pass between a router and its routes.

What to do about a bad reply is the business of `chainkeep.routers`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from langchain_core.runnables.graph import Graph, Node

from .._compat import legacy_path
from ..contract.error import listed, quoted
from ..contract.shape import Kind
from . import checks, memory
from .base import Step
from .routes import Routes, sample_of
from .run import Place, Run, Values

DEFAULT = "DEFAULT"
MULTI_ROUTE = "chains.router.base.MultiRouteChain"
MULTI_PROMPT = "chains.router.multi_prompt.MultiPromptChain"
RETRYING_PARSERS = ("output_parsers.fix", "output_parsers.retry")


class BaseRouter(Step):
    """Asks a model for a route, and reads the reply with the parser on its prompt."""

    llm_chain: Any

    kind: ClassVar[Kind] = "router"
    replaces: ClassVar[Sequence[str]] = ("chains.router.llm_router.LLMRouterChain",)

    @property
    def input_keys(self) -> list[str]:
        asker = self.adopt(self.llm_chain)
        return asker.needs if self.checked else asker.input_keys

    @property
    def output_keys(self) -> list[str]:
        return ["destination", "next_inputs"]

    def parts(self) -> list[tuple[str, Any]]:
        return [("model", self.llm_chain)]

    async def work(self, inputs: Values, run: Run) -> Values:
        reply = await run.child(self.llm_chain, dict(inputs), "model")
        route: Values = self.llm_chain.prompt.output_parser.parse(reply[self.llm_chain.output_key])
        if "next_inputs" in route and not isinstance(route["next_inputs"], dict):
            raise ValueError("The router's parser must give `next_inputs` as a dict.")
        return route


class Survey(NamedTuple):
    router: Step
    asked: list[str]  # what the router needs
    routed_key: str | None
    routes: list[tuple[str, Step]]  # one of each set that are wired alike


class BaseSwitch(Step):
    """Runs the one chain that a router picks."""

    router_chain: Any
    destination_chains: Mapping[str, Any]
    default_chain: Any = None
    silent_errors: bool = False
    # What it declares as its output. None means "text", or what its routes share.
    output_variables: Any = ()

    kind: ClassVar[Kind] = "switch"
    replaces: ClassVar[Sequence[str]] = (MULTI_ROUTE, MULTI_PROMPT)
    reads_overrides: ClassVar[Sequence[str]] = ("output_keys",)
    effects: ClassVar[Sequence[str]] = ("select",)

    route_names = ()  # as the user listed them, where a name could be listed twice
    survey: ClassVar[Survey | None] = None  # set on the copy that one run uses

    def _built(self) -> None:
        if self.checked:
            self.destination_chains = Routes(self.destination_chains)
        super()._built()

    @classmethod
    def over(cls, chain: Any) -> Any:
        step = super().over(chain)
        if not isinstance(chain, Step):
            owner = next(base for base in type(chain).__mro__ if "output_keys" in vars(base))
            is_inferred = legacy_path(owner) == MULTI_PROMPT or "_step_class" in vars(owner)
            step.output_variables = None if is_inferred else chain.output_keys
        return step

    def parts(self) -> list[tuple[str, Any]]:
        return [("router", self.router()), *self._routes()]

    def _routes(self) -> list[tuple[str, Any]]:
        return [self._route(name) for name in [*self.destination_chains, *self._default()]]

    def _default(self) -> list[None]:
        return [] if self.default_chain is None else [None]

    def _route(self, name: str | None) -> tuple[str, Any]:
        if name is None:
            return "default route", self.default_chain
        return f"route {name!r}", self.destination_chains[name]

    def router(self) -> Step:
        return self.survey.router if self.survey else self.fitted_router()

    def fitted_router(self) -> Step:
        return self.adopt(self.router_chain)

    def _surveyed(self) -> Survey:
        """Look at the parts. A run does so once, and not earlier, since they can be changed."""
        if self.survey:
            return self.survey
        router = self.router()
        names = [*sample_of(self.destination_chains), *self._default()]
        routes = [(place, self.adopt(chain)) for place, chain in map(self._route, names)]
        return Survey(router, router.needs, routed_key(router), routes)

    async def perform(self, given: Any, run: Run) -> Values:
        if self.checked:
            run.step = self.but(survey=self._surveyed())
        return await Step.perform(run.step, given, run)

    @property
    def input_keys(self) -> list[str]:
        if not self.checked:
            return self.router().input_keys
        router, asked, routed, routes = self._surveyed()
        if routed is None:
            return router.input_keys
        keys = list(asked)
        carriers = {routed, *keys}
        for _, step in routes:
            if carriers.intersection(needs := step.needs):  # otherwise one takes the routed text
                keys += [key for key in needs if key != routed]
        return list(dict.fromkeys(keys))

    @property
    def output_keys(self) -> list[str]:
        return self.turn_outputs

    @property
    def turn_outputs(self) -> list[str]:
        if self.output_variables is not None:
            return list(self.output_variables)
        if not self.checked:
            return ["text"]
        first, *others = [step.output_keys for _, step in self._surveyed().routes] or [[]]
        shared = [key for key in first if all(key in keys for keys in others)]
        return shared if shared and "text" not in shared else ["text"]

    @property
    def turn_inputs(self) -> list[str]:
        remembered = self.memory_keys
        asked = self.survey.asked if self.survey else self.router().needs
        return [key for key in asked if key not in remembered]

    def particulars(self) -> Values:
        return {
            "routes": self.route_names or list(self.destination_chains),
            "default_name": getattr(route_parser(self.router()), "default_destination", None),
        }

    def foresee(self, known: Values, place: Place) -> None:
        known = {**checks.admit(known, place), **dict.fromkeys(self.memory_keys, checks.LATER)}
        router, asked, routed, routes = self._surveyed()
        router.foresee(known, Place(router, place, "router"))
        if routed is None:
            return  # the user's own router may give a route any keys
        for name, step in routes:
            below = Place(step, place, name)
            step.foresee(_fitted({routed: checks.LATER}, known, asked, below), below)

    async def work(self, inputs: Values, run: Run) -> Values:
        choice = await self.select(inputs, run)
        below = self._route_run(*self._route(choice["name"]), run)
        outputs = await below.perform(self.hand_over(choice, inputs, below))
        return self.settle(choice, inputs, outputs, run)

    # The stages of `work`, which a durable run takes one by one.

    def paths(self) -> dict[str, Any]:
        return dict(self._routes())

    async def select(self, inputs: Values, run: Run) -> Values:
        name, routed, decision = await self.choose(inputs, run)
        event = "route.fallback" if decision.get("fell_back") else "route.selected"
        await run.announce(event, **{**decision, "destination": name or DEFAULT})
        return {"place": self._route(name)[0], "name": name, "routed": routed, "decision": decision}

    def part(self, place: str) -> Any:
        return self.paths()[place]

    def part_run(self, place: str, run: Run) -> Run:
        return self._route_run(place, self.part(place), run)

    def _route_run(self, place: str, chain: Any, run: Run) -> Run:
        below = run.below(chain, place)
        key = _answer_of(below.step, self.turn_outputs) if run.wants and self.checked else None
        below.wants = [want._replace(key=key or want.key) for want in run.wants]
        return below

    def hand_over(self, choice: Values, inputs: Values, below: Run) -> Values:
        routed: Values = choice["routed"]
        if not self.checked:
            return routed
        _, asked, key, _ = self._surveyed()
        if key in routed and routed.keys().isdisjoint(below.step.needs):
            routed = {key: routed[key]}  # the rest is of no use to this route
        return _fitted(routed, inputs, asked, below)

    def settle(self, choice: Values, inputs: Values, outputs: Values, run: Run) -> Values:
        if not self.checked:
            return outputs
        declared = self.turn_outputs
        if key := _answer_of(self.adopt(self._route(choice["name"])[1]), declared):
            outputs[declared[0]] = outputs[key]
        if run.only_outputs and (run.parent or (run.manager and run.manager.parent_run_id)):
            # The rewritten input is for the route alone: later steps see the original.
            outputs = {k: v for k, v in outputs.items() if k in declared or k not in inputs}
        return self.with_decision(outputs, choice["name"], choice["decision"])

    async def choose(self, inputs: Values, run: Run) -> tuple[str | None, Values, Values]:
        """Return the route's name, its inputs, and what the log should say of the decision."""
        route = await run.child(self.router_chain, inputs, "router")
        name, routed = route["destination"], route["next_inputs"]
        await run.tell("on_text", f"{name}: {routed}", verbose=self.verbose)
        if name and name in self.destination_chains:
            return name, routed, {}
        if self.default_chain is None or (name and not self.silent_errors):
            raise ValueError(f"Received invalid destination chain name '{name}'")
        fallback = {"fell_back": True, "reason": f"no route is called {quoted([name])}"}
        return None, routed, fallback if name else {}

    def with_decision(self, outputs: Values, name: str | None, decision: Values) -> Values:
        return outputs

    def draw(self, graph: Graph, sources: list[Node]) -> list[Node]:
        choice = self.router().draw(graph, sources)
        ends = []
        for name, (_, chain) in zip([*self.destination_chains, DEFAULT], self._routes()):
            first_new = len(graph.edges)
            ends += self.adopt(chain).draw(graph, choice)
            for index, edge in enumerate(graph.edges[first_new:], first_new):
                if edge.source == choice[0].id:
                    graph.edges[index] = edge._replace(data=name, conditional=True)
        return ends


def route_parser(router: Step) -> Any:
    """Return the parser that reads this router's reply, without LangChain's retrying shells."""
    asker = getattr(router, "llm_chain", None)
    on_prompt = getattr(getattr(asker, "prompt", None), "output_parser", None)
    inner: Any = on_prompt or getattr(asker, "output_parser", None)
    while (legacy_path(type(inner)) or "").startswith(RETRYING_PARSERS):
        inner = inner.parser
    return inner if hasattr(inner, "next_inputs_inner_key") else on_prompt


def is_standard(parser: Any) -> bool:
    """Whether it is stock's route parser or ours, and not the user's own code."""
    has_own_code = not type(parser).parse.__module__.startswith(("langchain", "chainkeep."))
    return hasattr(parser, "next_inputs_inner_key") and not has_own_code


def routed_key(router: Step) -> str | None:
    """Return the key under which the router gives the routed text, if that can be known."""
    if not isinstance(router, BaseRouter):
        return None
    parser = route_parser(router)
    if parser is None:
        return "input"
    return parser.next_inputs_inner_key if is_standard(parser) else None


def _answer_of(route: Step, declared: Sequence[str]) -> str | None:
    """The one output of a route is the answer, whatever the route calls it."""
    written = route.output_keys
    return written[0] if len(declared) == len(written) == 1 else None


def _fitted(routed: Values, given: Values, asked: Sequence[str], route: Place) -> Values:
    """Return a route's inputs: the routed text under its own name, and the rest from the caller."""
    needs = route.step.needs
    if len(routed) == 1 and needs and routed.keys().isdisjoint(needs):
        takers = [key for key in needs if key in asked and len(asked) == 1]
        takers = takers or [key for key in needs if key not in given]
        if len(takers) > 1:
            problem = f"is missing some input keys: the routed text fills one of {quoted(takers)}."
            raise route.violation(takers, problem, f"Given: {listed(given)}")
        routed = dict(zip(takers, routed.values()))
    wanted = [*needs, *memory.input_keys(route.step.memory)]
    return {**routed, **{key: given[key] for key in wanted if key in given and key not in routed}}
