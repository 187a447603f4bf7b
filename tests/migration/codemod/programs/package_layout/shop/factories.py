from functools import lru_cache

from langchain.chains.llm import LLMChain

from fake_models import FakeLLM

from . import prompts


@lru_cache
def describer() -> LLMChain:
    return LLMChain(llm=FakeLLM(), prompt=prompts.DESCRIBE)
