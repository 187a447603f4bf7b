"""Timeouts, retries, fallbacks, compensation, limits and idempotency keys."""

import asyncio
import threading
import time

import pytest
from langchain_core.runnables import RunnableLambda

from chainkeep.callbacks import ChainLogger
from chainkeep.chains import (
    BudgetExceeded,
    LoopChain,
    MapChain,
    ParallelChain,
    RunLimits,
    StepPolicy,
    as_chain,
    idempotency_key,
)
from support import stock
from support.flows import GRAPHS, PATIENCE, ask, code, events, fail, row, run_on, wait_until
from support.models import FakeChat, FakeLLM

X = {"x": "x"}


async def hang(inputs):
    await asyncio.sleep(PATIENCE)
    return "too late"


def test_a_named_error_is_retried_with_growing_waits(engine, tmp_path):
    llm = FakeLLM([ConnectionResetError(), ConnectionError(), "at last"])
    chain = StepPolicy(chain=ask(llm, "{x}", "y"), max_retries=2, retry_on=OSError, backoff=0.01)
    assert engine(chain, X, [ChainLogger(tmp_path / "log")])["y"] == "at last"
    first, second = events(tmp_path / "log", "step.retry")
    assert first["error_type"] == "ConnectionResetError"
    assert 0.01 <= first["wait"] < 0.02 <= second["wait"]


def test_any_other_error_is_raised_at_once(engine):
    llm = FakeLLM([KeyError("k"), "never"])
    with pytest.raises(KeyError) as caught:
        engine(StepPolicy(chain=ask(llm, "{x}", "y"), max_retries=2, retry_on=[OSError]), X)
    assert (len(llm.prompts), caught.value.failed_step) == (1, "chain (y)")


def test_the_fallback_follows_the_last_retry_of_a_whole_container(engine):
    llm = FakeLLM()
    broken = row("x", ask(llm, "{x}", "a"), code("a", "y", fail(ValueError())))
    chain = StepPolicy(chain=broken, max_retries=1, backoff=0, fallback=code("x", "y", str.upper))
    assert (engine(chain, X), len(llm.prompts)) == ({"x": "x", "y": "X"}, 2)


def test_a_timeout_does_not_wait_for_a_call_that_hangs(engine):
    release = threading.Event()
    stuck = code("x", "y", lambda x: release.wait(PATIENCE) and "too late")
    rescue = code("x", "y", lambda x: release.set() or "rescued")
    assert engine(StepPolicy(chain=stuck, timeout=0.7, fallback=rescue), X)["y"] == "rescued"


@pytest.mark.parametrize("is_last", [True, False])
def test_sync_work_that_has_timed_out_starts_nothing_and_saves_nothing(is_last):
    release, memory = threading.Event(), stock.ConversationBufferMemory()
    llm, before = FakeLLM(answer=lambda prompt: str(release.wait(PATIENCE))), threading.enumerate()
    steps = [ask(llm, "{x}", "a"), *([] if is_last else [ask(llm, "{a}", "b")])]
    with pytest.raises(TimeoutError, match=r"longer than its timeout of 0\.5 s"):
        StepPolicy(chain=row("x", *steps, memory=memory), timeout=0.5).invoke(X)
    release.set()
    wait_until(lambda: set(threading.enumerate()) <= set(before))
    assert (llm.prompts, memory.chat_memory.messages) == (["x"], [])


def undoable(key, undone, reads="x", function=str):
    step = code(reads, key, function)
    return StepPolicy(chain=step, compensate=lambda values: undone.append((key, values[key])))


def test_compensations_run_latest_first_when_a_later_step_fails(engine, tmp_path):
    undone = []
    chain = row(
        "x",
        undoable("hotel", undone),
        row("x", undoable("flight", undone)),
        MapChain(chain=undoable("seat", undone), input_key="x"),
        undoable("payment", undone, function=fail(PermissionError("declined"))),
    )
    with pytest.raises(PermissionError, match="declined"):
        engine(chain, {"x": [1, 2]}, [ChainLogger(tmp_path / "log")])
    assert undone == [("seat", "2"), ("seat", "1"), ("flight", "[1, 2]"), ("hotel", "[1, 2]")]
    assert len(events(tmp_path / "log", "step.compensated")) == 4


@pytest.mark.parametrize("limit", ["timeout", "deadline"])
@pytest.mark.parametrize("way", ["async chain", GRAPHS[1]])
def test_what_was_done_before_a_run_was_cut_short_is_compensated(way, limit):
    undone = []
    steps = row("x", undoable("a", undone), as_chain(RunnableLambda(hang), ["x"], ["y"]))
    chain = {
        "timeout": StepPolicy(chain=steps, timeout=1),
        "deadline": RunLimits(chain=StepPolicy(chain=steps), deadline=1),
    }[limit]
    with pytest.raises(TimeoutError):
        run_on(way, chain, X)
    assert undone == [("a", "x")]


def test_nothing_is_compensated_in_a_run_that_succeeds(engine):
    undone = []
    recovered = StepPolicy(chain=code("x", "b", fail(OSError())), fallback=code("x", "b", str))
    assert engine(row("x", undoable("a", undone), recovered), X) == {"x": "x", "b": "x"}
    assert undone == []


def test_a_container_is_compensated_before_it_is_retried(engine):
    undone, llm = [], FakeLLM([OSError(), "fine"])
    attempt = row("x", undoable("a", undone), ask(llm, "{a}", "b"))
    assert engine(StepPolicy(chain=attempt, max_retries=1, backoff=0), X)["b"] == "fine"
    assert undone == [("a", "x")]


def test_the_items_before_a_failed_one_are_compensated(engine):
    undone = []
    chain = MapChain(chain=undoable("part", undone, function=lambda n: 6 // n))
    with pytest.raises(ZeroDivisionError):
        engine(chain, {"items": [2, 3, 0, 1]})
    assert undone == [("part", 2), ("part", 3)]


def test_a_branch_that_ends_after_another_has_failed_is_compensated(engine):
    undone, started, failed = [], threading.Event(), threading.Event()

    def book(x):
        started.set()
        failed.wait(PATIENCE)
        time.sleep(0.2)
        return "booked"

    def refuse(x):
        started.wait(PATIENCE)
        failed.set()
        raise OSError

    chain = ParallelChain(chains=[undoable("a", undone, function=book), code("x", "b", refuse)])
    with pytest.raises(OSError):
        engine(chain, X)
    assert undone == [("a", "booked")]


def test_a_failed_compensation_hides_neither_the_error_nor_the_others(engine, tmp_path):
    undone = []
    clumsy = StepPolicy(chain=code("x", "b", str), compensate=fail(OSError("no way back")))
    chain = row("x", undoable("a", undone), clumsy, code("x", "c", fail(KeyError("c"))))
    with pytest.raises(KeyError):
        engine(chain, X, [ChainLogger(tmp_path / "log")])
    (failure,) = events(tmp_path / "log", "compensation.failed")
    assert (failure["error_message"], undone) == ("no way back", [("a", "x")])


@pytest.mark.parametrize("model", [FakeLLM, FakeChat])
def test_retries_inside_rounds_share_one_budget(engine, model):
    llm = model([OSError(), OSError(), "ok"] * 3)
    patient = StepPolicy(
        chain=ask(llm, "{x}", "y"), max_retries=2, backoff=0, fallback=code("x", "y", str)
    )
    chain = RunLimits(chain=LoopChain(chain=patient, until=lambda v: False), max_model_calls=5)
    with pytest.raises(BudgetExceeded, match="max_model_calls=5"):
        engine(chain, X)
    assert len(llm.prompts) == 5


def test_a_budget_is_for_one_run_and_may_be_used_up(engine):
    steps = ParallelChain(chains=[ask(FakeLLM(["ok"]), "{x}", key) for key in "ab"])
    chain = RunLimits(chain=steps, max_model_calls=2)
    assert engine(chain, X) == engine(chain, X) == {"x": "x", "a": "ok", "b": "ok"}


def test_the_calls_that_were_made_are_logged(engine, tmp_path):
    loop = LoopChain(chain=ask(FakeLLM(), "{x}", "y"), until=lambda v: False)
    engine(RunLimits(chain=loop, deadline=PATIENCE), X, [ChainLogger(tmp_path / "log")])
    assert [event["model_calls"] for event in events(tmp_path / "log", "limits.")] == [3]


def test_branches_cannot_overspend_together(engine):
    llm = FakeLLM()
    steps = ParallelChain(chains=[ask(llm, "{x}", key) for key in "abcde"])
    with pytest.raises(BudgetExceeded):
        engine(RunLimits(chain=steps, max_model_calls=3), X)
    assert len(llm.prompts) <= 3


def test_the_budget_reaches_an_agent_and_langchains_own_retries(engine):
    llm = FakeLLM([OSError()])

    def agent(inputs):
        return llm.with_retry(stop_after_attempt=9, wait_exponential_jitter=False).invoke("go")

    with pytest.raises(BudgetExceeded):
        engine(RunLimits(chain=as_chain(RunnableLambda(agent), ["x"], ["y"]), max_model_calls=4), X)
    assert len(llm.prompts) == 4


def test_a_deadline_ends_a_wait_and_is_followed_by_compensation(engine):
    undone, llm = [], FakeLLM([OSError()])
    hopeless = StepPolicy(chain=ask(llm, "{x}", "y"), max_retries=5, backoff=1000)
    with pytest.raises(TimeoutError, match="passed its deadline"):
        engine(RunLimits(chain=row("x", undoable("a", undone), hopeless), deadline=1.5), X)
    assert (len(llm.prompts), undone) == (1, [("a", "x")])


@pytest.mark.parametrize("way", ["async chain", GRAPHS[1]])
def test_a_deadline_cancels_async_work(way):
    chain = RunLimits(chain=as_chain(RunnableLambda(hang), ["x"], ["y"]), deadline=0.2)
    with pytest.raises(TimeoutError, match="passed its deadline"):
        run_on(way, chain, X)


def test_a_key_is_the_same_for_retries_and_differs_for_all_else(engine):
    seen = []

    def send(x):
        seen.append(idempotency_key())
        if seen.count(seen[-1]) == 1:
            raise OSError

    step = StepPolicy(chain=code("x", "sent", lambda x: [send(x)]), max_retries=1, backoff=0)
    each = MapChain(chain=step, input_key="x")
    chain = LoopChain(chain=each, until=lambda v: False, max_iterations=2)
    for _ in range(2):
        engine(chain, {"x": [0, 0]})
    assert (len(seen), len(set(seen))) == (16, 8)


def test_a_step_that_has_been_compensated_gets_a_new_key(engine):
    booked, told, llm = [], [], FakeLLM([OSError(), OSError(), "fine"])
    book = code("x", "a", lambda x: booked.append(idempotency_key()))
    tell = code("x", "b", lambda x: told.append(idempotency_key()))
    attempt = row("x", StepPolicy(chain=book, compensate=id), tell, ask(llm, "{x}", "c"))
    engine(StepPolicy(chain=attempt, max_retries=2, backoff=0), X)
    assert (len(set(booked)), len(set(told))) == (3, 1)


def test_chains_that_a_step_calls_get_keys_of_their_own():
    seen = []
    inner = code("x", "key", lambda x: seen.append(idempotency_key()) or "")
    calls = code("x", "y", lambda x: [inner.invoke(X), inner.invoke(X), 1 / (len(seen) - 2)])
    StepPolicy(chain=calls, max_retries=1, backoff=0).invoke(X)
    assert seen[0] != seen[1]
    assert seen[:2] == seen[2:]
    with pytest.raises(RuntimeError, match="only in the code of a chainkeep step"):
        idempotency_key()
