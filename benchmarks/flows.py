"""Six independent steps and a join against stock, on a model that takes 100 ms to answer."""

import asyncio
import time
from functools import partial

from langchain_core.language_models import LLM
from langchain_core.prompts import PromptTemplate

from chainkeep import chains
from chainkeep.chains import _compat as stock

from .harness import Ratio, best_times

LATENCY = 0.1
LIMIT = 0.333  # three times as fast; two waits in place of seven cannot be more than 3.5
ASPECTS = ["price", "quality", "delivery", "service", "packaging", "returns"]


class SlowModel(LLM):
    @property
    def _llm_type(self):
        return "slow"

    def _call(self, prompt, stop=None, run_manager=None, **options):
        time.sleep(LATENCY)
        return prompt

    async def _acall(self, prompt, stop=None, run_manager=None, **options):
        await asyncio.sleep(LATENCY)
        return prompt


def review(library, **options):
    def ask(template, key):
        prompt = PromptTemplate.from_template(template)
        return library.LLMChain(llm=SlowModel(), prompt=prompt, output_key=key)

    steps = [ask(f"Judge the {aspect}: {{review}}", aspect) for aspect in ASPECTS]
    join = ask("Sum up: " + " ".join(f"{{{aspect}}}" for aspect in ASPECTS), "verdict")
    return library.SequentialChain(chains=[*steps, join], input_variables=["review"], **options)


def measure():
    ours, theirs = review(chains, max_concurrency=len(ASPECTS)), review(stock)
    inputs = {"review": "It came late."}
    calls = {
        "invoke": lambda chain: chain.invoke(inputs),
        "ainvoke": lambda chain: asyncio.run(chain.ainvoke(inputs)),
    }
    for name, call in calls.items():
        assert call(ours) == call(theirs)
        times = best_times(partial(call, ours), partial(call, theirs), rounds=5)
        yield Ratio(f"Six independent steps and a join, {name}", "stock", *times, LIMIT)
