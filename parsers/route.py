"""The LangChain output parser for a router's reply."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Optional

from langchain_core.output_parsers import BaseOutputParser
from langchain_core.outputs import Generation
from langchain_core.prompt_values import PromptValue

from ..callbacks.replies import was_cut_off
from .decision import RouteDecision
from .errors import RouteParseError, excerpt
from .names import names_of
from .statements import own_words
from .verdict import verdict


class RouteParser(BaseOutputParser[dict[str, Any]]):
    """Reads a route from a reply that has exactly one reading, and refuses any other.

    Args:
        destinations: The valid names. Without them, any name stated under a key is taken.
        default_destination: The name by which the model asks for the default.
        next_inputs_type: The type of `next_inputs` that `parse` puts under the inner key.
            With None, `parse` gives no inputs, whatever the model wrote.
        next_inputs_inner_key: The input key of the destinations.
    """

    if TYPE_CHECKING:
        destinations: Optional[tuple[str, ...]] = None
    else:
        destinations: Any = None  # pydantic 1 is slow to check hundreds of names
    default_destination: str = "DEFAULT"
    next_inputs_type: Optional[type[Any]] = str
    next_inputs_inner_key: str = "input"

    def __init__(
        self,
        destinations: Optional[Iterable[str]] = None,
        default_destination: str = "DEFAULT",
        next_inputs_type: Optional[type] = str,
        next_inputs_inner_key: str = "input",
        **kwargs: Any,
    ) -> None:
        names = None if destinations is None else tuple(destinations)
        if isinstance(destinations, str) or not all(isinstance(one, str) for one in names or ()):
            raise TypeError("destinations must be a collection of names, such as ['billing'].")
        kwargs.update(
            destinations=names,
            default_destination=default_destination,
            next_inputs_type=next_inputs_type,
            next_inputs_inner_key=next_inputs_inner_key,
        )
        super().__init__(**kwargs)

    def decide(
        self,
        reply: str,
        *,
        prompt: str = "",
        caller_texts: Iterable[str] = (),
        cut_off: bool = False,
        rated: bool = False,
    ) -> RouteDecision:
        """Return the decision in `reply`, or raise RouteParseError.

        Args:
            reply: The model's text.
            prompt: What the model was sent, so that an echo of it is not read.
            caller_texts: The caller's inputs, so that JSON copied from them is not read.
            cut_off: Whether the model hit its token limit.
            rated: Whether a threshold applies, so that a stated confidence must be readable.
        """
        texts = [caller_texts] if isinstance(caller_texts, str) else caller_texts
        names = names_of(self.destinations, self.default_destination)
        try:
            return verdict(*own_words(reply, prompt, texts, cut_off), names, cut_off, rated)
        except RouteParseError as error:
            error.llm_output = excerpt(reply)
            error.args = (f"{error.fault} The reply was: {error.llm_output or '(empty)'}",)
            raise

    def inputs_of(self, decision: RouteDecision) -> dict[str, Any]:
        """Return the inputs that `decision` gives its destination, which may be none."""
        value = decision.next_inputs
        if value is None or self.next_inputs_type is None:
            return {}
        if isinstance(value, self.next_inputs_type):
            return {self.next_inputs_inner_key: value}
        return value if isinstance(value, dict) else {}

    def parse(self, text: str) -> dict[str, Any]:
        """Return `destination` and `next_inputs` as stock does, and any reason and confidence."""
        return self.as_route(self.decide(text))

    def parse_with_prompt(self, completion: str, prompt: PromptValue) -> dict[str, Any]:
        return self.as_route(self.decide(completion, prompt=prompt.to_string()))

    def parse_result(self, result: list[Generation], *, partial: bool = False) -> dict[str, Any]:
        return self.as_route(self.decide(result[0].text, cut_off=was_cut_off(result[0])))

    def get_format_instructions(self) -> str:
        choice = "a name"
        if self.destinations is not None:
            choice = "one of " + ", ".join(f'"{name}"' for name in self.destinations)
        return (
            f'Reply with one JSON object. Set "destination" to {choice}, or to '
            f'"{self.default_destination}" if none fits. Set "reason" to a few words.'
        )

    @property
    def _type(self) -> str:
        return "chainkeep_route"

    def as_route(self, decision: RouteDecision) -> dict[str, Any]:
        """Return `decision` in the form that `parse` gives."""
        remarks = {"reason": decision.reason, "confidence": decision.confidence}
        return {
            "destination": decision.destination,
            "next_inputs": self.inputs_of(decision),
            **{key: value for key, value in remarks.items() if value is not None},
        }
