import asyncio
import copy
import pickle
from datetime import datetime, timedelta

import pytest
from langchain_core.callbacks import CallbackManager
from langchain_core.documents import Document
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda, RunnableParallel
from langchain_core.tools import tool

from chainkeep.callbacks import ChainLogger
from chainkeep.callbacks.events import announce
from support import stock
from support.models import FakeChat, FakeLLM

COMMON = {"schema", "event", "timestamp", "level", "trace_id", "run_id", "parent_run_id", "name"}


def step(template, output_key="text", llm=None):
    prompt = PromptTemplate.from_template(template)
    return stock.LLMChain(llm=llm or FakeLLM(), prompt=prompt, output_key=output_key)


def pipeline(llm=None):
    steps = [step("Summarise {ticket}", "summary"), step("Answer {summary}", "answer", llm)]
    return stock.SequentialChain(chains=steps, input_variables=["ticket"])


def test_a_stock_pipeline_is_logged_as_a_tree(log, call):
    result = call(pipeline(), {"ticket": "打印机坏了"})

    (events,) = log.trees()
    assert log.names() == ["SequentialChain", "LLMChain(summary)", "LLMChain(answer)"]
    assert log.events("llm.start")[0]["prompts"] == ["Summarise 打印机坏了"]
    assert log.events("llm.end")[1]["outputs"] == [result["answer"]]
    assert "打印机坏了" in log.text
    for event in events:
        assert event.keys() >= COMMON
        assert datetime.fromisoformat(event["timestamp"]).utcoffset() == timedelta(0)


def test_a_step_logs_the_keys_that_it_reads_and_writes(log, call):
    call(pipeline(), {"ticket": "hello", "extra": "unused"})

    root, _, second = log.events("chain.start")
    assert root["unread"] == ["extra"]
    assert (second["reads"], second["writes"]) == (["summary"], ["answer"])
    assert list(second["inputs"]) == ["summary"]
    assert "unused" not in log.text


def test_unnamed_steps_can_be_told_apart(log, call):
    steps = [step("Translate {x}"), step("Shorten {x}"), step("Shorten {x}")]
    call(stock.SimpleSequentialChain(chains=steps), "hi")
    assert len(set(log.names())) == 4


def test_lcel_sequences_and_their_models_can_be_told_apart(log, call):
    model, template = FakeLLM(), PromptTemplate.from_template
    call(template("Summarise {x}") | model | template("Answer {y}") | model, {"x": 1})
    call(template("Translate {x}") | model.with_retry(), {"x": 1})

    assert [name for name in log.names() if name != "PromptTemplate"] == [
        'RunnableSequence("Summarise {x}")',
        'RunnableSequence("Translate {x}")',
        "FakeLLM.with_retry",
    ]
    assert log.names("llm.start") == ["FakeLLM", "FakeLLM #2", "FakeLLM"]


def test_a_step_whose_keys_cannot_be_read_is_still_logged(log):
    class Unfinished(stock.Chain):
        input_keys = property(lambda self: ["text"])
        output_keys = property(lambda self: 1 / 0)

        def _call(self, inputs):
            return inputs

    with pytest.raises(ZeroDivisionError):
        Unfinished().invoke({"text": "x"}, log.config)
    assert log.one("chain.start")["inputs"] == {"text": "x"}


def test_a_real_model_gives_its_messages_tokens_and_finish_reason(log, call, server):
    server.answer, server.finish_reason = lambda _: "Half a", "length"
    prompt = ChatPromptTemplate.from_messages([("system", "Be brief"), ("human", "{q}")])
    call(prompt | server.chat_model(max_tokens=2) | StrOutputParser(), {"q": "Why?"})

    assert log.one("llm.start")["messages"] == [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": "Why?"},
    ]
    end = log.one("llm.end")
    assert (end["input_tokens"], end["output_tokens"]) == (11, 7)
    assert (end["model"], end["finish_reason"], end["outputs"]) == ("fake", "length", ["Half a"])


def test_tool_calls_are_logged_and_are_not_an_empty_reply(log):
    reply = AIMessage("", tool_calls=[{"name": "refund", "args": {"order": 7}, "id": "c1"}])
    GenericFakeChatModel(messages=iter([reply])).invoke([reply], log.config)

    calls = [{"name": "refund", "args": {"order": 7}}]
    assert log.one("llm.start")["messages"][0]["tool_calls"] == calls
    assert log.one("llm.end")["tool_calls"] == calls
    assert "empty" not in log.one("llm.end")


def test_a_reply_in_blocks_is_logged_as_its_text(log):
    reply = AIMessage([{"type": "text", "text": "One, "}, "two"])
    GenericFakeChatModel(messages=iter([reply])).invoke("count", log.config)
    assert log.one("llm.end")["outputs"] == ["One, two"]


@pytest.mark.parametrize(
    ("answer", "empty"),
    [
        ([], True),
        ([{"type": "text", "text": " "}], True),
        ([{"type": "text", "text": "Yes"}], False),
        ([{"type": "image", "url": "a.png"}], False),
    ],
)
def test_reasoning_alone_is_an_empty_reply(log, answer, empty):
    reply = AIMessage([{"type": "reasoning", "summary": []}, *answer])
    GenericFakeChatModel(messages=iter([reply])).invoke("think", log.config)
    assert log.one("llm.end").get("empty", False) is empty


@pytest.mark.parametrize("said", [{}, {"finish_reason": "incomplete"}])
def test_the_responses_api_tells_of_the_token_limit_in_its_details(log, said):
    metadata = {**said, "incomplete_details": {"reason": "max_output_tokens"}}
    reply = AIMessage("Half a", response_metadata=metadata)
    GenericFakeChatModel(messages=iter([reply])).invoke("write", log.config)
    assert log.one("llm.end")["finish_reason"] == "max_output_tokens"


def test_an_unknown_count_is_absent(log):
    FakeChat().invoke("hi", log.config)
    assert not {"input_tokens", "output_tokens"} & log.one("llm.end").keys()


def test_a_stream_is_logged_with_its_input_and_whole_reply(log):
    chain = PromptTemplate.from_template("Say {x}") | FakeChat(["one two"]) | StrOutputParser()
    assert "".join(chain.stream({"x": "it"}, log.config)) == "one two"

    (events,) = log.trees()
    assert log.one("llm.end")["outputs"] == ["one two"]
    assert not {"inputs", "unread"} & events[0].keys()
    assert (events[-1]["inputs"], events[-1]["outputs"]) == ({"x": "it"}, "one two")


def test_an_error_is_logged_at_each_level_and_still_raised(log, call):
    with pytest.raises(RuntimeError):
        call(pipeline(FakeLLM([RuntimeError("overloaded")])), {"ticket": "x"})

    (events,) = log.trees()
    assert [e["event"] for e in events[-3:]] == ["llm.error", "chain.error", "chain.error"]
    assert (events[-3]["error_type"], events[-3]["error_message"]) == ("RuntimeError", "overloaded")


def test_a_cancelled_run_ends_and_is_forgotten(log):
    class Stuck(FakeLLM):
        async def _acall(self, *args, **kwargs):
            self.script.answer.set()
            await asyncio.sleep(60)

    async def cancel():
        asked = asyncio.Event()
        task = asyncio.create_task(step("{x}", llm=Stuck(answer=asked)).ainvoke("x", log.config))
        await asked.wait()
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    log.trees()
    assert log.one("llm.error")["status"] == log.one("chain.error")["status"] == "cancelled"
    assert not log.logger._log.sink.runs


def test_tools_and_retrievers_are_logged(log, call):
    class Shelf(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document(page_content=f"About {query}")]

    @tool
    def shout(text: str) -> str:
        """Shout."""
        return text.upper()

    call(RunnableParallel(found=Shelf(), loud=shout), "cats")
    log.trees()
    assert log.one("tool.end")["outputs"] == "CATS"
    assert log.one("retriever.end")["outputs"][0]["page_content"] == "About cats"


@pytest.mark.parametrize(
    ("named", "event", "destination"),
    [
        ("billing", "route.selected", "billing"),
        ("DEFAULT", "route.selected", "DEFAULT"),
        ("sales", "route.fallback", "DEFAULT"),
    ],
)
def test_a_stock_router_shows_its_route(log, call, named, event, destination):
    reply = f'```json\n{{"destination": "{named}", "next_inputs": "hi"}}\n```'
    infos = [{"name": "billing", "description": "money", "prompt_template": "Bill: {input}"}]
    router = stock.MultiPromptChain.from_prompts(FakeLLM([reply, "ok"]), infos, silent_errors=True)
    call(router, "hi")

    route = log.one("route.")
    assert (route["event"], route["destination"]) == (event, destination)
    assert log.names()[-1].endswith(f"({destination})")


def test_lcel_retries_and_fallbacks_are_logged(log, call):
    flaky = FakeLLM([TimeoutError("slow")]).with_retry(
        stop_after_attempt=2, wait_exponential_jitter=False
    )
    call(flaky.with_fallbacks([FakeLLM()]), "hi")

    assert [(e["event"], e["error_type"]) for e in log.events("step.")] == [
        ("step.retry", "TimeoutError"),
        ("step.fallback", "TimeoutError"),
    ]


def test_any_announced_event_is_logged_once_with_its_fields(log):
    manager = CallbackManager([log.logger, ChainLogger(log.path)])
    run = manager.on_chain_start(None, {"draft": "x"}, name="polish")
    announce(run, "loop.round", round=1, name="clash")
    announce(run, "loop.round", round=2)
    run.on_chain_end({"final": "y"})

    first, second = log.events("loop.round")
    assert (first["name"], first["name_"], first["round"]) == ("polish", "clash", 1)
    assert second["round"] == 2
    assert len(log.trees()) == 1


def test_langgraph_nodes_are_logged(log, call):
    graphs = pytest.importorskip("langgraph.graph")
    graph = graphs.StateGraph(dict)
    graph.add_node("draft", lambda state, config: {"text": FakeChat().invoke("hi", config).content})
    graph.set_entry_point("draft")
    graph.set_finish_point("draft")
    call(graph.compile(), {"text": ""})

    assert len(log.trees()) == 1
    assert "draft" in log.names()
    assert log.one("llm.end")["outputs"]


def test_a_block_logs_what_runs_inside_it_once(log):
    chain = pipeline()
    chain.invoke("before")
    with log.logger:
        chain.invoke("inside", log.config)
        chain.batch(["in a", "thread"])
    chain.invoke("after")

    tickets = [events[0]["inputs"]["ticket"] for events in log.trees()]
    assert sorted(tickets) == ["in a", "inside", "thread"]


def test_a_block_in_one_task_does_not_log_another(log):
    chain, inside = RunnableLambda(str.upper), None

    async def logged():
        with log.logger:
            inside.set()
            await asyncio.sleep(0)
            await chain.ainvoke("mine")

    async def other():
        await inside.wait()
        await chain.ainvoke("theirs")

    async def both():
        nonlocal inside
        inside = asyncio.Event()
        await asyncio.gather(other(), logged())

    asyncio.run(both())
    assert log.one("chain.start")["inputs"] == "mine"


def test_a_chain_that_holds_a_logger_can_be_copied_and_pickled(log):
    assert copy.deepcopy(log.logger) is log.logger
    FakeLLM(callbacks=[pickle.loads(pickle.dumps(log.logger))]).invoke("hi")
    assert log.one("llm.start")["prompts"] == ["hi"]
