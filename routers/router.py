"""The step that asks a model for a route: LLMRouterChain's behaviour, and our retries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

from langchain_core.exceptions import OutputParserException
from langchain_core.output_parsers import StrOutputParser

from ..chains.steps import Answer, BaseRouter, LLMStep, Place, Run, Step, Values, Want
from ..chains.steps.switch import DEFAULT, route_parser, routed_key
from .hearing import Choices, Hearing, unusable

R = TypeVar("R", bound="LLMRouter")

MAX_RETRIES = 2


class LLMRouter(BaseRouter):
    """Asks a model for a route. With `max_retries` it reads sloppy replies, and asks again."""

    max_retries: int | None = None

    replaces: ClassVar[Sequence[str]] = BaseRouter.replaces

    choices = None  # what its switch allows, if it runs inside one of ours

    def _built(self) -> None:
        settle_retries(self)
        super()._built()

    @classmethod
    def from_llm(cls: type[R], llm: Any, prompt: Any, **fields: Any) -> R:
        return cls(llm_chain=LLMStep(llm=llm, prompt=prompt), **fields)

    def refuse_faults(self) -> None:
        super().refuse_faults()
        refuse_bad_retries(self.max_retries, Place(self))

    def route(self, inputs: Values, callbacks: Any = None) -> Route:
        result = self.invoke(inputs, {"callbacks": callbacks})
        return Route(result["destination"], result["next_inputs"])

    async def aroute(self, inputs: Values, callbacks: Any = None) -> Route:
        result = await self.ainvoke(inputs, {"callbacks": callbacks})
        return Route(result["destination"], result["next_inputs"])

    async def work(self, inputs: Values, run: Run) -> Values:
        if self.max_retries is None:
            return await super().work(inputs, run)
        parser = route_parser(self)
        asker = self._asker(parser)
        seen = [inputs[key] for key in asker.needs]
        hearing = Hearing(parser, self.choices or Choices(), self.max_retries, seen, run)
        while not hearing.is_over:
            await self._ask(asker, hearing, inputs, run)
        if (route := hearing.route) is None:
            error = hearing.error()
            if hearing.own_parser is None:
                error.next_inputs = self._reworded(error.next_inputs or {}, inputs)
            raise error
        if hearing.own_parser is None:
            route["next_inputs"] = self._reworded(route["next_inputs"], inputs)
        if self.choices:
            return {**route, "attempts": hearing.attempts} if hearing.failures else route
        said = {key: route[key] for key in ("reason", "confidence") if key in route}
        destination = route["destination"] or DEFAULT
        await run.announce(
            "route.selected", destination=destination, attempt=hearing.attempts, **said
        )
        return route

    async def _ask(self, asker: Step, hearing: Hearing, inputs: Values, run: Run) -> None:
        """A model step asks again by itself. Any other chain is heard once for each call."""
        key, heard = asker.output_keys[0], hearing.attempts
        try:
            wants = [Want(key, hearing.review)]
            reply = await run.child(asker, dict(inputs), "model", wants=wants)
        except OutputParserException as error:
            await hearing.refuse(str(error.llm_output or ""), unusable(error))
        else:
            if hearing.attempts == heard:
                await hearing.review(Answer(reply[key]))

    def _asker(self, parser: Any) -> Step:
        asker = self.adopt(self.llm_chain)
        parses_routes = isinstance(asker, LLMStep) and asker.prompt.output_parser is None
        if parses_routes and parser is not None:
            return asker.but(output_parser=StrOutputParser())  # the hearing does the reading
        return asker

    def _reworded(self, written: Values, inputs: Values) -> Values:
        """The model may reword the request, but not drop it or replace the caller's other keys."""
        key = routed_key(self) or "input"
        if written.get(key) is None:
            return self.callers_own(inputs)
        return {name: value for name, value in written.items() if name == key or name not in inputs}

    def callers_own(self, inputs: Values) -> Values:
        """Return the request as the caller wrote it, under the key that routes expect."""
        key, asked = routed_key(self) or "input", self.needs
        source = asked[0] if len(asked) == 1 else key
        return {key: inputs[source]} if source in asked else {}


class Route(NamedTuple):
    destination: str | None
    next_inputs: Values


def settle_retries(step: Any) -> None:
    """Our routing policy and our checks come together, so either one asks for both."""
    if step.checked and step.max_retries is None:
        step.max_retries = MAX_RETRIES
    step.checked = step.max_retries is not None


def refuse_bad_retries(retries: int | None, place: Place) -> None:
    if retries is not None and retries < 0:
        raise place.violation([], f"has max_retries={retries}.", "Use 0 to never ask again.")
