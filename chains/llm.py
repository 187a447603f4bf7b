"""LLMChain."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from langchain_core.prompt_values import PromptValue

from . import _compat as stock
from .steps import LLMStep, Run, Step, Values, memory, prompts, step_class_for
from .wrapper import Wrapper


class LLMChain(Wrapper, stock.LLMChain):
    """Stock's LLMChain, with a key contract."""

    _step_class: ClassVar[type[Step]] = LLMStep

    # These two go through `generate` and `create_outputs`, which a subclass may override.

    def _call(self, inputs: Values, run_manager: Any = None) -> Values:
        return stock.LLMChain._call(self, inputs, run_manager)

    async def _acall(self, inputs: Values, run_manager: Any = None) -> Values:
        return await stock.LLMChain._acall(self, inputs, run_manager)

    @classmethod
    def get_lc_namespace(cls) -> list[str]:
        return stock.LLMChain.get_lc_namespace()

    def apply(self, input_list: list[Values], callbacks: Any = None) -> list[Values]:
        if step_class_for(self):
            return self._step().apply(input_list, callbacks)  # type: ignore[no-any-return]
        return stock.LLMChain.apply(self, self._under_options(input_list), callbacks)

    async def aapply(self, input_list: list[Values], callbacks: Any = None) -> list[Values]:
        if step_class_for(self):
            return await self._step().aapply(input_list, callbacks)  # type: ignore[no-any-return]
        return await super().aapply(self._under_options(input_list), callbacks)

    def prep_prompts(
        self, input_list: list[Values], run_manager: Any = None
    ) -> tuple[list[PromptValue], list[str] | None]:
        return super().prep_prompts(self._prepared(input_list), run_manager)

    async def aprep_prompts(
        self, input_list: list[Values], run_manager: Any = None
    ) -> tuple[list[PromptValue], list[str] | None]:
        return await super().aprep_prompts(self._prepared(input_list), run_manager)

    def _prepared(self, rows: list[Values]) -> list[Values]:
        if step_class_for(self):
            return self._admitted(rows)  # only `generate` comes this way
        # `invoke` or `apply` has applied the options, and a value must be converted only once.
        rows = self._admitted(rows, input_model=None, forbid_extra_inputs=False)
        sources = memory.sources(self.memory)
        return [prompts.with_dialogue(row, self.prompt, sources) for row in rows]

    def _under_options(self, rows: list[Values]) -> list[Values]:
        """Otherwise leave the check to `prep_prompts`: a subclass may add keys on the way there."""
        return self._admitted(rows) if self.input_model or self.forbid_extra_inputs else rows

    def _admitted(self, rows: list[Values], **options: Any) -> list[Values]:
        step = self._step().but(output_model=None, **options)
        return step.admit_rows(rows, Run(step, {}, is_async=False))  # type: ignore[no-any-return]

    def predict_and_parse(self, callbacks: Any = None, **kwargs: Any) -> Any:
        return self._parsed(self.predict(callbacks=callbacks, **kwargs))

    async def apredict_and_parse(self, callbacks: Any = None, **kwargs: Any) -> Any:
        return self._parsed(await self.apredict(callbacks=callbacks, **kwargs))

    def apply_and_parse(self, input_list: list[Values], callbacks: Any = None) -> Sequence[Any]:
        return self._parse_generation(self.apply(input_list, callbacks=callbacks))

    async def aapply_and_parse(
        self, input_list: list[Values], callbacks: Any = None
    ) -> Sequence[Any]:
        return self._parse_generation(await self.aapply(input_list, callbacks=callbacks))

    def _parsed(self, text: str) -> Any:
        parser = self.prompt.output_parser
        return text if parser is None else parser.parse(text)
