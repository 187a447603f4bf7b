import asyncio
import errno
import gc
import json
import logging
import os
import stat
import subprocess
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import structlog
from langchain_core.callbacks import CallbackManager
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnableLambda

from chainkeep.callbacks import ChainLogger
from support import stock
from support.models import FakeLLM

echo = RunnableLambda(lambda value: value)


def pipeline():
    prompt = PromptTemplate.from_template("{text}")
    steps = [stock.LLMChain(llm=FakeLLM(answer=str), prompt=prompt) for _ in range(2)]
    return stock.SimpleSequentialChain(chains=steps)


def assert_each_tree_is_one_callers(log, callers):
    seen = []
    for events in log.trees():
        caller = events[0]["inputs"]["input"]
        assert len(events) == 10
        assert [e["prompts"] for e in events if "prompts" in e] == [[caller], [caller]]
        seen.append(caller)
    assert sorted(seen) == sorted(callers)


def test_32_threads_give_whole_trees(log):
    chain, callers = pipeline(), [f"caller {n}" for n in range(320)]
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda caller: chain.invoke(caller, log.config), callers))
    assert_each_tree_is_one_callers(log, callers)


def test_128_tasks_give_whole_trees(log):
    chain, callers = pipeline(), [f"caller {n}" for n in range(128)]

    async def everyone():
        await asyncio.gather(*(chain.ainvoke(caller, log.config) for caller in callers))

    asyncio.run(everyone())
    assert_each_tree_is_one_callers(log, callers)


def test_4_processes_share_a_file(log):
    program = """if True:
        import multiprocessing, sys
        from langchain_core.runnables import RunnableLambda
        from chainkeep.callbacks import ChainLogger
        chain = RunnableLambda(str.upper) | RunnableLambda(str.lower)
        context = multiprocessing.get_context("fork")
        ready = context.Barrier(4)
        def work(letter):
            with ChainLogger(sys.argv[1]):
                ready.wait()
                for _ in range(40):
                    chain.invoke(letter * 100_000)
        for letter in "abcd":
            context.Process(target=work, args=[letter]).start()
    """
    subprocess.run([sys.executable, "-c", program, log.path], check=True)
    trees = log.trees()
    assert [len(events) for events in trees] == [6] * 160
    assert all(events[0]["inputs"] == events[-1]["outputs"] for events in trees)


def test_an_event_is_in_the_file_when_its_callback_returns(log):
    assert RunnableLambda(lambda _: len(log.events())).invoke("x", log.config) == 1


def test_the_file_is_private(log):
    assert stat.S_IMODE(log.path.stat().st_mode) == 0o600


def test_a_wrong_path_fails_at_once(tmp_path):
    with pytest.raises(IsADirectoryError):
        ChainLogger(tmp_path)


def test_a_rotated_file_is_started_again(log):
    echo.invoke("old", log.config)
    log.path.rename(log.path.with_suffix(".1"))
    echo.invoke("new", log.config)
    assert log.one("chain.start")["inputs"] == "new"


def test_writing_resumes_on_a_new_line_after_a_torn_one(tmp_path):
    path = tmp_path / "torn.jsonl"
    path.write_text('{"schema": 1, "ev')
    echo.invoke("x", {"callbacks": [ChainLogger(path)]})
    assert json.loads(path.read_text().splitlines()[1])["event"] == "chain.start"


def test_a_full_disk_leaves_whole_lines_and_is_reported_once(log, monkeypatch, caplog):
    real_write, room = os.write, 400

    def write(descriptor, data):
        nonlocal room
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        written = real_write(descriptor, data[:room])
        room -= written
        return written

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write)
        assert [echo.invoke(n, log.config) for n in range(3)] == [0, 1, 2]
    echo.invoke("room again", log.config)

    assert [event["inputs"] for event in log.events("chain.start")] == [0, "room again"]
    (warning,) = caplog.messages
    assert "No space left" in warning


def test_nothing_is_kept_after_a_run_ends(log):
    class Payload(dict):
        pass

    payload = Payload(text="x")
    alive = weakref.ref(payload)
    echo.invoke(payload, log.config)
    del payload
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("ending", ["ends", "fails", "is abandoned"])
def test_memory_is_flat(log, ending):
    def memory_after(runs):
        for number in runs:
            run = CallbackManager([log.logger]).on_chain_start({}, {"text": f"number {number}"})
            if ending == "ends":
                run.on_chain_end({})
            elif ending == "fails":
                run.on_chain_error(ValueError(number))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = memory_after(range(600))
        assert memory_after(range(600, 1200)) - before < 20_000
    finally:
        tracemalloc.stop()


@pytest.fixture
def request_id():
    with structlog.contextvars.bound_contextvars(request_id="r-17", name="clash"):
        yield
    structlog.reset_defaults()


def test_the_applications_structlog_gets_the_events_and_is_left_alone(request_id):
    captured = structlog.testing.LogCapture()
    structlog.configure(processors=[captured])
    before = structlog.get_config()
    echo.invoke("x", {"callbacks": [ChainLogger()]})

    assert [(e["event"], e["request_id"]) for e in captured.entries] == [
        ("chain.start", "r-17"),
        ("chain.end", "r-17"),
    ]
    assert structlog.get_config() == before


def test_structlog_may_hand_the_fields_to_logging(request_id, caplog):
    caplog.set_level(logging.INFO)
    structlog.configure(
        processors=[structlog.stdlib.render_to_log_kwargs],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    echo.invoke("x", {"callbacks": [ChainLogger()], "run_name": "echo"})

    assert [(record.msg, record.step_name) for record in caplog.records] == [
        ("chain.start", "echo"),
        ("chain.end", "echo"),
    ]


def test_the_applications_logging_gets_the_events_and_is_left_alone(request_id, caplog):
    caplog.set_level(logging.INFO)
    echo.invoke("100%s", {"callbacks": [ChainLogger()]})

    start, _ = caplog.records
    assert json.loads(start.getMessage()) == start.chainkeep
    assert (start.chainkeep["inputs"], start.chainkeep["request_id"]) == ("100%s", "r-17")
    assert not structlog.is_configured()
    assert not logging.getLogger("chainkeep").handlers


def test_with_no_logging_set_up_events_go_to_standard_error(monkeypatch, capsys):
    monkeypatch.setattr(logging.root, "handlers", [])
    echo.invoke("x", {"callbacks": [ChainLogger()]})
    assert [json.loads(line)["schema"] for line in capsys.readouterr().err.splitlines()] == [1, 1]


def test_a_thread_that_a_step_starts_keeps_the_bound_context(log, request_id):
    def hand_over(value, config):
        with ThreadPoolExecutor() as pool:
            return pool.submit(echo.invoke, value, config).result()

    RunnableLambda(hand_over).invoke("x", log.config)
    assert [event["request_id"] for event in log.events()] == ["r-17"] * 4


def test_bound_context_reaches_a_file_without_replacing_a_field(log, request_id):
    asyncio.run(pipeline().ainvoke("x", log.config))
    assert {(e["request_id"], e["context_name"]) for e in log.events()} == {("r-17", "clash")}
