"""One chain shared by many callers, and chains far larger than usual."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.chat_history import InMemoryChatMessageHistory

from chainkeep.callbacks import ChainLogger
from chainkeep.chains import ConversationChain
from chainkeep.migration import to_lcel
from chainkeep.routers import MultiPromptChain
from support import stock
from support.models import FakeLLM
from support.wiring import Kit, route, sequence

CALLER = re.compile(r"caller-\d+")


def echo(prompt):
    """Names every caller in the prompt, and makes each router ask twice."""
    callers = " ".join(sorted(set(CALLER.findall(prompt))))
    if "CANDIDATE" not in prompt:
        return callers
    return route("DEFAULT", callers) if "could not be used" in prompt else "Hmm."


def shared_chain():
    kit = Kit(llm=FakeLLM(answer=echo))
    infos = [{"name": "a", "description": "d", "prompt_template": "{input}"}]
    switch = MultiPromptChain.from_prompts(kit.llm, infos)
    return sequence(kit.ask("{x}", "input"), switch, kit.ask("{x} {text}", "last"))


def in_threads(chain, callers, config):
    with ThreadPoolExecutor(64) as pool:
        return list(pool.map(lambda caller: chain.invoke(caller, config), callers))


def in_tasks(chain, callers, config):
    async def all_at_once():
        return await asyncio.gather(*(chain.ainvoke(caller, config) for caller in callers))

    return asyncio.run(all_at_once())


@pytest.mark.parametrize("convert", [lambda chain: chain, to_lcel], ids=["wrapper", "lcel"])
@pytest.mark.parametrize(("call", "count"), [(in_threads, 256), (in_tasks, 1000)])
def test_no_callers_text_reaches_another(tmp_path, convert, call, count):
    callers = [f"caller-{number}" for number in range(count)]
    results = call(convert(shared_chain()), callers, {"callbacks": [ChainLogger(tmp_path / "log")]})
    assert results == [{"x": caller, "last": caller} for caller in callers]
    traces = {}
    for line in (tmp_path / "log").read_text().splitlines():
        traces.setdefault(json.loads(line)["trace_id"], set()).update(CALLER.findall(line))
    assert sorted(map(sorted, traces.values())) == sorted([caller] for caller in callers)


def test_a_history_for_each_session_keeps_callers_apart():
    llm, callers = FakeLLM(answer=echo), [f"caller-{number}" for number in range(64)]
    histories = {caller: InMemoryChatMessageHistory() for caller in callers}

    def chat(session, text):
        memory = stock.ConversationBufferMemory(chat_memory=histories[session])
        return ConversationChain(llm=llm, memory=memory).run(text)

    with ThreadPoolExecutor(64) as pool:
        list(pool.map(chat, callers, callers))
        assert list(pool.map(chat, callers, ["Who am I?"] * 64)) == callers


def test_a_thousand_steps(invoke):
    kit = Kit(llm=FakeLLM(answer=lambda prompt: str(int(prompt) + 1)))
    chain = sequence(*(kit.ask(f"{{k{i}}}", f"k{i + 1}") for i in range(1000)), inputs=["k0"])
    assert invoke(chain, 0)["k1000"] == "1000"
    assert len(chain.contract.keys) == 1001


def test_five_hundred_routes(invoke):
    llm = FakeLLM(replies=["Desk-377", "done"])
    infos = [
        {"name": f"desk-{i}", "description": "d", "prompt_template": f"{i}: {{input}}"}
        for i in range(500)
    ]
    invoke(MultiPromptChain.from_prompts(llm, infos), "hi")
    assert llm.prompts[-1] == "377: hi"


def test_a_transform_does_not_walk_a_value_that_it_cannot_reach(invoke):
    class Unwalkable(list):
        def __iter__(self):
            raise AssertionError("walked")

    upper = Kit().transform(lambda inputs: {"y": inputs["x"].upper()}, ["x"], ["y"])
    chain = sequence(upper, inputs=["x", "large"])
    assert invoke(chain, {"x": "a", "large": Unwalkable()})["y"] == "A"
