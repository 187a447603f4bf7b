"""LLMRouterChain and MultiPromptChain."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Optional, TypeVar

from langchain_core.prompts import BasePromptTemplate

from ..chains import ConversationChain, LLMChain
from ..chains import _compat as stock
from ..chains._compat import Chain
from ..chains.contract.error import quoted
from ..chains.runnable import fitted
from ..chains.steps import Step, adopt
from ..chains.steps.routes import Routes
from ..chains.wrapper import Wrapper
from ..parsers import RouteParser
from . import prompts
from .router import MAX_RETRIES, LLMRouter
from .switch import PromptSwitch

M = TypeVar("M", bound="MultiPromptChain")


class LLMRouterChain(Wrapper, stock.LLMRouterChain):
    """Stock's LLMRouterChain. It reads a sloppy reply, and asks again for an unreadable one."""

    max_retries: int = MAX_RETRIES

    _step_class: ClassVar[type[Step]] = LLMRouter

    @classmethod
    def from_llm(cls, llm: Any, prompt: BasePromptTemplate[Any], **kwargs: Any) -> LLMRouterChain:
        if prompt.output_parser is None:
            prompt = type(prompt)(**{**vars(prompt), "output_parser": RouteParser()})
        return cls(llm_chain=LLMChain(llm=llm, prompt=prompt), **kwargs)

    @property
    def input_keys(self) -> list[str]:
        return self._step().input_keys  # type: ignore[no-any-return]


class MultiPromptChain(Wrapper, stock.MultiPromptChain):
    """Stock's MultiPromptChain, with a key contract and our routing policy.

    Attributes:
        router_chain: A router, or any chain or runnable that answers with a route's name.
        max_retries: How often an unreadable reply is asked for again. The router's, if not given.
        rules: For a route's name, keywords, a pattern or a predicate that picks it with no model.
        min_confidence: A reply that states a lower confidence takes `default_chain`.
        return_route: Add the decision to the result, under "route".
    """

    router_chain: Chain  # type: ignore[assignment]
    default_chain: Optional[Chain] = None  # type: ignore[assignment]
    max_retries: int = MAX_RETRIES
    rules: dict[str, Any] = {}
    min_confidence: Optional[float] = None
    return_route: bool = False

    _step_class: ClassVar[type[Step]] = PromptSwitch

    def __init__(self, **fields: Any) -> None:
        for name, place in (("router_chain", "router"), ("default_chain", "default route")):
            if name in fields:
                fields[name] = fitted(fields[name], place)
        if isinstance(routes := fields.get("destination_chains"), Mapping):
            fields["destination_chains"] = {
                name: fitted(chain, f"route {name!r}") for name, chain in routes.items()
            }
        if isinstance(router := fields.get("router_chain"), LLMRouterChain):
            fields.setdefault("max_retries", router.max_retries)
        super().__init__(**fields)
        vars(self)["destination_chains"] = Routes(self.destination_chains)

    @classmethod
    def from_prompts(
        cls: type[M],
        llm: Any,
        prompt_infos: Sequence[Mapping[str, str]],
        default_chain: Any = None,
        **kwargs: Any,
    ) -> M:
        """As stock's, except that the default route keeps no history."""
        router_prompt = prompts.stock_router_prompt(prompt_infos, escaped=True)
        routes = {
            info["name"]: LLMChain(llm=llm, prompt=prompts.route_prompt(info))
            for info in prompt_infos
        }
        chain = cls(
            router_chain=LLMRouterChain.from_llm(llm, router_prompt),
            destination_chains=routes,
            default_chain=default_chain
            or ConversationChain(llm=llm, output_key="text", memory=prompts.no_history()),
            **kwargs,
        )
        chain._step().but(route_names=[info["name"] for info in prompt_infos]).refuse_faults()
        return chain

    @classmethod
    def from_routes(
        cls: type[M],
        llm: Any,
        routes: Mapping[str, tuple[str, Any]],
        default_chain: Any = None,
        *,
        input_key: str | None = None,
        structured: bool = False,
        **kwargs: Any,
    ) -> M:
        """Route with a prompt that asks only for a name and a reason.

        Args:
            llm: The model that picks the route.
            routes: For each name, a description and the chain or runnable that it leads to.
            default_chain: Takes what fits no route. Without one, the model must pick a route.
            input_key: The key of the request. By default the one key that all routes read.
            structured: Use the model's `with_structured_output`.
            **kwargs: The other fields, such as `rules` and `min_confidence`.
        """
        if not routes:
            raise ValueError("from_routes needs at least one route.")
        for name, route in routes.items():
            is_pair = isinstance(route, (tuple, list)) and len(route) == 2
            if not (is_pair and isinstance(route[0], str)):
                raise TypeError(f"route {name!r} must be a pair: (description, chain)")
        chains = {name: fitted(chain, f"route {name!r}") for name, (_, chain) in routes.items()}
        described = {name: description for name, (description, _) in routes.items()}
        if default_chain is not None:
            described = prompts.with_default(described)
        rated = kwargs.get("min_confidence") is not None
        key = input_key or _request_key(list(chains.values()))
        model = prompts.structured(llm, list(described), rated=rated) if structured else llm
        router = LLMRouterChain.from_llm(model, prompts.brief_prompt(described, key, rated=rated))
        return cls(
            router_chain=router, destination_chains=chains, default_chain=default_chain, **kwargs
        )

    @property
    def input_keys(self) -> list[str]:
        return self._step().input_keys  # type: ignore[no-any-return]

    @property
    def output_keys(self) -> list[str]:
        return self._step().output_keys  # type: ignore[no-any-return]

    @property
    def _run_output_key(self) -> str:
        answers = self._step().turn_outputs
        return answers[0] if len(answers) == 1 else super()._run_output_key


def _request_key(chains: Sequence[Any]) -> str:
    each = [set(adopt(chain, checked=True).needs) for chain in chains]
    shared = set.intersection(*each) if each else set()
    if len(shared) > 1 and "input" not in shared:
        raise ValueError(
            f"All routes read {quoted(sorted(shared))}. Name the request's key with input_key."
        )
    return shared.pop() if len(shared) == 1 else "input"
