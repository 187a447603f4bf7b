"""The steps that answer a question from the documents that a retriever finds."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables.graph import Graph, Node
from typing_extensions import Self

from ...chains._compat import HISTORY_KEEPS_EMPTY_MESSAGES, legacy_path
from ...chains.steps import LLMStep, Run, Values
from ...chains.steps.streaming import Sink
from .documents import StuffDocuments
from .loaders import QUESTION_PROMPTS, answer_from_documents, answer_with_sources, default_prompt
from .parts import Composite, Part, count_tokens, renamed, sink_for

SOURCES = re.compile(r"SOURCES?:", re.I)
END_OF_ANSWER = re.compile(r"SOURCES?:|QUESTION:\s", re.I)
LONGEST_UNFINISHED_END = len("QUESTION:")
SPEAKERS = {"human": "Human", "ai": "Assistant"}


class RetrievalStep(Composite):
    """Finds documents, and has its last part answer from them."""

    retriever: Any
    return_source_documents: bool = False

    def sources(self, documents: list[Document]) -> Values:
        return {"source_documents": documents} if self.return_source_documents else {}

    async def retrieve(self, question: Any, run: Run, limit: int | None = None) -> list[Document]:
        """Return what the retriever finds, less the last ones if all must fit in `limit` tokens."""
        found: list[Document] = await run.call(
            self.retriever, "invoke", question, config={"callbacks": run.callbacks()}
        )
        _, answerer = self.parts()[-1]
        if limit is None or not _stuffs(answerer):
            return found
        lengths = [count_tokens(answerer.llm_chain, each.page_content) for each in found]
        excess = sum(lengths) - limit
        while excess > 0:
            excess -= lengths.pop()
        return found[: len(lengths)]

    async def answer(
        self, documents: list[Document], inputs: Values, run: Run, sink: Sink | None
    ) -> Any:
        place, answerer = self.parts()[-1]
        return await Part(run, answerer, place).answer(
            {"input_documents": documents, **inputs}, sink
        )

    def draw(self, graph: Graph, sources: list[Node]) -> list[Node]:
        *before, last = [self.adopt(part) for _, part in self.parts()]
        sources = self.draw_alone(graph, sources)
        for part in before:
            sources = part.draw(graph, sources)
        search = self.but(name=self.retriever.get_name())  # its own repr may print its documents
        return last.draw(graph, search.draw_alone(graph, sources))


class DirectRetrieval(RetrievalStep):
    """Searches with the question as it was asked."""

    combine_documents_chain: Any

    load_answerer: ClassVar[Any]

    @classmethod
    def from_chain_type(
        cls,
        llm: Any,
        chain_type: str = "stuff",
        chain_type_kwargs: Values | None = None,
        **fields: Any,
    ) -> Self:
        answerer = cls.load_answerer(llm, chain_type, **chain_type_kwargs or {})
        return cls(**{"combine_documents_chain": answerer, **fields})

    def parts(self) -> list[tuple[str, Any]]:
        return [("documents", self.combine_documents_chain)]


class Retrieval(DirectRetrieval):
    """Answers `query` from the documents that the retriever finds for it."""

    input_key: str = "query"
    output_key: str = "result"

    replaces: ClassVar[Sequence[str]] = ("chains.retrieval_qa.base.RetrievalQA",)
    load_answerer = staticmethod(answer_from_documents)

    @classmethod
    def from_llm(
        cls,
        llm: Any,
        prompt: Any = None,
        callbacks: Any = None,
        llm_chain_kwargs: Values | None = None,
        **fields: Any,
    ) -> Self:
        prompt = prompt or default_prompt(QUESTION_PROMPTS["stuff"]["prompt"], llm)
        answerer = StuffDocuments(
            llm_chain=LLMStep(
                llm=llm, prompt=prompt, callbacks=callbacks, **llm_chain_kwargs or {}
            ),
            document_variable_name="context",
            document_prompt=PromptTemplate.from_template("Context:\n{page_content}"),
            callbacks=callbacks,
        )
        return cls(**{"combine_documents_chain": answerer, "callbacks": callbacks, **fields})

    @property
    def input_keys(self) -> list[str]:
        return [self.input_key]

    @property
    def output_keys(self) -> list[str]:
        return [self.output_key, *self.sources([])]

    async def work(self, inputs: Values, run: Run) -> Values:
        question, sink = inputs[self.input_key], sink_for(self.output_key, run)
        documents = await self.retrieve(question, run)
        answer = await self.answer(documents, {"question": question}, run, sink)
        return {self.output_key: answer, **self.sources(documents)}


class SourcedRetrieval(DirectRetrieval):
    """Answers `question`, and returns apart from the answer the sources that the model names."""

    question_key: str = "question"
    input_docs_key: str = "docs"
    answer_key: str = "answer"
    sources_answer_key: str = "sources"
    reduce_k_below_max_tokens: bool = False
    max_tokens_limit: int = 3375

    replaces: ClassVar[Sequence[str]] = (
        "chains.qa_with_sources.retrieval.RetrievalQAWithSourcesChain",
    )
    load_answerer = staticmethod(answer_with_sources)

    def __init__(self, **fields: Any) -> None:
        super().__init__(**renamed(fields, combine_document_chain="combine_documents_chain"))

    @classmethod
    def from_llm(
        cls,
        llm: Any,
        document_prompt: Any = None,
        question_prompt: Any = None,
        combine_prompt: Any = None,
        **fields: Any,
    ) -> Self:
        answerer = answer_with_sources(
            llm,
            "map_reduce",
            document_prompt=document_prompt,
            question_prompt=question_prompt,
            combine_prompt=combine_prompt,
        )
        return cls(**{"combine_documents_chain": answerer, **fields})

    @property
    def input_keys(self) -> list[str]:
        return [self.question_key]

    @property
    def output_keys(self) -> list[str]:
        return [self.answer_key, self.sources_answer_key, *self.sources([])]

    async def work(self, inputs: Values, run: Run) -> Values:
        limit = self.max_tokens_limit if self.reduce_k_below_max_tokens else None
        documents = await self.retrieve(inputs[self.question_key], run, limit)
        sink = sink_for(self.answer_key, run)
        answer, named = await self.answer(documents, inputs, run, sink and _until_sources(sink)), ""
        if SOURCES.search(answer):
            answer, rest = END_OF_ANSWER.split(answer)[:2]
            named = rest.partition("\n")[0].strip()
        return {self.answer_key: answer, self.sources_answer_key: named, **self.sources(documents)}


class ConversationalRetrieval(RetrievalStep):
    """Rewrites `question` to stand without `chat_history`, and answers it from documents."""

    combine_docs_chain: Any
    question_generator: Any
    output_key: str = "answer"
    rephrase_question: bool = True
    return_generated_question: bool = False
    get_chat_history: Any = None
    response_if_no_docs_found: str | None = None
    max_tokens_limit: int | None = None

    replaces: ClassVar[Sequence[str]] = (
        "chains.conversational_retrieval.base.ConversationalRetrievalChain",
    )

    @classmethod
    def from_llm(
        cls,
        llm: Any,
        retriever: Any,
        condense_question_prompt: Any = None,
        chain_type: str = "stuff",
        verbose: bool = False,
        condense_question_llm: Any = None,
        combine_docs_chain_kwargs: Values | None = None,
        callbacks: Any = None,
        **fields: Any,
    ) -> Self:
        shared: Values = {"verbose": verbose, "callbacks": callbacks}
        prompt = condense_question_prompt or default_prompt(
            "conversational_retrieval.prompts.CONDENSE_QUESTION_PROMPT", llm
        )
        options = combine_docs_chain_kwargs or {}
        parts: Values = {
            "question_generator": LLMStep(
                llm=condense_question_llm or llm, prompt=prompt, **shared
            ),
            "combine_docs_chain": answer_from_documents(llm, chain_type, **shared, **options),
        }
        return cls(retriever=retriever, callbacks=callbacks, **parts, **fields)

    @property
    def input_keys(self) -> list[str]:
        return ["question", "chat_history"]

    @property
    def output_keys(self) -> list[str]:
        return [self.output_key, *self._extras([], "")]

    def parts(self) -> list[tuple[str, Any]]:
        return [("question", self.question_generator), ("documents", self.combine_docs_chain)]

    async def work(self, inputs: Values, run: Run) -> Values:
        question = inputs["question"]
        history = (self.get_chat_history or _transcript)(inputs["chat_history"])
        if history:
            rewriter = Part(run, self.question_generator, "question")
            question = await rewriter.answer({"question": question, "chat_history": history})
        documents = await self.retrieve(question, run, self.max_tokens_limit or None)
        answer = self.response_if_no_docs_found
        if answer is None or documents:
            asked = question if self.rephrase_question else inputs["question"]
            given = {**inputs, "question": asked, "chat_history": history}
            answer = await self.answer(documents, given, run, sink_for(self.output_key, run))
        return {self.output_key: answer, **self._extras(documents, question)}

    def _extras(self, documents: list[Document], question: Any) -> Values:
        generated = {"generated_question": question} if self.return_generated_question else {}
        return {**self.sources(documents), **generated}


def _transcript(history: Iterable[Any]) -> str:
    lines = []
    for turn in history:
        if isinstance(turn, tuple):
            lines += ["\nHuman: " + turn[0], "\nAssistant: " + turn[1]]
        elif not isinstance(turn, BaseMessage):
            raise ValueError(
                f"Unsupported chat history format: it holds a {type(turn).__name__}.\n"
                "  Give messages or (question, answer) tuples. "
                "A memory needs return_messages=True."
            )
        elif turn.content or HISTORY_KEEPS_EMPTY_MESSAGES:
            lines.append(f"\n{SPEAKERS.get(turn.type, turn.type)}: {turn.content}")
    return "".join(lines)


def _stuffs(part: Any) -> bool:
    stock = StuffDocuments.replaces[0]
    return isinstance(part, StuffDocuments) or stock in map(legacy_path, type(part).__mro__)


def _until_sources(sink: Sink) -> Sink:
    """Return a sink that passes on only the text that is sure to be part of the answer."""
    held: str | None = ""

    async def send(token: str) -> None:
        nonlocal held
        if held is None:
            return
        text = held + token
        end = END_OF_ANSWER.search(text)
        sure = end.start() if end else max(len(text) - LONGEST_UNFINISHED_END, 0)
        held = None if end else text[sure:]
        if sure:
            await sink(text[:sure])

    return send
