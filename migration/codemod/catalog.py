"""What the codemod knows of LangChain's names: the legacy chains, models and retrievers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Kind:
    """A legacy class or loader that a builder can replace."""

    builder: str
    output_key: str | None = None  # the default, where `output_key=` sets it
    factories: tuple[str, ...] = ()
    wrapper_module: str | None = None


_FROM_RETRIEVER = ("from_llm", "from_chain_type")
KINDS = {
    "LLMChain": Kind("LLMStep", "text", ("from_string",), "chainkeep.chains"),
    "ConversationChain": Kind("Conversation", "response", (), "chainkeep.chains"),
    "TransformChain": Kind("Transform", None, (), "chainkeep.chains"),
    "SequentialChain": Kind("Pipeline", None, (), "chainkeep.chains"),
    "SimpleSequentialChain": Kind("SimplePipeline", "output", (), "chainkeep.chains"),
    "LLMRouterChain": Kind("LLMRouter", None, ("from_llm",), "chainkeep.routers"),
    "MultiRouteChain": Kind("Switch"),
    "MultiPromptChain": Kind("PromptSwitch", "text", ("from_prompts",), "chainkeep.routers"),
    "StuffDocumentsChain": Kind("StuffDocuments", "output_text"),
    "ReduceDocumentsChain": Kind("ReduceDocuments", "output_text"),
    "MapReduceDocumentsChain": Kind("MapReduceDocuments", "output_text"),
    "RefineDocumentsChain": Kind("RefineDocuments", "output_text"),
    "MapRerankDocumentsChain": Kind("MapRerankDocuments", "output_text"),
    "load_qa_chain": Kind("answer_from_documents", "output_text"),
    "load_qa_with_sources_chain": Kind("answer_with_sources", "output_text"),
    "load_summarize_chain": Kind("summarize_documents", "output_text"),
    "RetrievalQA": Kind("Retrieval", "result", _FROM_RETRIEVER),
    "RetrievalQAWithSourcesChain": Kind("SourcedRetrieval", None, _FROM_RETRIEVER),
    "ConversationalRetrievalChain": Kind("ConversationalRetrieval", "answer", ("from_llm",)),
}

# The attributes of a chain that hold other chains: one, or a list or dict of them.
PARTS = {
    *("llm_chain", "initial_llm_chain", "refine_llm_chain", "question_generator"),
    *("combine_documents_chain", "combine_document_chain", "combine_docs_chain"),
    *("reduce_documents_chain", "collapse_documents_chain", "collapse_document_chain"),
    *("router_chain", "default_chain"),
}
PART_COLLECTIONS = {"chains", "destination_chains"}

_LEGACY_NAME = re.compile(
    r"([A-Z]\w*)?Chain|RetrievalQA|VectorDBQA|BabyAGI|HypotheticalDocumentEmbedder"
    r"|load_(\w+_)?chain|get_openapi_chain"
    r"|create_(extraction|tagging|openai_fn|structured_output|qa_with_sources|qa_with_structure"
    r"|citation_fuzzy_match)_chain(_pydantic)?"
)
_NAME_ENDING = re.compile(
    r"Chain\b|RetrievalQA|VectorDBQA|BabyAGI|HypotheticalD|load_\w*chain|get_openapi_|create_\w*_chain"
)
_FLOW_CONTROL = {"ParallelChain", "ConditionalChain", "LoopChain", "MapChain"}
_MODEL_MODULE = re.compile(r"\.(llms|chat_models|language_models|base_language|language_model)\.")
_MODEL_NAME = re.compile(
    r"(Azure)?Chat(?!Prompt|Message|Generation|Result|Session|Agent|Vector|Output|GPT)[A-Z]\w*"
    r"|(Azure)?OpenAI|\w*LLM|HuggingFace(Hub|Pipeline|Endpoint)|Cohere|Anthropic|LlamaCpp"
    r"|VertexAI|GoogleGenerativeAI|BaseLanguageModel|BaseChatModel|init_chat_model"
)


def may_name_chain(text: str) -> bool:
    """A quick look at a file: whether it may build, subclass or patch a legacy chain."""
    is_near = "langchain" in text or "chainkeep" in text or "patch" in text
    words = _NAME_ENDING.finditer(text) if is_near else ()
    return any(text[max(word.start() - 4, 0) : word.start()] != "Lang" for word in words)


def is_langchain(dotted: str) -> bool:
    package = dotted.partition(".")[0]
    return package == "langchain" or package.startswith("langchain_")


@cache
def legacy_name(dotted: str) -> tuple[str, str | None] | None:
    """Split the path of a legacy class or loader into its name and its factory method, if any."""
    if not (is_langchain(dotted) or dotted.startswith(("chainkeep.chains.", "chainkeep.routers."))):
        return None
    *_, owner, last = ["", *dotted.split(".")]
    if last in _FLOW_CONTROL or owner in _FLOW_CONTROL:
        return None
    if _LEGACY_NAME.fullmatch(last):
        return last, None
    if _LEGACY_NAME.fullmatch(owner) and last.startswith("from_"):
        return owner, last
    return None


@cache
def class_name(dotted: str) -> str:
    """Return the class in a path such as `langchain.prompts.PromptTemplate.from_template`."""
    parts = dotted.split(".")
    return next((part for part in parts if part[:1].isupper()), parts[-1])


def is_model(dotted: str) -> bool:
    name = class_name(dotted)
    in_model_module = name[:1].isupper() and _MODEL_MODULE.search(dotted)
    return is_langchain(dotted) and bool(in_model_module or _MODEL_NAME.fullmatch(name))


def is_retriever(dotted: str) -> bool:
    return is_langchain(dotted) and class_name(dotted).endswith("Retriever")
