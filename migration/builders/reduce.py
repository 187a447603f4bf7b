"""The steps for more documents than fit in one prompt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from langchain_core.documents import Document

from ...chains.steps import Run, Values
from ...chains.steps.streaming import Sink
from .documents import DocumentStep, StepwiseStep
from .parts import Combined, Part, renamed

# A model's replies vary, so one round that saves nothing does not yet mean that none will.
MOST_IDLE_ROUNDS = 3


class ReduceDocuments(DocumentStep):
    """Collapses groups of documents until they fit in `token_max`, and then combines them."""

    combine_documents_chain: Any
    collapse_documents_chain: Any = None
    token_max: int = 3000
    collapse_max_retries: int | None = None

    replaces: ClassVar[Sequence[str]] = ("chains.combine_documents.reduce.ReduceDocumentsChain",)

    def parts(self) -> list[tuple[str, Any]]:
        collapse = self.collapse_documents_chain
        first = [] if collapse is None else [("collapse", collapse)]
        return [*first, ("combine", self.combine_documents_chain)]

    async def combine(
        self, documents: Sequence[Document], inputs: Values, run: Run, sink: Sink | None
    ) -> Combined:
        inputs = dict(inputs)
        limit = inputs.pop("token_max", None) or self.token_max
        documents = await self._collapsed(documents, inputs, limit, run)
        last = Part(run, self.combine_documents_chain, "combine")
        return await last.combine(documents, inputs, sink)

    async def _collapsed(
        self, documents: Sequence[Document], inputs: Values, limit: int, run: Run
    ) -> Sequence[Document]:
        length = shortest = self._length(documents, inputs)
        rounds = idle_rounds = 0
        while length is not None and length > limit:
            if idle_rounds == MOST_IDLE_ROUNDS and not self.collapse_max_retries:
                raise ValueError(
                    f"{run.where} made no progress in {idle_rounds} rounds of collapsing: its "
                    f"prompt still has {length} tokens, and token_max is {limit}.\n"
                    "  Raise token_max, or ask for shorter replies in the collapse prompt."
                )
            groups = self._groups(documents, inputs, limit, run)
            documents = [await self._collapse(group, inputs, run) for group in groups]
            length = self._length(documents, inputs)
            idle_rounds = 0 if length < shortest else idle_rounds + 1
            shortest, rounds = min(shortest, length), rounds + 1
            if rounds == self.collapse_max_retries:
                raise ValueError(
                    f"{run.where} used up its {rounds} tries to collapse the documents to "
                    f"{limit} tokens.\n  Raise token_max or collapse_max_retries."
                )
        return documents

    def _length(self, documents: Sequence[Document], inputs: Values) -> Any:
        return self.combine_documents_chain.prompt_length(documents, **inputs)

    def _groups(
        self, documents: Sequence[Document], inputs: Values, limit: int, run: Run
    ) -> list[list[Document]]:
        groups: list[list[Document]] = [[]]
        for document in documents:
            if self._length([*groups[-1], document], inputs) > limit:
                if not groups[-1]:
                    raise ValueError(
                        f"{run.where} has a single document that is longer than the context "
                        f"length, {limit} tokens.\n  Raise token_max, or split the document."
                    )
                groups.append([])
            groups[-1].append(document)
        return groups

    async def _collapse(self, group: list[Document], inputs: Values, run: Run) -> Document:
        place, part = self.parts()[0]
        text = await Part(run, part, place).answer({**inputs, "input_documents": group})
        if not group:
            raise IndexError(f"{run.where} was given no documents.")
        values: dict[str, list[str]] = {}
        for document in group:
            for key, value in document.metadata.items():
                values.setdefault(key, []).append(str(value))
        metadata = {key: ", ".join(each) for key, each in values.items()}
        return Document(page_content=text, metadata=metadata)


class MapReduceDocuments(StepwiseStep):
    """Asks the model about each document, and reduces the replies to one answer."""

    llm_chain: Any
    reduce_documents_chain: Any

    replaces: ClassVar[Sequence[str]] = (
        "chains.combine_documents.map_reduce.MapReduceDocumentsChain",
    )

    def __init__(self, **fields: Any) -> None:
        if "combine_document_chain" in fields:  # the older way to give the reduce step
            if "reduce_documents_chain" in fields:
                raise ValueError("Give reduce_documents_chain or combine_document_chain, not both.")
            fields["reduce_documents_chain"] = ReduceDocuments(
                combine_documents_chain=fields.pop("combine_document_chain"),
                collapse_documents_chain=fields.pop("collapse_document_chain", None),
            )
        super().__init__(**renamed(fields, return_map_steps="return_intermediate_steps"))

    @property
    def combine_document_chain(self) -> Any:
        return self.reduce_documents_chain.combine_documents_chain

    @property
    def collapse_document_chain(self) -> Any:
        return self.reduce_documents_chain.collapse_documents_chain or self.combine_document_chain

    def parts(self) -> list[tuple[str, Any]]:
        return [("map", self.llm_chain), ("reduce", self.reduce_documents_chain)]

    async def combine(
        self, documents: Sequence[Document], inputs: Values, run: Run, sink: Sink | None
    ) -> Combined:
        inputs = dict(inputs)
        limit = inputs.pop("token_max", None)
        replies = await Part(run, self.llm_chain, "map").apply(self.rows(documents, inputs))
        mapped = [
            Document(page_content=reply, metadata=document.metadata)
            for reply, document in zip(replies, documents)
        ]
        reducer = Part(run, self.reduce_documents_chain, "reduce")
        answer, extras = await reducer.combine(mapped, {**inputs, "token_max": limit}, sink)
        return answer, {**extras, **self.intermediate(replies)}
