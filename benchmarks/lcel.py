"""A converted pipeline beside the `RunnablePassthrough.assign` recipe, and its first token."""

import asyncio
import operator
import time
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

from langchain_core.language_models import FakeListChatModel, FakeListLLM
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnablePassthrough

from chainkeep.chains import _compat as stock
from chainkeep.migration import to_lcel

from .harness import Ratio, best_times

PROMPTS = {f"key{n + 1}": PromptTemplate.from_template(f"Improve {{key{n}}}") for n in range(5)}
GIVEN = {"key0": "a draft"}
TOKENS = 200


def measure() -> Iterator[Ratio]:
    llm = FakeListLLM(responses=["a better draft"])
    converted = _converted([llm] * len(PROMPTS))
    steps = [
        RunnablePassthrough.assign(**{key: prompt | llm | StrOutputParser()})
        for key, prompt in PROMPTS.items()
    ]
    recipe = reduce(operator.or_, steps)
    loop = asyncio.new_event_loop()
    calls = {
        "invoke": lambda chain: chain.invoke(GIVEN),
        "ainvoke": lambda chain: loop.run_until_complete(chain.ainvoke(GIVEN)),
        "batch": lambda chain: chain.batch([GIVEN] * 8),
        "stream": lambda chain: list(chain.stream(GIVEN)),
    }
    for name, call in calls.items():
        ours, theirs = best_times(
            partial(call, converted), partial(call, recipe), rounds=8, calls=3
        )
        yield Ratio(f"`to_lcel`, five steps, `{name}`", "the `assign` recipe", ours, theirs, 0.4)
    loop.close()

    slow = FakeListChatModel(responses=["x" * TOKENS], sleep=0.002)  # a character at a time
    streaming = _converted([llm] * (len(PROMPTS) - 1) + [slow])
    first = min(_time_to_first_chunk(streaming) for _ in range(5))
    (whole,) = best_times(lambda: list(slow.stream("a draft")), rounds=3)
    yield Ratio(f"`to_lcel`, first of {TOKENS} tokens", "the last step alone", first, whole, 0.1)


def _converted(models: list[Any]) -> Any:
    steps = [
        stock.LLMChain(llm=model, prompt=prompt, output_key=key)
        for model, (key, prompt) in zip(models, PROMPTS.items())
    ]
    return to_lcel(stock.SequentialChain(chains=steps, input_variables=[*GIVEN], return_all=True))


def _time_to_first_chunk(chain: Any) -> float:
    start = time.perf_counter()
    stream = chain.stream(GIVEN)
    next(stream)
    return time.perf_counter() - start
