"""Ready-made document steps, with the prompts of the LangChain that is installed."""

from __future__ import annotations

from typing import Any, Callable

from ...chains._compat import legacy
from ...chains.contract.error import did_you_mean, listed, quoted, sentence
from ...chains.steps import LLMStep, Values
from .documents import (
    CONTENT_ONLY,
    DocumentStep,
    MapRerankDocuments,
    RefineDocuments,
    StuffDocuments,
)
from .reduce import MapReduceDocuments, ReduceDocuments

RERANK_PROMPT = "question_answering.map_rerank_prompt.PROMPT"

# For each chain type: its prompt keywords, and where LangChain keeps the default of each.
Prompts = dict[str, dict[str, str]]
QUESTION_PROMPTS: Prompts = {
    "stuff": {"prompt": "question_answering.stuff_prompt.PROMPT_SELECTOR"},
    "map_reduce": {
        "question_prompt": "question_answering.map_reduce_prompt.QUESTION_PROMPT_SELECTOR",
        "combine_prompt": "question_answering.map_reduce_prompt.COMBINE_PROMPT_SELECTOR",
    },
    "refine": {
        "question_prompt": "question_answering.refine_prompts.QUESTION_PROMPT_SELECTOR",
        "refine_prompt": "question_answering.refine_prompts.REFINE_PROMPT_SELECTOR",
    },
    "map_rerank": {"prompt": RERANK_PROMPT},
}
SOURCES_PROMPTS: Prompts = {
    "stuff": {
        "prompt": "qa_with_sources.stuff_prompt.PROMPT",
        "document_prompt": "qa_with_sources.stuff_prompt.EXAMPLE_PROMPT",
    },
    "map_reduce": {
        "question_prompt": "qa_with_sources.map_reduce_prompt.QUESTION_PROMPT",
        "combine_prompt": "qa_with_sources.map_reduce_prompt.COMBINE_PROMPT",
        "document_prompt": "qa_with_sources.map_reduce_prompt.EXAMPLE_PROMPT",
    },
    "refine": {
        "question_prompt": "qa_with_sources.refine_prompts.DEFAULT_TEXT_QA_PROMPT",
        "refine_prompt": "qa_with_sources.refine_prompts.DEFAULT_REFINE_PROMPT",
        "document_prompt": "qa_with_sources.refine_prompts.EXAMPLE_PROMPT",
    },
    "map_rerank": {"prompt": RERANK_PROMPT},
}
SUMMARY_PROMPTS: Prompts = {
    "stuff": {"prompt": "summarize.stuff_prompt.PROMPT"},
    "map_reduce": {
        "map_prompt": "summarize.map_reduce_prompt.PROMPT",
        "combine_prompt": "summarize.map_reduce_prompt.PROMPT",
    },
    "refine": {
        "question_prompt": "summarize.refine_prompts.PROMPT",
        "refine_prompt": "summarize.refine_prompts.REFINE_PROMPT",
    },
}


def answer_from_documents(
    llm: Any,
    chain_type: str = "stuff",
    verbose: bool | None = None,
    callback_manager: Any = None,
    **options: Any,
) -> DocumentStep:
    """Return a step that answers `question` from `input_documents`."""
    callbacks = options.pop("callbacks", None)
    shared = {"verbose": verbose, "callbacks": callbacks or callback_manager}
    outer = {**shared, "callbacks": callback_manager} if chain_type == "map_rerank" else shared
    options = {**outer, **_with_prompts(QUESTION_PROMPTS, chain_type, llm, options)}
    if chain_type == "map_reduce":
        collapsing = {**shared, "callbacks": callback_manager}
        return _map_reduce(llm, shared, collapsing, **options)
    return _SIMPLE[chain_type](llm, shared, **options)


def answer_with_sources(
    llm: Any, chain_type: str = "stuff", verbose: bool | None = None, **options: Any
) -> DocumentStep:
    """Return a step that answers `question` from `input_documents`, and names their sources."""
    shared: Values = {"verbose": verbose}
    options = _with_prompts(SOURCES_PROMPTS, chain_type, llm, options)
    if chain_type == "map_reduce":
        return _map_reduce(llm, shared, {}, **shared, **options)
    if chain_type == "stuff":
        options.setdefault("document_variable_name", "summaries")
    outer = {} if chain_type == "map_rerank" else shared
    return _SIMPLE[chain_type](llm, shared, **outer, **options)


def summarize_documents(
    llm: Any, chain_type: str = "stuff", verbose: bool | None = None, **options: Any
) -> DocumentStep:
    """Return a step that summarizes `input_documents`."""
    shared: Values = {"verbose": verbose}
    options = {**shared, **_with_prompts(SUMMARY_PROMPTS, chain_type, llm, options)}
    if chain_type != "map_reduce":
        return _SIMPLE[chain_type](llm, shared, **{"document_variable_name": "text", **options})
    names = {"combine_document_variable_name": "text", "map_reduce_document_variable_name": "text"}
    shared["callbacks"] = options.get("callbacks")
    prompt = options.pop("map_prompt")
    return _map_reduce(llm, shared, {}, question_prompt=prompt, **{**names, **options})


def default_prompt(path: str, llm: Any) -> Any:
    found = legacy(f"chains.{path}")
    return found.get_prompt(llm) if path.endswith("SELECTOR") else found


def _with_prompts(defaults: Prompts, chain_type: str, llm: Any, options: Values) -> Values:
    if chain_type not in defaults:
        problem = f"is not one of: {listed(defaults)}."
        hint = did_you_mean(str(chain_type), defaults)
        raise ValueError(sentence(f"The chain type {quoted([chain_type])}", problem, hint))
    paths = {name: path for name, path in defaults[chain_type].items() if not options.get(name)}
    return {**options, **{name: default_prompt(path, llm) for name, path in paths.items()}}


# `shared` holds the `verbose` and `callbacks` that the legacy loaders hand to the inner chains.


def _stuff(llm: Any, shared: Values, *, prompt: Any, **fields: Any) -> StuffDocuments:
    fields.setdefault("document_variable_name", "context")
    return StuffDocuments(llm_chain=LLMStep(llm=llm, prompt=prompt, **shared), **fields)


def _map_rerank(llm: Any, shared: Values, *, prompt: Any, **fields: Any) -> MapRerankDocuments:
    names = {"document_variable_name": "context", "rank_key": "score", "answer_key": "answer"}
    model = LLMStep(llm=llm, prompt=prompt, **shared)
    return MapRerankDocuments(llm_chain=model, **{**names, **fields})


def _refine(
    llm: Any,
    shared: Values,
    *,
    question_prompt: Any,
    refine_prompt: Any,
    refine_llm: Any = None,
    **fields: Any,
) -> RefineDocuments:
    names = {"document_variable_name": "context_str", "initial_response_name": "existing_answer"}
    return RefineDocuments(
        initial_llm_chain=LLMStep(llm=llm, prompt=question_prompt, **shared),
        refine_llm_chain=LLMStep(llm=refine_llm or llm, prompt=refine_prompt, **shared),
        **{**names, **fields},
    )


def _map_reduce(
    llm: Any,
    shared: Values,
    collapsing: Values,
    *,
    question_prompt: Any,
    combine_prompt: Any,
    collapse_prompt: Any = None,
    document_prompt: Any = CONTENT_ONLY,
    combine_document_variable_name: str = "summaries",
    map_reduce_document_variable_name: str = "context",
    reduce_llm: Any = None,
    collapse_llm: Any = None,
    token_max: int = 3000,
    collapse_max_retries: int | None = None,
    **fields: Any,
) -> MapReduceDocuments:
    layout = {
        "document_prompt": document_prompt,
        "document_variable_name": combine_document_variable_name,
    }
    collapse = None
    if collapse_prompt is not None:
        collapse = _stuff(
            collapse_llm or llm, shared, prompt=collapse_prompt, **layout, **collapsing
        )
    elif collapse_llm is not None:
        raise ValueError("collapse_llm needs a collapse_prompt: give both, or neither.")
    combine = _stuff(reduce_llm or llm, shared, prompt=combine_prompt, **layout, **shared)
    return MapReduceDocuments(
        llm_chain=LLMStep(llm=llm, prompt=question_prompt, **shared),
        reduce_documents_chain=ReduceDocuments(
            combine_documents_chain=combine,
            collapse_documents_chain=collapse,
            token_max=token_max,
            collapse_max_retries=collapse_max_retries,
            verbose=shared["verbose"],
        ),
        document_variable_name=map_reduce_document_variable_name,
        **fields,
    )


_SIMPLE: dict[str, Callable[..., DocumentStep]] = {
    "stuff": _stuff,
    "refine": _refine,
    "map_rerank": _map_rerank,
}
