"""What is particular to `to_langgraph`. The flows' own tests also run as graphs."""

import asyncio
import time

import pytest

from chainkeep.callbacks import ChainLogger
from chainkeep.chains import (
    Approval,
    BudgetExceeded,
    ContractError,
    LoopChain,
    MapChain,
    ParallelChain,
    RunLimits,
    StepPolicy,
    idempotency_key,
)
from chainkeep.chains._compat import interrupt_id
from chainkeep.migration import to_langgraph
from chainkeep.routers import MultiPromptChain
from support import stock
from support.flows import ask, code, events, example, fail, row, saved_graph, thread
from support.models import FakeLLM

Command = pytest.importorskip("langgraph.types").Command

X = {"x": "x"}


def edges(graph):
    return {(edge.source, edge.target, edge.conditional) for edge in graph.get_graph().edges}


def test_the_graph_has_a_node_for_each_step_with_forks_branches_and_a_cycle():
    assert edges(to_langgraph(example("escalation").build(FakeLLM()))) >= {
        ("order", "entities", False),
        ("order", "emotion", False),
        ("choose plan", "plan", True),
        ("choose plan", "plan 2", True),
        ("reply", "review", False),
        ("test reply", "round of reply", True),
    }


@pytest.mark.parametrize("cls", [MultiPromptChain, stock.MultiPromptChain])
def test_a_routers_routes_are_branches(cls):
    routes = [{"name": n, "description": n, "prompt_template": n + "{input}"} for n in ("a", "b")]
    llm = FakeLLM(['{"destination": "b", "next_inputs": "new"}', "answer"] * 2)
    chain = cls.from_prompts(llm, routes)
    graph = to_langgraph(chain)
    labels = {edge.data for edge in graph.get_graph().edges if edge.conditional}
    assert labels == {"route 'a'", "route 'b'", "default route"}
    assert graph.invoke({"input": "old"}) == chain.invoke({"input": "old"})
    assert llm.prompts[:2] == llm.prompts[2:]


def test_it_takes_the_chains_inputs_and_refuses_others_before_any_call():
    llm = FakeLLM()
    graph = to_langgraph(row("x y", ask(llm, "{x}", "a"), ask(llm, "{y}", "b")))
    assert set(graph.get_input_schema().schema()["properties"]) == {"x", "y"}
    with pytest.raises(ContractError, match="missing some input keys: 'y'"):
        graph.invoke(X)
    assert llm.prompts == []


def test_a_second_run_on_a_thread_sees_nothing_of_the_first():
    graph, config = saved_graph(row("x y", code("x y", "z", max))), thread()
    graph.invoke({"x": 1, "y": 2}, config)
    with pytest.raises(ContractError, match="'y'"):
        graph.invoke({"x": 1}, config)


def test_a_long_loop_is_not_cut_short_by_langgraphs_limit():
    chain = LoopChain(
        chain=code("n", "n", lambda n: n + 1), until=lambda v: False, max_iterations=40
    )
    assert to_langgraph(chain).invoke({"n": 0}) == {"n": 40}


CONTAINERS = {
    "flat": lambda chain: chain,
    "policy": lambda chain: StepPolicy(chain=chain, timeout=30),
    "map": lambda chain: MapChain(chain=StepPolicy(chain=chain), input_key="x"),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_failed_run_resumes_at_the_step_that_failed(container):
    first, second = FakeLLM(["a"]), FakeLLM([OSError(), "b"])
    chain = CONTAINERS[container](row("x", ask(first, "{x}", "a"), ask(second, "{a}", "b")))
    graph, config = saved_graph(chain), thread()
    with pytest.raises(OSError):
        graph.invoke({"x": ["x"]}, config)
    result = graph.invoke(None, config)
    assert (len(first.prompts), len(second.prompts)) == (1, 2)
    assert result == graph.invoke(None, config) == chain.invoke({"x": ["x"]})


def test_a_map_resumes_with_the_items_that_had_not_finished():
    llm = FakeLLM(["a", "b", OSError(), "c", "d"])
    graph, config = saved_graph(MapChain(chain=ask(llm, "{x}", "y"))), thread()
    with pytest.raises(OSError):
        graph.invoke({"items": [1, 2, 3, 4]}, config)
    assert graph.invoke(None, config)["results"] == ["a", "b", "c", "d"]
    assert llm.prompts == ["1", "2", "3", "3", "4"]


def test_a_run_that_has_been_compensated_stays_failed():
    undone, llm = [], FakeLLM([PermissionError("declined"), "fine"])
    chain = row(
        "x", StepPolicy(chain=code("x", "a", str), compensate=undone.append), ask(llm, "{a}", "b")
    )
    graph, config = saved_graph(chain), thread()
    for given in (X, None):
        with pytest.raises(PermissionError, match="declined"):
            graph.invoke(given, config)
    assert (len(undone), len(llm.prompts)) == (1, 1)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("answer", [True, False, {"approved": False}])
def test_an_approval_pauses_until_it_has_a_clear_answer(container, is_async, answer):
    llm, seen = FakeLLM(["draft"]), []
    approval = Approval(message="Send {a}?", ask=fail(AssertionError()))
    chain = row(
        "x", ask(llm, "{x}", "a"), approval, code("approved", "b", lambda a: [seen.append(a)])
    )
    graph, config = saved_graph(CONTAINERS[container](chain)), thread()

    def call(given):
        return (
            asyncio.run(graph.ainvoke(given, config)) if is_async else graph.invoke(given, config)
        )

    for given in ({"x": ["x"]}, None, Command(resume="no")):
        (pause,) = call(given)["__interrupt__"]
        assert pause.value["message"] == "Send draft?"
    assert pause.value["problem"] == "Answer with True or False."
    assert "__interrupt__" not in call(Command(resume=answer))
    assert (seen, len(llm.prompts)) == ([answer is True], 1)


@pytest.mark.parametrize(
    ("default", "late_answer", "approved"),
    [(False, None, False), (True, None, True), (False, True, False), (True, False, False)],
)
def test_after_the_deadline_the_default_stands_unless_refused(
    monkeypatch, default, late_answer, approved
):
    graph, config = saved_graph(Approval(timeout=3600, default=default)), thread()
    deadline = graph.invoke(X, config)["__interrupt__"][0].value["deadline"]
    assert "__interrupt__" in graph.invoke(None, config)
    monkeypatch.setattr(time, "time", lambda: deadline + 1)
    given = None if late_answer is None else Command(resume=late_answer)
    assert graph.invoke(given, config) == {"x": "x", "approved": approved}


def asked(result):
    return sorted(pause.value["message"] for pause in result.get("__interrupt__", ()))


@pytest.mark.parametrize("container", CONTAINERS)
def test_an_answer_is_never_taken_for_a_later_request(container):
    first, second = (Approval(message=key, output_key=key) for key in ("first", "second"))
    chain = row("x", first, ask(FakeLLM([OSError(), "fine"]), "{x}", "a"), second)
    graph, config = saved_graph(CONTAINERS[container](chain)), thread()
    graph.invoke({"x": ["x"]}, config)
    with pytest.raises(OSError):
        graph.invoke(Command(resume=True), config)
    for given in (Command(resume=True), None, None):
        assert asked(graph.invoke(given, config)) == ["second"]


def test_one_of_several_requests_must_be_named():
    graph, config = saved_graph(MapChain(chain=Approval(message="{n}"))), thread()
    pauses = graph.invoke({"items": [1, 2]}, config)["__interrupt__"]
    ids = {pause.value["message"]: interrupt_id(pause) for pause in pauses}
    with pytest.raises(ValueError, match="2 requests wait"):
        graph.invoke(Command(resume=True), config)
    assert asked(graph.invoke(Command(resume={ids["2"]: True}), config)) == ["1"]
    assert graph.invoke(Command(resume=False), config)["results"] == [False, True]


def inside_a_graph(chain):
    from langgraph.checkpoint.memory import MemorySaver
    from langgraph.graph import START, StateGraph

    builder = StateGraph(dict).add_node("inner", to_langgraph(chain)).add_edge(START, "inner")
    return builder.compile(MemorySaver())


def test_inside_the_users_graph_a_lone_approval_takes_a_bare_answer():
    graph, config = inside_a_graph(row("x", Approval())), thread()
    graph.invoke({"x": 1}, config)
    assert graph.invoke(Command(resume=True), config)["approved"] is True


def test_inside_the_users_graph_one_answer_cannot_approve_twice():
    chain = row("x", *(Approval(message=key, output_key=key) for key in ("first", "second")))
    graph, config = inside_a_graph(chain), thread()
    graph.invoke({"x": 1}, config)
    (pause,) = graph.invoke(Command(resume=True), config)["__interrupt__"]
    for given in (Command(resume={interrupt_id(pause): True}), None):
        assert asked(graph.invoke(given, config)) == ["second"]


def test_what_was_approved_in_a_retry_is_what_goes_on():
    draft, flaky = FakeLLM(["old", "new"]), FakeLLM([OSError(), "fine"])
    steps = [ask(draft, "{x}", "a"), ask(flaky, "{a}", "b"), Approval(message="{a}")]
    chain = StepPolicy(chain=row("x", *steps, code("a", "sent", str)), max_retries=1, backoff=0)
    graph, config = saved_graph(chain), thread()
    assert asked(graph.invoke(X, config)) == ["new"]
    assert graph.invoke(Command(resume=True), config)["sent"] == "new"


def test_a_fallback_that_pauses_does_not_have_the_attempts_made_again():
    llm = FakeLLM([OSError()])
    judge = ask(llm, "{x}", "approved")
    chain = StepPolicy(chain=judge, max_retries=1, backoff=0, fallback=Approval())
    graph, config = saved_graph(chain), thread()
    graph.invoke(X, config)
    assert (graph.invoke(Command(resume=True), config)["approved"], len(llm.prompts)) == (True, 2)


def test_a_run_that_fails_before_it_owes_a_compensation_can_be_resumed():
    undone, llm = [], FakeLLM([OSError(), "fine"])
    book = StepPolicy(chain=code("a", "b", str), compensate=undone.append)
    graph, config = saved_graph(row("x", ask(llm, "{x}", "a"), book)), thread()
    with pytest.raises(OSError):
        graph.invoke(X, config)
    assert (graph.invoke(None, config)["b"], undone) == ("fine", [])


def test_a_compensated_steps_new_key_lasts_across_a_pause():
    keys, llm = [], FakeLLM([OSError(), "fine"])
    book = StepPolicy(chain=code("x", "a", lambda x: keys.append(idempotency_key())), compensate=id)
    attempt = row("x", Approval(), book, ask(llm, "{x}", "b"))
    graph, config = saved_graph(StepPolicy(chain=attempt, max_retries=1, backoff=0)), thread()
    for given in (X, Command(resume=True), Command(resume=True)):
        graph.invoke(given, config)
    assert len(keys) == len(set(keys)) == 2


def test_a_chain_with_other_steps_cannot_resume_a_run():
    graph, config = saved_graph(row("x", Approval(), code("x", "y", str))), thread()
    graph.invoke(X, config)
    changed = row("x", Approval(output_key="ok"), code("x", "y", str))
    with pytest.raises(ValueError, match="a chain with other steps"):
        to_langgraph(changed, graph.checkpointer).invoke(Command(resume=True), config)
    reworded = row("x", Approval(message="Sure?"), code("x", "y", str.upper))
    assert (
        to_langgraph(reworded, graph.checkpointer).invoke(Command(resume=True), config)["y"] == "X"
    )


def test_a_saved_run_needs_a_name():
    with pytest.raises(ValueError, match="thread_id"):
        saved_graph(Approval()).invoke(X)


def test_each_round_is_approved_anew():
    chain = LoopChain(chain=Approval(), until=lambda v: v["approved"], iteration_key="round")
    graph, config = saved_graph(chain), thread()
    graph.invoke(X, config)
    assert "__interrupt__" in graph.invoke(Command(resume=False), config)
    assert graph.invoke(Command(resume=True), config)["round"] == 2


def test_an_approval_does_not_stop_the_branch_beside_it():
    llm = FakeLLM(["done"])
    chain = ParallelChain(chains=[Approval(), ask(llm, "{x}", "y")])
    graph, config = saved_graph(chain), thread()
    graph.invoke(X, config)
    assert graph.invoke(Command(resume=True), config) == {"x": "x", "approved": True, "y": "done"}
    assert llm.prompts == ["x"]


def test_a_value_can_be_corrected_before_it_is_approved():
    chain = row("x", code("x", "draft", str), Approval(), code("draft", "sent", str))
    graph, config = saved_graph(chain), thread()
    assert graph.invoke(X, config)["draft"] == "x"
    graph.update_state(config, {"draft": "better"})
    assert graph.invoke(Command(resume=True), config)["sent"] == "better"


def test_without_a_checkpointer_an_approval_asks_its_function():
    assert to_langgraph(Approval(ask=lambda request: False)).invoke(X)["approved"] is False
    with pytest.raises(ContractError, match="nobody to ask"):
        to_langgraph(Approval()).invoke(X)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_budget_lasts_across_a_pause(container):
    llm = FakeLLM()
    steps = row("x", ask(llm, "{x}", "a"), Approval(), ask(llm, "{x}", "b"), ask(llm, "{x}", "c"))
    chain = RunLimits(chain=CONTAINERS[container](steps), max_model_calls=2)
    graph, config = saved_graph(chain), thread()
    graph.invoke({"x": ["x"]}, config)
    with pytest.raises(BudgetExceeded):
        graph.invoke(Command(resume=True), config)
    assert len(llm.prompts) == 2


def test_the_chains_own_logger_hears_the_graph_as_one_trace(tmp_path):
    loop = LoopChain(chain=ask(FakeLLM(), "{x}", "y"), until=bool)
    to_langgraph(row("x", loop, callbacks=[ChainLogger(tmp_path / "log")])).invoke(X)
    logged = events(tmp_path / "log", "llm.", "loop.")
    assert [e["event"] for e in logged] == ["loop.round", "llm.start", "llm.end", "loop.finished"]
    assert len({event["trace_id"] for event in logged}) == 1


def test_a_value_is_logged_by_the_steps_that_use_it_and_not_by_every_node(tmp_path):
    chain = row("x", code("x", "a", str.upper), *(code("x", key, len) for key in "bcd"))
    to_langgraph(chain).invoke({"x": "rare"}, {"callbacks": [ChainLogger(tmp_path / "log")]})
    assert (tmp_path / "log").read_text().count("RARE") == 1
