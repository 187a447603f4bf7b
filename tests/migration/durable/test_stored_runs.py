"""A run that one release has paused must resume in every later one.

`paused_run_1.sql` is SQLite's dump of `build()` invoked on `INPUTS` with LangGraph 0.4.5, less
the superseded checkpoints. If the form of a checkpoint must change, keep this dump and add one.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from chainkeep.chains import (
    Approval,
    ConditionalChain,
    LoopChain,
    MapChain,
    ParallelChain,
    RunLimits,
    StepPolicy,
    idempotency_key,
)
from chainkeep.migration import to_langgraph
from support.flows import ask, code, row, saved_graph, thread
from support.models import FakeLLM

Command = pytest.importorskip("langgraph.types").Command
SqliteSaver = pytest.importorskip("langgraph.checkpoint.sqlite").SqliteSaver

INPUTS = {"items": ["tea"]}


def build(llm, undone):
    count = LoopChain(chain=code("items", "count", len), until=bool, iteration_key="round")
    look = ParallelChain(chains=[MapChain(chain=ask(llm, "{item}", "price")), count])
    book = StepPolicy(chain=code("count", "key", lambda _: idempotency_key()), compensate=undone)
    large = ConditionalChain(condition=bool, then=Approval(), defaults={"approved": True})
    pay = code("approved results", "paid", lambda approved, prices: prices[not approved])
    steps = row("items", look, book, StepPolicy(chain=large), pay, return_all=True)
    return RunLimits(chain=steps, max_model_calls=1)


@pytest.fixture
def resume():
    def answer(approved, undone=id):
        with closing(sqlite3.connect(":memory:", check_same_thread=False)) as database:
            database.executescript(Path(__file__).with_name("paused_run_1.sql").read_text())
            graph = to_langgraph(build(FakeLLM([AssertionError()]), undone), SqliteSaver(database))
            return graph.invoke(Command(resume=approved), thread("stored"))

    return answer


def test_it_goes_on_with_what_it_had(resume):
    written = {"results": ["4.50"], "count": 1, "round": 1, "approved": True, "paid": "4.50"}
    assert resume(True) == {**INPUTS, **written, "key": "cc184b7eedf9e0c888258e20e5a352f5"}


def test_it_still_owes_its_compensation_under_the_same_key(resume):
    keys = []
    with pytest.raises(IndexError):
        resume(False, lambda values: keys.append(idempotency_key()))
    assert keys == ["273c71269fc5e3b6e3f2883e8294f076"]


def test_the_order_in_which_a_process_lists_a_chains_keys_does_not_matter():
    def listing(*keys):  # as `return_all` does, from a set
        steps = row("x", code("x", "a", str), Approval(), output_variables=list(keys))
        return RunLimits(chain=StepPolicy(chain=steps), max_model_calls=1)

    graph, config = saved_graph(listing("a", "approved")), thread()
    graph.invoke({"x": 1}, config)
    other = to_langgraph(listing("approved", "a"), graph.checkpointer)
    assert other.invoke(Command(resume=True), config) == {"x": 1, "a": "1", "approved": True}
