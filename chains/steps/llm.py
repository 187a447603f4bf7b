"""The steps that ask a model: LLMChain's and ConversationChain's behaviour."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from langchain_core._api.deprecation import suppress_langchain_deprecation_warning
from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseLanguageModel, BaseLLM
from langchain_core.messages import BaseMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGeneration, Generation, LLMResult
from langchain_core.prompt_values import PromptValue
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables.retry import RunnableRetry

from ...callbacks.replies import was_cut_off
from .._compat import legacy, shown_prompt
from ..contract.error import quoted
from ..contract.shape import Kind
from . import checks, prompts
from .base import Step
from .run import Answer, Run, Values, Want, finish
from .streaming import Sink

L = TypeVar("L", bound="LLMStep")


class LLMStep(Step):
    """Fills a prompt, asks a model, and parses the reply."""

    llm: Any
    prompt: Any
    output_key: str = "text"
    output_parser: Any = StrOutputParser()
    return_final_only: bool = True
    llm_kwargs: Values = {}

    kind: ClassVar[Kind] = "model"
    replaces: ClassVar[Sequence[str]] = ("chains.llm.LLMChain",)

    def _built(self) -> None:
        self.llm_kwargs = dict(self.llm_kwargs)
        super()._built()

    @classmethod
    def from_string(cls: type[L], llm: Any, template: str, **fields: Any) -> L:
        return cls(llm=llm, prompt=PromptTemplate.from_template(template), **fields)

    @property
    def input_keys(self) -> list[str]:
        return self.prompt.input_variables  # type: ignore[no-any-return]

    @property
    def output_keys(self) -> list[str]:
        return [self.output_key] if self.return_final_only else [self.output_key, "full_generation"]

    @property
    def model(self) -> Any:
        """The language model inside any bindings, fallbacks and alternatives."""
        return self._layers()[-1]

    def _layers(self) -> list[Any]:
        layers = [self.llm]
        while layers[-1] is not None and not isinstance(layers[-1], BaseLanguageModel):
            fields = vars(layers[-1])
            layers.append(fields.get("bound") or fields.get("runnable") or fields.get("default"))
        return layers

    def particulars(self) -> Values:
        parser = self.prompt.output_parser
        return {
            "templates": prompts.templates(self.prompt),
            "partials": list(self.prompt.partial_variables),
            "prompt_parser": parser and type(parser).__name__,
        }

    async def work(self, inputs: Values, run: Run) -> Values:
        filled, stop = await self._fill([inputs], run)
        wants = [want for want in run.wants if want.key == self.output_key]
        if len(wants) == 1 and wants[0].sink and self._can_stream():
            return {self.output_key: await self._stream(filled[0], stop, wants[0].sink, run)}
        reply = (await self._ask(filled, stop, run)).generations[0]
        return await self._settle(filled[0], reply, stop, wants, run)

    def apply(self, input_list: list[Values], callbacks: Any = None) -> list[Values]:
        """Answer many inputs in one request where the model can. Memory takes no part."""
        return finish(self.answer_all(input_list, self._alone(callbacks, is_async=False)))

    async def aapply(self, input_list: list[Values], callbacks: Any = None) -> list[Values]:
        return await self.answer_all(input_list, self._alone(callbacks, is_async=True))

    def generate(self, input_list: list[Values], run_manager: Any = None) -> LLMResult:
        return finish(self._generate(input_list, run_manager, is_async=False))

    async def agenerate(self, input_list: list[Values], run_manager: Any = None) -> LLMResult:
        return await self._generate(input_list, run_manager, is_async=True)

    async def answer_all(self, rows: list[Values], run: Run) -> list[Values]:
        try:
            await run.open({"input_list": rows})
            filled, stop = await self._fill(self.admit_rows(rows, run), run)
            replies = (await self._ask(filled, stop, run)).generations
            answers = []
            for prompt, reply in zip(filled, replies):
                wants = checks.reviews(run) if self.output_model else []
                outputs = await self._settle(prompt, reply, stop, wants, run)
                answers.append(checks.leave(outputs, run))
        except BaseException as error:
            await run.fail(error, {"input_list": rows})
            raise
        await run.tell("on_chain_end", {"outputs": answers})
        return answers

    def admit_rows(self, rows: list[Values], run: Run) -> list[Values]:
        if not self.checked:
            return rows
        remembered = [key for key in self.memory_keys if key in self.prompt.input_variables]
        # As a plain model step, since these calls read the prompt's keys and nothing else.
        plain = LLMStep.over(self).but(memory=None, output_key=self.output_key)
        admitted = []
        for number, row in enumerate(rows, 1):
            if missing := [key for key in remembered if key not in row]:
                problem = f"is missing some input keys in item {number}: {quoted(missing)}."
                raise run.violation(missing, problem, "apply and generate load no memory.")
            admitted.append(checks.enter(row, Run(plain, {}, is_async=run.is_async)))
        return admitted

    def _alone(self, callbacks: Any, *, is_async: bool) -> Run:
        return Run(self, {"callbacks": callbacks}, is_async=is_async)

    async def _generate(self, rows: list[Values], manager: Any, *, is_async: bool) -> LLMResult:
        run = self._alone(None, is_async=is_async)
        run.manager = manager
        return await self._ask(*await self._fill(self.admit_rows(rows, run), run), run)

    async def _fill(self, rows: list[Values], run: Run) -> tuple[list[PromptValue], Any]:
        stop = rows[0].get("stop") if rows else None
        filled = []
        for row in rows:
            values = {key: row[key] for key in self.prompt.input_variables}
            if run.memories:
                values = prompts.with_dialogue(values, self.prompt, run.memories)
            filled.append(self.prompt.format_prompt(**values))
            if run.is_heard:
                shown = shown_prompt(filled[-1].to_string())
                await run.tell("on_text", **shown, end="\n", verbose=self.verbose)
            if row.get("stop", stop) != stop:
                raise ValueError("If `stop` is present in any inputs, should be present in all.")
        return filled, stop

    async def _ask(self, filled: list[PromptValue], stop: Any, run: Run) -> LLMResult:
        llm, options = self.llm, self.llm_kwargs
        if isinstance(llm, BaseLanguageModel):
            callbacks = run.callbacks()
            result: LLMResult = await run.call(
                llm, "generate_prompt", filled, stop, callbacks=callbacks, **options
            )
            return result
        bound = llm.bind(stop=stop, **options)
        replies = await run.call(bound, "batch", filled, {"callbacks": run.callbacks()})
        return LLMResult(generations=[[_generation(reply)] for reply in replies])

    async def _settle(
        self, prompt: PromptValue, reply: Any, stop: Any, wants: Sequence[Want], run: Run
    ) -> Values:
        """Parse a reply, and ask again for as long as a reviewer complains."""
        reviews = [want.review for want in wants if want.review]
        original = prompt.to_string() if reviews else ""
        while True:
            value, complaint = self.output_parser.parse_result(reply), None
            if type(self.output_parser) is StrOutputParser:
                value = str(value)  # 1.x gives a subclass, which yaml.safe_dump refuses
            for review in reviews:
                if complaint := await review(Answer(value, original, was_cut_off(reply[0]))):
                    break
            if not complaint:
                return dict(zip(self.output_keys, (value, reply)))
            chat = not isinstance(self.model, BaseLLM)
            prompt = prompts.follow_up(prompt, reply[0].text, complaint, chat=chat)
            reply = (await self._ask([prompt], stop, run)).generations[0]

    def _can_stream(self) -> bool:
        """Whether streaming gives the very result that one request would."""
        *outer, model = self._layers()
        if model is None or type(self.output_parser) is not StrOutputParser:
            return False
        if any(isinstance(layer, RunnableRetry) for layer in outer):  # it retries no stream
            return False
        is_cached = model.cache is not False and (model.cache or get_llm_cache()) is not None
        options = {**vars(model), **getattr(self.llm, "kwargs", {}), **self.llm_kwargs}
        wants_several = any((options.get(name) or 1) > 1 for name in ("n", "best_of"))
        return self.return_final_only and not is_cached and not wants_several

    async def _stream(self, prompt: PromptValue, stop: Any, sink: Sink, run: Run) -> str:
        tokens = []

        async def take(chunk: Any) -> None:
            if token := str(_generation(chunk).text):
                tokens.append(token)
                await sink(token)

        bound = self.llm.bind(stop=stop, **self.llm_kwargs)
        config = {"callbacks": run.callbacks()}
        if run.is_async:
            async for chunk in bound.astream(prompt, config):
                await take(chunk)
        else:
            for chunk in bound.stream(prompt, config):
                await take(chunk)
        return "".join(tokens)


class Conversation(LLMStep):
    """A model step that remembers, by default in a buffer."""

    prompt: Any = None
    input_key: str = "input"
    output_key: str = "response"

    replaces: ClassVar[Sequence[str]] = ("chains.conversation.base.ConversationChain",)

    def _built(self) -> None:
        if self.prompt is None:
            self.prompt = legacy("chains.conversation.prompt.PROMPT")
        if self.memory is None:
            self.memory = buffer_memory()
        super()._built()

    @property
    def input_keys(self) -> list[str]:
        return [self.input_key]

    def particulars(self) -> Values:
        return {**super().particulars(), "variables": self.prompt.input_variables}


def buffer_memory() -> Any:
    with suppress_langchain_deprecation_warning():  # the user did not ask for this class
        return legacy("memory.buffer.ConversationBufferMemory")()


def _generation(reply: Any) -> Any:
    return (
        ChatGeneration(message=reply) if isinstance(reply, BaseMessage) else Generation(text=reply)
    )
