"""The legacy chains' behaviour as plain Runnables, with the same keywords."""

from ...chains.steps import Conversation, LLMStep, Pipeline, SimplePipeline, Transform
from ...routers.router import LLMRouter
from ...routers.switch import PromptSwitch, Switch
from .documents import MapRerankDocuments, RefineDocuments, StuffDocuments
from .functions import as_async_function, as_function
from .loaders import answer_from_documents, answer_with_sources, summarize_documents
from .reduce import MapReduceDocuments, ReduceDocuments
from .retrieval import ConversationalRetrieval, Retrieval, SourcedRetrieval

__all__ = [
    "Conversation",
    "ConversationalRetrieval",
    "LLMRouter",
    "LLMStep",
    "MapReduceDocuments",
    "MapRerankDocuments",
    "Pipeline",
    "PromptSwitch",
    "ReduceDocuments",
    "RefineDocuments",
    "Retrieval",
    "SimplePipeline",
    "SourcedRetrieval",
    "StuffDocuments",
    "Switch",
    "Transform",
    "answer_from_documents",
    "answer_with_sources",
    "as_async_function",
    "as_function",
    "summarize_documents",
]
