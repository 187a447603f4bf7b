"""The oracle: `stock.LLMChain`, `stock.ConversationBufferMemory` and so on, on any line."""

from importlib import import_module

from .lines import LINE

PACKAGE = "langchain_classic" if LINE == "1" else "langchain"
MODULES = [
    "chains",
    "chains.base",
    "chains.router.base",
    "chains.router.llm_router",
    "chains.router.multi_prompt_prompt",
    "chains.question_answering",
    "chains.qa_with_sources",
    "chains.summarize",
    "memory",
    "output_parsers",
]


def __getattr__(name):
    for module in [] if name.startswith("__") else MODULES:
        found = getattr(import_module(f"{PACKAGE}.{module}"), name, None)
        if found is not None:
            return found
    raise AttributeError(name)
