"""The wrappers, with all checks on, against the stock classes, on a model that takes no time."""

import asyncio
import subprocess
import sys

from langchain_core.language_models import FakeListChatModel, FakeListLLM
from langchain_core.prompts import PromptTemplate

from chainkeep import chains, routers
from chainkeep.chains import _compat as stock

from .harness import Ratio, best_times

PIPELINE_LIMIT = 0.5 if stock.LINE < (0, 2) else 1.0
ROUTE = '```json\n{"destination": "r1", "next_inputs": "hi"}\n```'


def pipeline(library, llm, length):
    steps = [
        library.LLMChain(
            llm=llm, prompt=PromptTemplate.from_template(f"Go on: {{k{i}}}"), output_key=f"k{i + 1}"
        )
        for i in range(length)
    ]
    return library.SequentialChain(chains=steps, input_variables=["k0"])


def router(library, count):
    infos = [
        {"name": f"r{i}", "description": "a desk", "prompt_template": "Help: {input}"}
        for i in range(count)
    ]
    return library.MultiPromptChain.from_prompts(FakeListLLM(responses=[ROUTE]), infos)


def against_stock(measure, call, ours, theirs, limit=None, **timing):
    times = best_times(lambda: call(ours), lambda: call(theirs), **timing)
    return Ratio(measure, "stock", *times, limit)


def importing(statement):
    return lambda: subprocess.run([sys.executable, "-W", "ignore", "-c", statement], check=True)


def measure():
    loop, row = asyncio.new_event_loop(), {"k0": "hi"}
    text, chat = FakeListLLM(responses=["ok"]), FakeListChatModel(responses=["ok"])
    calls = {
        "invoke": lambda chain: chain.invoke(row),
        "ainvoke": lambda chain: loop.run_until_complete(chain.ainvoke(row)),
        "batch of 8": lambda chain: chain.batch([row] * 8),
        "stream": lambda chain: list(chain.stream(row)),
    }
    invoke = calls["invoke"]
    five = [pipeline(library, text, 5) for library in (chains, stock)]
    for name, call in calls.items():
        yield against_stock(f"Five wrapped steps, {name}", call, *five, PIPELINE_LIMIT, calls=5)
    both = [pipeline(library, chat, 5) for library in (chains, stock)]
    yield against_stock("Five wrapped steps, chat model", invoke, *both, PIPELINE_LIMIT, calls=5)
    large = {"k0": "word " * 2_000_000}
    yield against_stock("Five wrapped steps, 10 MB input", lambda c: c.invoke(large), *five)
    both = [pipeline(library, text, 1000) for library in (chains, stock)]
    yield against_stock("1,000 wrapped steps", invoke, *both, PIPELINE_LIMIT, rounds=3)
    for count in (3, 500):
        both = [router(library, count) for library in (routers, stock)]
        yield against_stock(f"Router with {count} routes", lambda c: c.invoke("hi"), *both)

    times = best_times(
        importing("from chainkeep.chains import LLMChain, SequentialChain"),
        importing(f"from {stock.LEGACY_PACKAGE}.chains import LLMChain"),
        rounds=7,
    )
    yield Ratio("Importing the wrappers", "importing stock LLMChain", *times, 1.15)
