"""Steps run at once only when asked to, within their bound, and end cleanly."""

import asyncio
import contextlib
import threading
from operator import itemgetter

import pytest
from langchain_core.runnables import RunnableLambda

from chainkeep.chains import (
    Approval,
    ConditionalChain,
    MapChain,
    ParallelChain,
    StepPolicy,
    TransformChain,
    as_chain,
)
from chainkeep.chains.steps.scope import SCOPE
from support import stock
from support.flows import GRAPHS, IN_PROCESS, PATIENCE, ask, code, fail, row, run_on, wait_until
from support.models import FakeLLM

WAYS = [*IN_PROCESS, *GRAPHS]


class Crowd:
    """Lets steps go only in groups of `size`, and notes the most that were ever inside."""

    def __init__(self, size):
        self.barrier, self.lock = threading.Barrier(size, timeout=PATIENCE), threading.Lock()
        self.inside = self.most = 0

    def __call__(self, value):
        with self.lock:
            self.inside += 1
            self.most = max(self.most, self.inside)
        self.barrier.wait()
        with self.lock:
            self.inside -= 1
        return value


@pytest.mark.parametrize("kind", ["sequential", "parallel", "map"])
def test_as_many_steps_run_at_once_as_are_allowed(engine, kind):
    crowd = Crowd(2)
    steps = [code("x", f"y{number}", crowd) for number in range(4)]
    chain = {
        "sequential": row("x", *steps, max_concurrency=2),
        "parallel": ParallelChain(chains=steps, max_concurrency=2),
        "map": MapChain(chain=steps[0], input_key="x", max_concurrency=2),
    }[kind]
    engine(chain, {"x": [1, 2, 3, 4]})
    assert crowd.most == 2


def test_by_default_everything_stays_on_the_callers_thread():
    where = code("x", "thread", lambda x: threading.current_thread())
    assert row("x", where).invoke({"x": 0})["thread"] is threading.current_thread()
    assert MapChain(chain=where).invoke({"items": [0]})["results"] == [threading.current_thread()]


@pytest.mark.parametrize("kind", ["sequential", "parallel"])
def test_steps_that_share_a_memory_keep_their_order(engine, kind):
    memory, llm = stock.ConversationBufferMemory(input_key="x"), FakeLLM(["1", "2", "3"])
    steps = [ask(llm, "{history}{x}", key, memory=memory) for key in "abc"]
    chain = (
        ParallelChain(chains=steps) if kind == "parallel" else row("x", *steps, max_concurrency=3)
    )
    assert engine(chain, {"x": "hi"})["c"] == "3"
    assert [prompt.count("AI:") for prompt in llm.prompts] == [0, 1, 2]


def test_a_key_that_code_reads_without_declaring_it_is_waited_for(engine):
    def sly(inputs):
        return {"seen": [inputs.get("a"), inputs.get("bonus")]}

    generous = TransformChain(
        input_variables=["x"], output_variables=["b"], transform=lambda v: {"b": 2, "bonus": 3}
    )
    last = TransformChain(input_variables=["x"], output_variables=["seen"], transform=sly)
    chain = row("x", code("x", "a", str), generous, last, max_concurrency=3)
    assert engine(chain, {"x": 1})["seen"] == ["1", 3]


@pytest.mark.parametrize(
    "condition",
    [
        itemgetter("a"),
        lambda v: itemgetter("a")(v),
        lambda v: v["x"] and any(v.get(k) for k in "a"),
    ],
)
def test_a_condition_whose_reads_cannot_be_seen_waits_for_every_earlier_step(condition):
    branch = ConditionalChain(condition=condition, then=code("x", "b", str), defaults={"b": None})
    assert row("x", code("x", "a", str), branch, max_concurrency=2).invoke({"x": 1})["b"] == "1"


def test_a_condition_that_names_its_keys_runs_beside_other_steps():
    crowd = Crowd(2)
    branch = ConditionalChain(
        condition=lambda v: v["x"], then=code("x", "b", crowd), defaults={"b": 0}
    )
    row("x", code("x", "a", crowd), branch, max_concurrency=2).invoke({"x": 1})
    assert crowd.most == 2


def test_no_step_overtakes_an_approval():
    done = []
    chain = row("x", Approval(ask=fail(EOFError())), code("x", "y", done.append), max_concurrency=2)
    with pytest.raises(EOFError):
        chain.invoke({"x": 1})
    assert done == []


def until_stopped():
    wait_until(lambda: any(scope.stopped for scope in SCOPE.get().lineage))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("next_call", ["step", "own code", "retry", "item"])
def test_a_failed_branch_stops_the_others_and_leaves_nothing_running(way, next_call):
    llm, started, ended = FakeLLM(), threading.Event(), []

    def slow(x):
        started.set()
        until_stopped()
        ended.append(x)
        if next_call == "own code":
            with contextlib.suppress(Exception):
                llm.invoke("more")
        if next_call == "retry":
            raise ConnectionError

    other = code("x", "slow", slow)
    other = {
        "step": row("x", other, ask(llm, "{slow}", "more")),
        "own code": other,
        "retry": StepPolicy(chain=other, max_retries=3, backoff=1000, compensate=id),
        "item": MapChain(chain=other, input_key="x"),
    }[next_call]
    failing = code("x", "bad", lambda x: started.wait(PATIENCE) and 1 / 0)
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        run_on(way, ParallelChain(chains=[other, failing]), {"x": [1, 2]})
    assert (llm.prompts, len(ended)) == ([], 1)
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("way", WAYS)
def test_a_failed_branch_ends_anothers_wait_to_retry(way):
    llm = FakeLLM([OSError()])
    patient = StepPolicy(chain=ask(llm, "{x}", "a"), max_retries=1, backoff=PATIENCE, compensate=id)

    def failing(x):
        wait_until(lambda: any(scope.sleepers for scope in SCOPE.get().lineage))
        raise KeyError

    with pytest.raises(KeyError):
        run_on(way, ParallelChain(chains=[patient, code("x", "b", failing)]), {"x": 1})
    assert llm.prompts == ["1"]


@pytest.mark.parametrize("ending", ["failure", "cancellation"])
def test_an_async_run_cancels_its_tasks_before_it_ends(ending):
    async def main():
        waiting = asyncio.Event()

        async def forever(inputs):
            waiting.set()
            await asyncio.Event().wait()

        async def failing(inputs):
            await waiting.wait()
            await asyncio.Event().wait() if ending == "cancellation" else 1 / 0

        steps = [as_chain(RunnableLambda(f), ["x"], [f.__name__]) for f in (forever, failing)]
        task = asyncio.ensure_future(ParallelChain(chains=steps).ainvoke({"x": 1}))
        await waiting.wait()
        if ending == "cancellation":
            task.cancel()
        with pytest.raises(ZeroDivisionError if ending == "failure" else asyncio.CancelledError):
            await task
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(main())
