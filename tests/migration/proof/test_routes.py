import json

import pytest
from langchain_core.runnables import RunnableLambda

from chainkeep import chains
from chainkeep.chains import LLMChain, SequentialChain
from chainkeep.migration import compare, to_lcel
from chainkeep.routers import MultiPromptChain
from support import stock
from support.models import FakeLLM

ROUTERS = {
    "stock": lambda: router_of(stock.MultiPromptChain),
    "wrapper": lambda: router_of(MultiPromptChain),
    "stock as LCEL": lambda: to_lcel(router_of(stock.MultiPromptChain)),
    "wrapper as LCEL": lambda: to_lcel(router_of(MultiPromptChain)),
}
every_router = pytest.mark.parametrize("build", ROUTERS.values(), ids=ROUTERS)


def router_of(module):
    def answer(prompt):
        if "<< INPUT >>" not in prompt:
            return "an answer"
        name = prompt.split("<< INPUT >>")[1].split()[0]
        if name == "sloppy":  # it answers properly only when asked again
            if "No idea" not in prompt:
                return "No idea"
            name = "sales"
        return f"```json\n{json.dumps({'destination': name, 'next_inputs': name})}\n```"

    routes = [
        {"name": name, "description": name, "prompt_template": name + " {input}"}
        for name in ("billing", "outage", "sales")
    ]
    return module.from_prompts(FakeLLM(answer=answer), routes)


@pytest.mark.parametrize(
    "inputs, untaken",
    [
        (["billing"], ["outage", "sales", "(default)"]),
        (["DEFAULT", "sales"], ["billing", "outage"]),
        (["unheard"], ["billing", "outage", "sales", "(default)"]),
        (["billing", "outage", "sales", "DEFAULT"], []),
    ],
)
@every_router
def test_routes_never_taken_are_named(build, inputs, untaken):
    router = build()
    report = compare(router, router, inputs)
    assert report and report.untaken_routes.get("MultiPromptChain", []) == untaken
    assert ("never taken" in str(report)) == bool(untaken)


def test_nested_routers_with_the_same_names_are_told_apart():
    inner, outer = router_of(stock.MultiPromptChain), router_of(stock.MultiPromptChain)
    outer.destination_chains["billing"] = inner
    assert compare(outer, outer, ["billing", "sales"]).untaken_routes == {
        "MultiPromptChain": ["outage", "(default)"],
        "MultiPromptChain at destination_chains['billing']": ["outage", "sales", "(default)"],
    }


@every_router
def test_a_router_that_a_function_builds_for_each_input_is_found(build):
    chain = RunnableLambda(lambda text: build().invoke(text))
    assert compare(chain, chain, ["billing", "sales"]).untaken_routes == {
        "MultiPromptChain in a function": ["outage", "(default)"]
    }


@pytest.mark.parametrize("sequence", [stock.SequentialChain, SequentialChain])
@pytest.mark.parametrize("router", [stock.MultiPromptChain, MultiPromptChain])
def test_a_router_in_a_sequence_with_memory_is_the_same_as_lcel(sequence, router):
    memory = stock.ConversationBufferMemory(memory_key="earlier")
    chain = sequence(chains=[router_of(router)], input_variables=["input"], memory=memory)
    report = compare(chain, to_lcel(chain), ["billing", "DEFAULT", "DEFAULT"])
    assert report and not report.notes and not memory.chat_memory.messages
    assert report.untaken_routes == {"MultiPromptChain at chains[0]": ["outage", "sales"]}


def test_a_retry_is_replayed_and_a_lost_one_is_caught():
    router = router_of(MultiPromptChain)
    report = compare(router, to_lcel(router), ["sloppy"])
    assert report and report.requests == 3
    assert "sales" not in report.untaken_routes["MultiPromptChain"]
    assert not compare(router, router_of(stock.MultiPromptChain), ["sloppy"])


@pytest.mark.parametrize("topic, untaken", [("tides", "otherwise"), ("", "then")])
def test_a_branch_never_taken_is_named(topic, untaken):
    chain = chains.ConditionalChain(
        condition=lambda values: bool(values["topic"]),
        then=LLMChain.from_string(FakeLLM(), "{topic}"),
        defaults={"text": ""},
    )
    report = compare(chain, to_lcel(chain), [{"topic": topic}])
    assert report and report.untaken_routes == {"ConditionalChain": [untaken]}
