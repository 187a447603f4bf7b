"""`as_chain`: any runnable where a legacy chain is expected."""

import inspect
from collections.abc import Sequence
from typing import Any, ClassVar, Optional

from langchain_core.runnables import Runnable

from ._compat import Chain
from .contract.error import ContractError, sentence
from .steps import RunnableStep, Step
from .steps.runnable import infer_keys, keys_read, refuses_dicts
from .wrapper import Wrapper


class RunnableChain(Wrapper, Chain):
    runnable: Any
    input_variables: list[str]
    output_variables: list[str]
    takes_value: bool = False

    _step_class: ClassVar[type[Step]] = RunnableStep

    @property
    def input_keys(self) -> list[str]:
        return self.input_variables

    @property
    def output_keys(self) -> list[str]:
        return self.output_variables


def as_chain(
    runnable: Runnable[Any, Any],
    input_keys: Optional[Sequence[str]] = None,
    output_keys: Optional[Sequence[str]] = None,
    **fields: Any,
) -> RunnableChain:
    """Make a runnable a step of any container, a stock one included.

    It is given a dict of `input_keys`; a model, parser or retriever is given the value of its one
    key. It returns a dict with `output_keys`, or the value of its one output. Keys that its prompt
    and its last part make plain can be left out. `fields` are those of any chain, such as `name`,
    `memory` and `output_model`.
    """
    inputs, outputs = infer_keys(runnable, input_keys, output_keys, "as_chain's runnable")
    fields.update(runnable=runnable, input_variables=inputs, output_variables=outputs)
    fields.setdefault("takes_value", len(inputs) == 1 and refuses_dicts(runnable))
    return RunnableChain(**fields)


def fitted(part: Any, place: str) -> Any:
    """Return a container's part as a chain. What is no runnable is left for stock to refuse."""
    if inspect.isroutine(part):
        advice = "Wrap it in TransformChain, which declares its keys."
        raise ContractError(sentence(place, "is a function, not a chain.", advice), place)
    if isinstance(part, Chain) or not isinstance(part, Runnable):
        return part
    return as_chain(part, *infer_keys(part, None, None, place))


def fitted_to_one_value(part: Any, place: str) -> Any:
    """Like `fitted`, where one value goes in and one comes out, so that no key is in doubt."""
    if isinstance(part, Runnable) and not isinstance(part, Chain) and keys_read(part) is None:
        return as_chain(part, ["input"], ["output"], takes_value=True)
    return fitted(part, place)
