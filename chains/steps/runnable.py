"""Any runnable as a step, with its keys declared or read from its prompt and its last part."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import BaseMessage
from langchain_core.output_parsers import BaseLLMOutputParser
from langchain_core.outputs import ChatGeneration
from langchain_core.prompts import BasePromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import (
    Runnable,
    RunnableParallel,
    RunnableSequence,
    RunnableWithFallbacks,
)
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.passthrough import RunnableAssign

from .._compat import is_chain
from ..contract import ContractError
from ..contract.error import quoted, sentence
from .base import Step
from .guard import Guard
from .run import Place, Run, Values

ANSWERS = (BaseLanguageModel, BaseLLMOutputParser)


class RunnableStep(Step):
    """Gives `runnable` a dict of its input keys, and files its result under the output keys."""

    runnable: Any
    input_variables: list[str]
    output_variables: list[str]
    takes_value: bool = False  # it is given the value of its one key, and not a dict

    @classmethod
    def inferred(cls, runnable: Any, place: str = "a step") -> RunnableStep:
        inputs, outputs = infer_keys(runnable, None, None, place)
        return cls(runnable=runnable, input_variables=inputs, output_variables=outputs)

    @property
    def input_keys(self) -> list[str]:
        return list(self.input_variables)

    @property
    def output_keys(self) -> list[str]:
        return list(self.output_variables)

    def particulars(self) -> Values:
        return {"ends_in_model": isinstance(_end(self.runnable, "last"), ANSWERS)}

    def refuse_faults(self) -> None:
        first = _end(self.runnable, "first")
        read = first.input_variables if isinstance(first, BasePromptTemplate) else ()
        if missing := [key for key in read if key not in self.reads]:
            problem = f"has a prompt that reads {quoted(missing)}, which it is never given."
            raise Place(self).violation(missing, problem, "Add it to input_keys.")
        super().refuse_faults()

    async def work(self, inputs: Values, run: Run) -> Values:
        own = {key: inputs[key] for key in self.reads}
        keys = self.output_variables
        given = own[self.input_variables[0]] if self.takes_value else own
        guard = Guard(own, own, run) if self.checked and not run.takes_bare_value else None
        result = await run.call(self.runnable, "invoke", given, run.child_config())
        if isinstance(result, BaseMessage) and not getattr(result, "tool_calls", None):
            result = ChatGeneration(message=result).text
        if len(keys) == 1 and self._is_the_value(result):
            result = {keys[0]: result}
        if guard:
            guard.check(result)
        if isinstance(result, Mapping) and all(key in result for key in keys):
            return {key: result[key] for key in keys}
        return result  # type: ignore[no-any-return]  # for the check of outputs to explain

    def _is_the_value(self, result: Any) -> bool:
        if not isinstance(result, Mapping):
            return result is not None
        parsed = isinstance(_end(self.runnable, "last"), BaseLLMOutputParser)
        return self.takes_value or (parsed and self.output_variables[0] not in result)


def infer_keys(runnable: Any, inputs: Any, outputs: Any, place: str) -> tuple[list[str], list[str]]:
    """Return the keys as given, or else as the runnable clearly has them."""
    if not isinstance(runnable, Runnable):
        raise TypeError(f"{place} must be a chain or a runnable, not {type(runnable).__name__}")
    if isinstance(inputs, str) or isinstance(outputs, str):
        raise TypeError("input_keys and output_keys are lists of keys, not strings")
    inputs = keys_read(runnable) if inputs is None else inputs
    outputs = keys_written(runnable) if outputs is None else outputs
    if inputs is None or outputs is None:
        side = "input" if inputs is None else "output"
        problem = f"is a {type(runnable).__name__} whose {side} keys cannot be told from its parts."
        advice = "Name them: as_chain(runnable, input_keys=[...], output_keys=[...])."
        raise ContractError(sentence(place, problem, advice), place)
    return list(inputs), list(outputs)


def keys_read(runnable: Any) -> list[str] | None:
    first = _end(runnable, "first")
    if isinstance(first, BasePromptTemplate):
        return list(first.input_variables)
    if isinstance(first, Step) or is_chain(first):
        remembered = first.memory.memory_variables if first.memory else ()
        return [key for key in first.input_keys if key not in remembered]
    if isinstance(first, RunnableAssign) and first is _end(runnable, "last"):
        first = first.mapper
    if isinstance(first, RunnableParallel):
        each = [keys_read(branch) for branch in first.steps__.values()]
        if None not in each:
            return list(dict.fromkeys(key for keys in each for key in keys or ()))
    return None


def refuses_dicts(runnable: Any) -> bool:
    return isinstance(_end(runnable, "first"), (*ANSWERS, BaseRetriever))


def keys_written(runnable: Any) -> list[str] | None:
    last = _end(runnable, "last")
    if isinstance(last, ANSWERS):
        return ["text"]
    if isinstance(last, Step) or is_chain(last):
        return list(last.output_keys)
    if isinstance(last, RunnableAssign):
        last = last.mapper
    return list(last.steps__) if isinstance(last, RunnableParallel) else None


def _end(runnable: Any, which: str) -> Any:
    if isinstance(runnable, RunnableSequence):
        return _end(getattr(runnable, which), which)
    if isinstance(runnable, RunnableBindingBase):
        return _end(runnable.bound, which)
    if isinstance(runnable, RunnableWithFallbacks):
        return _end(runnable.runnable, which)
    return runnable
