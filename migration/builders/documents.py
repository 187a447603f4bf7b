"""The steps that put documents to a model: all at once, one after another, or for a score."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from langchain_core.documents import Document
from langchain_core.prompts import PromptTemplate, format_document
from langchain_core.runnables.graph import Graph, Node

from ...chains._compat import legacy
from ...chains.contract.error import did_you_mean, listed, quoted
from ...chains.steps import Place, Run, Values
from ...chains.steps.streaming import Sink
from .parts import Combined, Composite, Part, count_tokens, renamed, sink_for

CONTENT_ONLY = PromptTemplate.from_template("{page_content}")


class DocumentStep(Composite):
    """Makes one answer out of a list of documents."""

    input_key: str = "input_documents"
    output_key: str = "output_text"

    @property
    def input_keys(self) -> list[str]:
        return [self.input_key]

    @property
    def output_keys(self) -> list[str]:
        return [self.output_key]

    def prompt_length(self, docs: Sequence[Document], **inputs: Any) -> int | None:
        """Return how many tokens the prompt would have, if that depends on the documents."""
        return None

    async def combine(
        self, documents: Sequence[Document], inputs: Values, run: Run, sink: Sink | None
    ) -> Combined:
        raise NotImplementedError

    async def work(self, inputs: Values, run: Run) -> Values:
        others = dict(inputs)
        documents = others.pop(self.input_key)
        answer, extras = await self.combine(documents, others, run, sink_for(self.output_key, run))
        return {**extras, self.output_key: answer}

    def draw(self, graph: Graph, sources: list[Node]) -> list[Node]:
        return super().draw(graph, self.draw_alone(graph, sources))


class PromptedStep(DocumentStep):
    """Gives documents to its first part, a model step, under one variable of that one's prompt."""

    document_variable_name: Any = None

    def complete(self) -> None:
        name, variables = self.document_variable_name, self.parts()[0][1].prompt.input_variables
        if name is None and len(variables) == 1:
            self.document_variable_name = variables[0]
        elif name not in variables:
            problem = "needs a document_variable_name that its prompt reads"
            problem += "." if name is None else f", and {quoted([name])} is not one."
            advice = f"The prompt reads: {listed(variables)}", did_you_mean(name or "", variables)
            raise Place(self).violation([name] if name else [], problem, *advice)


class StepwiseStep(PromptedStep):
    """Asks the model about each document, and can return those replies too."""

    return_intermediate_steps: bool = False

    @property
    def output_keys(self) -> list[str]:
        return [self.output_key, *self.intermediate([])]

    def intermediate(self, replies: list[Any]) -> Values:
        return {"intermediate_steps": replies} if self.return_intermediate_steps else {}

    def rows(self, documents: Sequence[Document], inputs: Values) -> list[Values]:
        return [{self.document_variable_name: each.page_content, **inputs} for each in documents]


class StuffDocuments(PromptedStep):
    """Joins all the documents into one prompt."""

    llm_chain: Any
    document_prompt: Any = CONTENT_ONLY
    document_separator: str = "\n\n"

    replaces: ClassVar[Sequence[str]] = ("chains.combine_documents.stuff.StuffDocumentsChain",)

    @property
    def input_keys(self) -> list[str]:
        others = [key for key in self.llm_chain.input_keys if key != self.document_variable_name]
        return [self.input_key, *others]

    def parts(self) -> list[tuple[str, Any]]:
        return [("model", self.llm_chain)]

    def prompt_length(self, docs: Sequence[Document], **inputs: Any) -> int:
        prompt = self.llm_chain.prompt.format(**self._stuffed(docs, inputs))
        return count_tokens(self.llm_chain, prompt)

    async def combine(
        self, documents: Sequence[Document], inputs: Values, run: Run, sink: Sink | None
    ) -> Combined:
        model = Part(run, self.llm_chain, "model")
        return await model.predict(self._stuffed(documents, inputs), sink), {}

    def _stuffed(self, documents: Sequence[Document], inputs: Values) -> Values:
        texts = [format_document(each, self.document_prompt) for each in documents]
        variables = self.llm_chain.prompt.input_variables
        read = {key: value for key, value in inputs.items() if key in variables}
        return {**read, self.document_variable_name: self.document_separator.join(texts)}


class RefineDocuments(StepwiseStep):
    """Answers from the first document, and then improves the answer with each of the others."""

    initial_llm_chain: Any
    refine_llm_chain: Any
    initial_response_name: str
    document_prompt: Any = CONTENT_ONLY

    replaces: ClassVar[Sequence[str]] = ("chains.combine_documents.refine.RefineDocumentsChain",)

    def __init__(self, **fields: Any) -> None:
        super().__init__(**renamed(fields, return_refine_steps="return_intermediate_steps"))

    def parts(self) -> list[tuple[str, Any]]:
        return [("first answer", self.initial_llm_chain), ("refine", self.refine_llm_chain)]

    async def combine(
        self, documents: Sequence[Document], inputs: Values, run: Run, sink: Sink | None
    ) -> Combined:
        if not documents:
            raise IndexError(f"{run.where} was given no documents.")
        answers: list[Any] = []
        for number, document in enumerate(documents, 1):
            if answers:
                model = Part(run, self.refine_llm_chain, "refine")
                text = format_document(document, self.document_prompt)
                own = {self.document_variable_name: text, self.initial_response_name: answers[-1]}
            else:
                model = Part(run, self.initial_llm_chain, "first answer")
                own = {self.document_variable_name: self._format_first(document)}
            is_last = number == len(documents)
            answers.append(await model.predict({**own, **inputs}, sink if is_last else None))
        return answers[-1], self.intermediate(answers)

    def _format_first(self, document: Document) -> Any:
        """As the legacy class does: unlike `format_document`, missing metadata is a KeyError."""
        known = {"page_content": document.page_content, **document.metadata}
        prompt = self.document_prompt
        return prompt.format(**{key: known[key] for key in prompt.input_variables})


class MapRerankDocuments(StepwiseStep):
    """Asks for an answer and a score from each document, and returns the best answer."""

    llm_chain: Any
    rank_key: str
    answer_key: str
    metadata_keys: list[str] | None = None

    replaces: ClassVar[Sequence[str]] = (
        "chains.combine_documents.map_rerank.MapRerankDocumentsChain",
    )

    def complete(self) -> None:
        super().complete()
        parser = self.llm_chain.prompt.output_parser
        if not isinstance(parser, legacy("output_parsers.regex.RegexParser")):
            problem = "needs a RegexParser as the output_parser of its prompt."
            raise Place(self).violation([], problem)
        keys = parser.output_keys
        if missing := [key for key in (self.rank_key, self.answer_key) if key not in keys]:
            problem = f"reads {quoted(missing)}, which its prompt's parser does not give."
            raise Place(self).violation(missing, problem, f"It gives: {listed(keys)}")

    @property
    def output_keys(self) -> list[str]:
        return [*super().output_keys, *(self.metadata_keys or ())]

    def parts(self) -> list[tuple[str, Any]]:
        return [("model", self.llm_chain)]

    async def combine(
        self, documents: Sequence[Document], inputs: Values, run: Run, sink: Sink | None
    ) -> Combined:
        replies = await Part(run, self.llm_chain, "model").apply(self.rows(documents, inputs))
        if not replies:
            raise IndexError(f"{run.where} was given no documents.")
        scored = [self.llm_chain.prompt.output_parser.parse(reply) for reply in replies]
        best, document = max(zip(scored, documents), key=lambda pair: int(pair[0][self.rank_key]))
        metadata = {key: document.metadata[key] for key in self.metadata_keys or ()}
        return best[self.answer_key], {**metadata, **self.intermediate(scored)}
