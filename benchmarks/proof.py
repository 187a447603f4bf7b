"""What a proof costs beyond running the code, with a model that takes no time."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import PromptTemplate

from chainkeep.migration import compare

from .harness import Ratio, best_times

PROGRAM = """
import sys
from langchain_core.language_models import FakeListChatModel

model = FakeListChatModel(responses=["word " * 100])
for number in range(int(sys.argv[1])):
    print(model.invoke(f"question {number} " + "context " * 200).content)
"""


def measure() -> Iterator[Ratio]:
    model = FakeListChatModel(responses=["word " * 100])
    chain = PromptTemplate.from_template("About {topic}") | model | StrOutputParser()
    inputs = [{"topic": str(number)} for number in range(50)]
    ours, theirs = best_times(
        lambda: compare(chain, chain, inputs),
        lambda: [chain.invoke(one) for one in inputs * 2],
        rounds=5,
    )
    yield Ratio("`compare`, 50 inputs", "invoking both chains", ours, theirs)
    for requests in 10, 1000:
        yield from _commands(requests)


def _commands(requests: int) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app.py").write_text(PROGRAM)

        def python(*words: str) -> None:
            command = [sys.executable, *words, "app.py", str(requests)]
            subprocess.run(command, cwd=folder, capture_output=True, check=True)

        record, verify, alone = best_times(
            lambda: python("-m", "chainkeep.cli", "record", "-o", "run.jsonl"),
            lambda: python("-m", "chainkeep.cli", "verify", "run.jsonl"),
            python,
            rounds=2,
        )
    yield Ratio(f"`record`, {requests:,} requests", "the program alone", record, alone)
    yield Ratio(f"`verify`, {requests:,} requests", "the program alone", verify, alone)
