"""Branches, loops, maps and renaming give the same result however they are run."""

import enum

import pytest
from pydantic import BaseModel

from chainkeep.callbacks import ChainLogger
from chainkeep.chains import (
    Approval,
    ConditionalChain,
    ContractError,
    LoopChain,
    MapChain,
    ParallelChain,
    RenameKeys,
    SimpleSequentialChain,
)
from chainkeep.routers import MultiPromptChain
from support import stock
from support.flows import IN_PROCESS, ask, code, events, row, run_on
from support.models import FakeLLM

double = code("n", "doubled", lambda n: n * 2)
square = code("n", "squared", lambda n: n * n)
big = code("n", "size", lambda n: "big")
small = code("n", "size", lambda n: "small")


def test_parallel_returns_what_every_branch_writes(engine):
    longer = row("n", square, code("squared", "more", lambda n: n + 1))
    chain = ParallelChain(chains={"short": double, "long": longer})
    assert engine(chain, {"n": 3, "extra": 0}) == {"n": 3, "extra": 0, "doubled": 6, "more": 10}


@pytest.mark.parametrize(("n", "size", "branch"), [(9, "big", "then"), (1, "small", "otherwise")])
def test_a_condition_picks_one_branch_and_logs_it(engine, tmp_path, n, size, branch):
    chain = ConditionalChain(condition=lambda v: v["n"] > 5, then=big, otherwise=small)
    assert engine(chain, {"n": n}, [ChainLogger(tmp_path / "log")]) == {"n": n, "size": size}
    assert [event["branch"] for event in events(tmp_path / "log", "branch.")] == [branch]


def test_a_skipped_step_gives_its_defaults(engine):
    maybe = ConditionalChain(condition=lambda v: False, then=double, defaults={"doubled": -1})
    assert engine(row("n", maybe, code("doubled", "seen", str)), {"n": 1})["seen"] == "-1"


def test_an_unknown_branch_is_an_error_and_not_a_skip(engine):
    chain = ConditionalChain(condition=lambda v: "huge", branches={"big": big, "small": small})
    with pytest.raises(ContractError, match=r"no branch for 'huge'.\s+Its branches: big, small"):
        engine(chain, {"n": 1})


def test_branches_may_be_named_by_an_enum():
    size = enum.Enum("Size", "BIG SMALL")
    chain = ConditionalChain(
        condition=lambda v: size.BIG, branches={size.BIG: big, size.SMALL: None}
    )
    assert chain.invoke({"n": 1})["size"] == "big"


def test_a_condition_that_reads_a_missing_key_is_explained():
    chain = ConditionalChain(condition=lambda v: v["mood"], then=big, otherwise=small)
    with pytest.raises(ContractError, match="missing some input keys: 'mood'"):
        chain.invoke({"n": 1})


def test_an_async_condition_is_awaited_and_never_taken_for_true():
    async def never(values):
        return False

    chain = ConditionalChain(condition=never, then=big, otherwise=small)
    assert run_on("async chain", chain, {"n": 1})["size"] == "small"
    with pytest.raises(TypeError, match="ainvoke"):
        chain.invoke({"n": 1})


@pytest.mark.parametrize(
    ("goal", "rounds", "ending"), [(2, 1, "finished"), (8, 3, "finished"), (99, 4, "exhausted")]
)
def test_a_loop_feeds_back_and_is_bounded(engine, tmp_path, goal, rounds, ending):
    chain = LoopChain(
        chain=double,
        until=lambda values: values["doubled"] >= goal,
        feedback={"n": "doubled"},
        max_iterations=4,
        iteration_key="round",
    )
    result = engine(chain, {"n": 1}, [ChainLogger(tmp_path / "log")])
    assert result == {"n": 1, "doubled": 2**rounds, "round": rounds}
    *started, last = events(tmp_path / "log", "loop.")
    assert [event["round"] for event in started] == list(range(1, rounds + 1))
    assert last["event"] == f"loop.{ending}"


def test_an_inner_loop_starts_afresh_in_each_outer_round(engine):
    inner = LoopChain(chain=code("n", "n", lambda n: n + 1), until=lambda v: False)
    assert engine(LoopChain(chain=inner, until=lambda v: False), {"n": 0}) == {"n": 9}


@pytest.mark.parametrize("items", [[], [3, 1, 2]])
@pytest.mark.parametrize("width", [1, 2])
def test_a_map_keeps_the_order(engine, items, width):
    each = row("n k", double, code("doubled k", "sum", lambda a, b: a + b), return_all=True)
    chain = MapChain(chain=each, item_key="n", max_concurrency=width)
    expected = [{"doubled": 2 * n, "sum": 2 * n + 10} for n in items]
    assert engine(chain, {"items": items, "k": 10})["results"] == expected


def test_a_map_refuses_to_take_a_text_letter_by_letter(engine):
    with pytest.raises(ContractError, match="needs a list in 'items'"):
        engine(MapChain(chain=double), {"items": "abc"})


def test_a_failed_map_names_the_item_and_keeps_what_was_paid_for():
    with pytest.raises(ZeroDivisionError) as caught:
        MapChain(chain=code("n", "part", lambda n: 6 // n)).invoke({"items": [2, 3, 0, 1]})
    assert caught.value.failed_step == "item 3 (part)"
    assert caught.value.completed_outputs == {"results": {0: 3, 1: 2}}


def test_renaming_lets_one_chain_be_used_twice(engine):
    again = RenameKeys(chain=double, inputs={"n": "doubled"}, outputs={"doubled": "fourfold"})
    result = engine(row("n", double, again, return_all=True), {"n": 3})
    assert result == {"n": 3, "doubled": 6, "fourfold": 12}


def test_an_inner_key_does_not_leak_into_an_outer_one(engine):
    inner = row("n", double, code("doubled", "out", str))
    outer = row("n", code("n", "doubled", lambda n: "outer"), inner, code("doubled", "seen", str))
    assert engine(outer, {"n": 1, "out": "the caller's"}) == {
        "n": 1,
        "out": "the caller's",
        "seen": "outer",
    }


def test_a_container_loads_and_saves_its_memory_once(engine):
    memory = stock.ConversationBufferMemory(return_messages=True)
    llm = FakeLLM(["first", "second"])
    chain = row("q", ask(llm, "{history}|{q}", "a"), code("a", "loud", str.upper), memory=memory)
    engine(chain, {"q": "one"})
    assert engine(chain, {"q": "two"})["loud"] == "SECOND"
    assert llm.prompts == ["|one", "Human: one\nAI: FIRST|two"]
    assert len(memory.chat_memory.messages) == 4


class Count(BaseModel):
    count: int


def test_a_containers_output_model_has_the_model_asked_again(engine):
    llm = FakeLLM(["several", "4"])
    counting = ParallelChain(chains=[ask(llm, "How many {q}?", "count")], output_model=Count)
    assert (
        engine(row("q", counting, code("count", "next", lambda n: n + 1)), {"q": "x"})["next"] == 5
    )


def test_a_router_keeps_its_policy_and_its_rewritten_input_to_itself(engine, tmp_path):
    llm = FakeLLM(["no idea", '{"destination": "math", "next_inputs": "2+2"}', " four "])
    routes = [
        {"name": name, "description": name, "prompt_template": name + ": {input}"}
        for name in ("math", "law")
    ]
    router = MultiPromptChain.from_prompts(llm, routes)
    chain = row("input", router, code("input text", "both", lambda a, b: a + b))
    assert engine(chain, {"input": "sum?"}, [ChainLogger(tmp_path / "log")])["both"] == "sum? four "
    assert llm.prompts[2:] == ["math: 2+2"]
    logged = [event["event"] for event in events(tmp_path / "log", "route.")]
    assert logged == ["route.retry", "route.selected"]


def test_flows_nest_in_stock_containers_and_have_run(engine):
    shout = ConditionalChain(
        condition=lambda v: True, then=code("a", "b", " {}! ".format), defaults={"b": ""}
    )
    for container in (stock.SimpleSequentialChain, SimpleSequentialChain):
        chain = container(chains=[shout, code("c", "d", repr)], strip_outputs=True)
        assert engine(chain, {"input": "hi"}) == {"input": "hi", "output": "'hi!'"}
    assert shout.run("x") == " x! "


@pytest.mark.parametrize("way", IN_PROCESS)
@pytest.mark.parametrize("answer", [True, False])
def test_an_approval_asks_its_function(way, answer):
    asked = []
    chain = Approval(message="Pay {n:,}?", ask=lambda request: asked.append(request) or answer)
    assert run_on(way, chain, {"n": 1200})["approved"] is answer
    assert asked == [{"message": "Pay 1,200?", "values": {"n": 1200}}]


@pytest.mark.parametrize("ask", [None, lambda request: "no", lambda request: None])
def test_an_approval_never_approves_by_itself(ask):
    with pytest.raises(ContractError, match=r"nobody to ask|not with True or False"):
        Approval(ask=ask, timeout=0.001, default=True).invoke({})
