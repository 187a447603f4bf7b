"""How a document or retrieval step calls its parts, which may be steps or legacy chains."""

from __future__ import annotations

from collections.abc import Awaitable, Sequence
from typing import Any, ClassVar, TypeVar

from langchain_core.documents import Document

from ...chains._compat import is_chain
from ...chains.contract.error import quoted
from ...chains.steps import Opaque, Run, Step, Values, Want, adopt
from ...chains.steps.streaming import Sink

T = TypeVar("T")
Combined = tuple[Any, Values]  # the answer, and any other outputs


class Composite(Step):
    """A step whose parts behave as they would alone, since no wrapper looks inside its class."""

    stands_in: ClassVar[bool] = False

    def _built(self) -> None:
        for place, part in self.parts():
            if not (isinstance(part, Step) or is_chain(part)):
                problem = f"needs a step or a chain for its {place}, not {type(part).__name__}"
                raise TypeError(f"{self.title} {problem}")
        self.complete()
        super()._built()

    def complete(self) -> None:
        """Fill in and check the fields that depend on the parts."""

    def adopt(self, child: Any) -> Step:
        return adopt(child, checked=False)


class Part:
    """One call of a part. A legacy chain is entered by the method that its parent would use."""

    def __init__(self, outer: Run, part: Any, place: str) -> None:
        self.outer = outer
        self.run = outer.below(part, place)
        self.run.memories = {}
        self.step: Any = self.run.step
        self.chain = self.step.chain if isinstance(self.step, Opaque) else None

    async def predict(self, inputs: Values, sink: Sink | None = None) -> Any:
        if self.chain is not None:
            return await self._legacy("predict", **inputs)
        return await self._perform(inputs, self.step.output_key, sink)

    async def answer(self, inputs: Values, sink: Sink | None = None) -> Any:
        """Return the part's only output."""
        if self.chain is not None:
            return await self._legacy("run", **inputs)
        keys = self.step.output_keys
        if len(keys) != 1 and self.step.kind != "model":
            raise ValueError(
                f"{self.run.where} must have exactly one output key, and has {quoted(keys)}."
            )
        return await self._perform(inputs, keys[0], sink)

    async def apply(self, rows: list[Values]) -> list[Any]:
        """Return a model step's answer to each row."""
        if self.chain is not None:
            results, key = await self._legacy("apply", rows), self.chain.output_key
        else:
            results = await self._watched(self.step.answer_all(rows, self.run))
            key = self.step.output_key
        return [result[key] for result in results]

    async def combine(
        self, documents: Sequence[Document], inputs: Values, sink: Sink | None
    ) -> Combined:
        """Combine documents inside the outer run: the part's memory and callbacks stay out."""
        if self.chain is not None:
            answer, extras = await self._legacy("combine_docs", documents, **inputs)
        else:
            self.run.manager = self.outer.manager
            work = self.step.combine(documents, inputs, self.run, sink)
            answer, extras = await self._watched(work)
        return answer, extras

    async def _perform(self, inputs: Values, key: str, sink: Sink | None) -> Any:
        self.run.wants = [Want(key, sink=sink)] if sink else []
        return (await self.run.perform(inputs))[key]

    async def _legacy(self, method: str, /, *args: Any, **inputs: Any) -> Any:
        call = getattr(self.chain, f"a{method}" if self.run.is_async else method)
        result = call(*args, callbacks=self.outer.callbacks(), **inputs)
        return await result if self.run.is_async else result

    async def _watched(self, work: Awaitable[T]) -> T:
        try:
            return await work
        except Exception as error:
            self.run.blame(error)
            raise


def sink_for(key: str, run: Run) -> Sink | None:
    """Return what takes the tokens of `key`, if the caller is streaming it."""
    return next((want.sink for want in run.wants if want.key == key), None)


def count_tokens(model_step: Any, text: str) -> int:
    if is_chain(model_step):
        return model_step._get_num_tokens(text)  # type: ignore[no-any-return]
    if (model := model_step.model) is None:
        kind = type(model_step.llm).__name__
        raise ValueError(f"Counting tokens needs a language model, and a {kind} shows none.")
    return model.get_num_tokens(text)  # type: ignore[no-any-return]


def renamed(fields: Values, **new_names: str) -> Values:
    """Return the fields with the older keywords, which the legacy classes accept, replaced."""
    return {new_names.get(name, name): value for name, value in fields.items()}
