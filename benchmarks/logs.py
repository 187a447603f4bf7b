"""What logging adds to a run, and how fast logs are read."""

import asyncio
import contextlib
import json
import subprocess
import sys
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tracers import ConsoleCallbackHandler

from chainkeep.callbacks import ChainLogger
from chainkeep.callbacks.reader.lines import LogFile
from chainkeep.callbacks.reader.stats import summarize

from .harness import Ratio, best_times

STOCK = "langchain_classic.chains" if find_spec("langchain_classic") else "langchain.chains"
LLMChain, SequentialChain = import_module(STOCK).LLMChain, import_module(STOCK).SequentialChain
EVENTS = 1_000_000
TEXT = "The printer on the third floor jams on every second page. " * 4


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for style, chain in pipelines().items():
            yield added_time(f"{style} steps", chain.invoke, folder)
            with contextlib.closing(asyncio.new_event_loop()) as loop:
                yield added_time(f"{style} steps, async", awaited(chain, loop), folder)
        small = folder / "small.jsonl"
        pipelines()["stock"].invoke({"k0": TEXT}, {"callbacks": [ChainLogger(small)]})
        yield from start_up(small)
        yield stats(multiplied(small, folder / "large.jsonl"))


def pipelines():
    model = FakeListChatModel(responses=[TEXT])
    prompts = {
        f"k{i + 1}": ChatPromptTemplate.from_template(f"Improve this ticket: {{k{i}}}")
        for i in range(5)
    }
    steps = [LLMChain(llm=model, prompt=p, output_key=key) for key, p in prompts.items()]
    lcel = RunnablePassthrough()
    for key, prompt in prompts.items():
        lcel = lcel.assign(**{key: prompt | model | StrOutputParser()})
    return {"stock": SequentialChain(chains=steps, input_variables=["k0"]), "LCEL": lcel}


def awaited(chain, loop):
    return lambda *args: loop.run_until_complete(chain.ainvoke(*args))


def added_time(steps, invoke, folder):
    def job(*handlers):
        return lambda: invoke({"k0": TEXT}, {"callbacks": list(handlers)})

    # Both write to a file, a line at a time.
    with open(folder / "console.txt", "w", buffering=1) as out, contextlib.redirect_stdout(out):
        jobs = job(), job(ChainLogger(folder / "run.jsonl")), job(ConsoleCallbackHandler())
        bare, ours, theirs = best_times(*jobs, rounds=60)
    measure = f"Time that logging adds, five {steps}"
    return Ratio(measure, "ConsoleCallbackHandler", ours - bare, theirs - bare, 0.5)


def start_up(log):
    def job(*args):
        return lambda: subprocess.run([sys.executable, *args], check=True, capture_output=True)

    usage, show, stock = best_times(
        job("-m", "chainkeep.cli", "--help"),
        job("-m", "chainkeep.cli", "logs", "show", str(log)),
        job("-c", f"from {STOCK} import LLMChain"),
        rounds=3,
    )
    yield Ratio("`chainkeep --help`", "importing stock LLMChain", usage, stock, 0.25)
    yield Ratio("`logs show` on a small file", "importing stock LLMChain", show, stock, 0.25)


def multiplied(small, large):
    """Write the run again and again, under new ids."""
    text = small.read_text(encoding="utf-8")
    ids = {json.loads(line)["run_id"] for line in text.splitlines()}
    with open(large, "w", encoding="utf-8") as file:
        for _ in range(EVENTS // text.count("\n") + 1):
            copy = text
            for run_id in ids:
                copy = copy.replace(run_id, str(uuid4()))
            file.write(copy)
    return large


def stats(log):
    def parse():
        with open(log, encoding="utf-8") as lines:
            for line in lines:
                json.loads(line)

    times = best_times(lambda: summarize(LogFile(log)), parse, rounds=1)
    return Ratio("`logs stats` on a million events", "`json.loads` of each line", *times, 2)
