"""The step that takes a route: MultiRouteChain's behaviour, and our rules and fallbacks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from ..chains.contract.error import did_you_mean, listed, quoted
from ..chains.steps import BaseSwitch, Conversation, LLMStep, Place, Run, Step, Values
from ..chains.steps.switch import DEFAULT, MULTI_PROMPT, MULTI_ROUTE
from ..parsers import RouteParseError
from . import prompts
from .hearing import Choices
from .router import LLMRouter, refuse_bad_retries, settle_retries
from .rules import Rule, is_rule, route_by_rule

P = TypeVar("P", bound="PromptSwitch")

ROUTE_KEY = "route"
Choice = tuple["str | None", Values, Values]


class Switch(BaseSwitch):
    """Runs the one chain that a rule or a router picks."""

    max_retries: int | None = None
    rules: Mapping[str, Rule] = {}
    min_confidence: float | None = None
    return_route: bool = False

    replaces: ClassVar[Sequence[str]] = (MULTI_ROUTE,)

    def _built(self) -> None:
        self.checked = self.checked or bool(self.rules or self.min_confidence or self.return_route)
        if self.checked and self.max_retries is None:
            self.max_retries = getattr(self.router_chain, "max_retries", None)
        settle_retries(self)
        super()._built()

    def fitted_router(self) -> Step:
        router = super().fitted_router()
        if self.max_retries is None:
            return router
        if "next_inputs" not in router.output_keys:  # a plain chain that names the route
            router = LLMRouter.__new__(LLMRouter).but(llm_chain=router, checked=True)
        has_default = self.default_chain is not None
        choices = Choices(self.destination_chains, has_default, rated=bool(self.min_confidence))
        return router.but(max_retries=self.max_retries, choices=choices)

    @property
    def output_keys(self) -> list[str]:
        return [*self.turn_outputs, ROUTE_KEY] if self.return_route else self.turn_outputs

    def refuse_faults(self) -> None:
        super().refuse_faults()
        place, names = Place(self), self.destination_chains
        refuse_bad_retries(self.max_retries, place)
        for name, rule in self.rules.items():
            if name not in names:
                problem = f"has a rule for {quoted([name])}, which is not one of its routes."
                hint = did_you_mean(name, names)
                raise place.violation([name], problem, f"Its routes: {listed(names)}", hint)
            if not is_rule(rule):
                advice = "Give keywords, a compiled pattern, or a sync function of the inputs."
                raise place.violation([name], f"has no usable rule for {quoted([name])}.", advice)
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise place.violation([], "has a min_confidence that is not between 0 and 1.")
        if self.default_chain is None and (self.silent_errors or self.min_confidence):
            option = "silent_errors" if self.silent_errors else "min_confidence"
            raise place.violation([], f"has {option}, but no default_chain to fall back on.")
        if self.return_route and ROUTE_KEY in self.turn_outputs:
            problem = f"has routes that write {quoted([ROUTE_KEY])}, where return_route writes."
            raise place.violation([ROUTE_KEY], problem, "Give them another output_key.")

    async def choose(self, inputs: Values, run: Run) -> Choice:
        if self.max_retries is None:
            return await super().choose(inputs, run)
        name, routed, decision = self._by_rule(inputs) or await self._by_router(inputs, run)
        if run.is_heard:
            await run.tell("on_text", f"{name}: {routed}", verbose=self.verbose)
        return name, routed, decision

    def _by_rule(self, inputs: Values) -> Choice | None:
        if not self.rules:
            return None
        texts = [inputs[key] for key in self.turn_inputs if isinstance(inputs[key], str)]
        if (name := route_by_rule(self.rules, inputs, "\n".join(texts))) is None:
            return None
        return name, self._callers_own(inputs), {"reason": "its rule matched", "attempt": 0}

    async def _by_router(self, inputs: Values, run: Run) -> Choice:
        try:
            route = await run.child(self.router(), inputs, "router")
            name = route["destination"] or None
            if not (name in self.destination_chains if name else self.default_chain is not None):
                raise self._no_such_route(route, run)
        except RouteParseError as error:
            if not self.silent_errors:
                raise
            decision = {"reason": error.fault, "attempt": len(error.attempts) or 1}
            routed = error.next_inputs if isinstance(error.next_inputs, dict) else None
            routed = routed or self._callers_own(inputs)
            return None, routed, {**decision, "fell_back": True}
        decision = {key: route[key] for key in ("reason", "confidence") if key in route}
        decision["attempt"] = route.get("attempts", 1)
        confidence = decision.get("confidence")
        if (
            name
            and isinstance(confidence, (int, float))
            and confidence < (self.min_confidence or 0)
        ):
            reason = f"{quoted([name])} had confidence {confidence}, below {self.min_confidence}"
            name, decision = None, {**decision, "reason": reason, "fell_back": True}
        return name, route["next_inputs"], decision

    def _no_such_route(self, route: Values, run: Run) -> RouteParseError:
        """For a router with code of its own, which cannot be asked again."""
        name = str(route["destination"] or DEFAULT)
        fault = f"No destination is called {quoted([name])}."
        message = f"{run.where} received invalid destination chain name {quoted([name])}."
        routes = f"The routes are {quoted(self.destination_chains)}."
        error = RouteParseError(f"{message}\n  {routes}", fault=fault, unknown_destination=name)
        error.next_inputs = route["next_inputs"]
        return error

    def _callers_own(self, inputs: Values) -> Values:
        router = self.router()
        if isinstance(router, LLMRouter):
            return router.callers_own(inputs)
        return {key: inputs[key] for key in router.needs}

    def with_decision(self, outputs: Values, name: str | None, decision: Values) -> Values:
        if not self.return_route:
            return outputs
        route = {
            "destination": name or DEFAULT,
            "reason": decision.get("reason"),
            "confidence": decision.get("confidence"),
            "attempts": decision["attempt"],
            "fell_back": decision.get("fell_back", False),
        }
        return {**outputs, ROUTE_KEY: route}


class PromptSwitch(Switch):
    """A switch whose routes all give one answer."""

    output_variables: Any = None

    replaces: ClassVar[Sequence[str]] = (MULTI_PROMPT,)

    @classmethod
    def from_prompts(
        cls: type[P],
        llm: Any,
        prompt_infos: Sequence[Mapping[str, str]],
        default_chain: Any = None,
        **fields: Any,
    ) -> P:
        checked = bool(fields.get("checked")) or fields.get("max_retries") is not None
        router_prompt = prompts.stock_router_prompt(prompt_infos, escaped=checked)
        routes = {
            info["name"]: LLMStep(llm=llm, prompt=prompts.route_prompt(info))
            for info in prompt_infos
        }
        memory = prompts.no_history() if checked else None
        return cls(
            router_chain=LLMRouter.from_llm(llm, router_prompt),
            destination_chains=routes,
            default_chain=default_chain or Conversation(llm=llm, output_key="text", memory=memory),
            **fields,
        )
