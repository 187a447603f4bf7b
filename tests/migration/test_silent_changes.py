"""Each way in which `prompt | llm | parser` and its relatives differ from a legacy chain.

Every test holds `to_lcel` and the builders to stock, and states what stock does.
"""

import json
import threading

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import HumanMessage
from langchain_core.output_parsers import BaseLLMOutputParser
from langchain_core.outputs import Generation, LLMResult
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate

from chainkeep import chains
from support import stock
from support.models import FakeLLM, digest
from support.twins import WAYS, Scene, assert_as_stock, documents

template = PromptTemplate.from_template
TOPIC = {"topic": "tides"}
every_way = pytest.mark.parametrize("way", ["stock", *WAYS])


def step(scene, text="About {topic}", **fields):
    return scene.LLMChain(**{"llm": scene.llm(), "prompt": template(text), **fields})


def sequence(scene, **fields):
    steps = [step(scene, output_key="draft"), step(scene, "Polish {draft}")]
    return scene.SequentialChain(chains=steps, input_variables=["topic"], **fields)


def requests(seen):
    return [request for model in seen["requests"] for request in model]


def test_result_holds_inputs_memory_keys_and_outputs():
    seen = assert_as_stock(lambda s: step(s, "{history} {topic}", memory=s.memory()), TOPIC)
    assert seen["results"] == [{**TOPIC, "history": "", "text": digest(" tides")}]


def test_a_bare_value_goes_to_the_one_input_key():
    assert assert_as_stock(step, "tides")["order"] == ["About tides"]


def test_a_missing_key_is_a_value_error():
    assert assert_as_stock(step, {"subject": "tides"})["results"] == [ValueError]


def test_stop_among_the_inputs_reaches_every_step():
    seen = assert_as_stock(sequence, {**TOPIC, "stop": ["END"]})
    assert [request["stop"] for request in requests(seen)] == [["END"], ["END"]]


def test_a_bound_stop_is_erased():
    seen = assert_as_stock(lambda s: step(s, llm=s.llm().bind(stop=["END"], seed=1)), TOPIC)
    assert requests(seen) == [{"prompt": "About tides", "stop": None, "kwargs": {"seed": 1}}]


def test_llm_kwargs_are_forwarded():
    seen = assert_as_stock(lambda s: step(s, llm_kwargs={"seed": 1}), TOPIC)
    assert requests(seen)[0]["kwargs"] == {"seed": 1}


def test_a_caller_cannot_override_a_partial():
    prompt = template("{tone} {topic}").partial(tone="dry")
    seen = assert_as_stock(lambda s: step(s, prompt=prompt), {**TOPIC, "tone": "wet"})
    assert seen["order"] == ["dry tides"]


def test_an_optional_placeholder_drops_the_history():
    slot = MessagesPlaceholder("history", optional=True)
    prompt = ChatPromptTemplate.from_messages([slot, ("human", "{topic}")])
    given = {**TOPIC, "history": [HumanMessage("earlier")]}
    assert assert_as_stock(lambda s: step(s, prompt=prompt), given)["order"] == ["Human: tides"]


def test_the_parser_sees_every_generation():
    class Twice(FakeLLM):
        def _generate(self, prompts, *args, **kwargs):
            return LLMResult(generations=[[Generation(text="a"), Generation(text="b")]])

        async def _agenerate(self, prompts, *args, **kwargs):
            return self._generate(prompts)

    class All(BaseLLMOutputParser):
        def parse_result(self, result, *, partial=False):
            return [generation.text for generation in result]

    seen = assert_as_stock(lambda s: step(s, llm=Twice(), output_parser=All()), TOPIC)
    assert seen["results"][0]["text"] == ["a", "b"]


def test_return_final_only_false_adds_the_generation():
    seen = assert_as_stock(lambda s: step(s, return_final_only=False), TOPIC)
    assert seen["results"][0]["full_generation"] == [Generation(text=digest("About tides"))]


@every_way
def test_constructor_callbacks_tags_and_metadata_are_for_that_chain_only(way):
    class Ear(BaseCallbackHandler):
        def __init__(self):
            self.heard = []

        def on_chain_start(self, serialized, inputs, *, tags, metadata, **details):
            self.heard.append(("mine" in tags, "team" in metadata))

        on_llm_start = on_chain_start

    own, callers = Ear(), Ear()
    fields = {"callbacks": [own], "tags": ["mine"], "metadata": {"team": "a"}}
    Scene(way).build(lambda s: sequence(s, **fields)).invoke(TOPIC, {"callbacks": [callers]})
    assert own.heard == [(True, True)]
    assert callers.heard == [(True, True)] + [(False, False)] * 4


def test_verbose_prints_the_prompt():
    printed = assert_as_stock(lambda s: step(s, verbose=True), TOPIC)["printed"]
    assert "Finished chain" in printed
    assert "About tides" in printed


@every_way
def test_one_bad_item_does_not_fail_a_batch(way):
    def design(scene):
        return step(scene, llm=scene.llm(lambda p: OSError("down") if "bad" in p else "fine"))

    first, bad, last = Scene(way).build(design).batch(["a", "bad", "b"], return_exceptions=True)
    assert (first["text"], type(bad), last["text"]) == ("fine", OSError, "fine")


@every_way
def test_everything_runs_on_the_callers_thread(way):
    threads = []

    def note(_):
        threads.append(threading.current_thread())
        return "noted"

    def design(scene):
        keys = {"input_variables": ["text"], "output_variables": ["seen"]}
        last = scene.TransformChain(transform=lambda given: {"seen": note(given)}, **keys)
        steps = [step(scene, llm=scene.llm(note)), last]
        return scene.SequentialChain(chains=steps, input_variables=["topic"])

    chain = Scene(way).build(design)
    chain.invoke(TOPIC)
    list(chain.stream(TOPIC))
    assert threads == [threading.current_thread()] * 4


@pytest.mark.parametrize("chat", [False, True])
def test_a_stream_uses_the_cache(chat):
    def design(scene):
        return step(scene, llm=scene.llm(chat=chat, cache=InMemoryCache()))

    assert len(requests(assert_as_stock(design, TOPIC, TOPIC))) == 1


def test_memory_is_saved_by_invoke_and_overrides_the_caller():
    def design(scene):
        return step(scene, "{history}|{topic}", memory=scene.memory())

    seen = assert_as_stock(design, TOPIC, {"topic": "moss", "history": "forged"})
    assert seen["order"][1] == f"Human: tides\nAI: {digest('|tides')}|moss"


@every_way
def test_memory_takes_no_part_in_apply(way):
    scene = Scene(way)
    chain = scene.build(lambda s: step(s, "{history}|{topic}", memory=s.memory()))
    assert chain.apply([{**TOPIC, "history": "mine"}]) == [{"text": digest("mine|tides")}]
    assert scene.memories[0].chat_memory.messages == []


def test_a_sequence_returns_its_inputs_and_declared_outputs():
    assert list(assert_as_stock(sequence, TOPIC)["results"][0]) == ["topic", "text"]


@every_way
@pytest.mark.parametrize("second", [{"text": "{daft}"}, {"output_key": "draft"}], ids=str)
def test_wiring_is_checked_when_a_sequence_is_built(way, second):
    def design(scene):
        steps = [step(scene, output_key="draft"), step(scene, **second)]
        return scene.SequentialChain(chains=steps, input_variables=["topic"])

    with pytest.raises(ValueError, match=r"draft"):
        Scene(way).build(design)


def test_a_router_reads_text_rewrites_the_input_and_has_a_default():
    def answer(prompt):
        if "<< INPUT >>" not in prompt:
            return digest(prompt)
        name = next(name for name in ("sea", "DEFAULT", "moon") if f"to {name}" in prompt)
        return f"```json\n{json.dumps({'destination': name, 'next_inputs': 'rewritten'})}\n```"

    def design(scene):
        routes = [{"name": "sea", "description": "tides", "prompt_template": "Sea: {input}"}]
        return scene.MultiPromptChain.from_prompts(scene.llm(answer), routes)

    sea, default, unknown = assert_as_stock(design, "to sea", "to DEFAULT", "to moon")["results"]
    assert sea == {"input": "rewritten", "text": digest("Sea: rewritten")}
    assert (default["history"], unknown) == ("", ValueError)


def test_map_reduce_joins_the_summaries():
    def design(scene):
        llm, prompt = scene.llm(lambda _: "gist"), template("Join {text}")
        return scene.load_summarize_chain(llm, "map_reduce", combine_prompt=prompt)

    assert assert_as_stock(design, documents(2))["order"][-1] == "Join gist\n\ngist"


def test_conversational_retrieval_answers_the_rephrased_question_and_takes_tuples():
    def design(scene):
        llm = scene.llm(lambda _: "Why tides?")
        return scene.ConversationalRetrievalChain.from_llm(llm, scene.retriever())

    seen = assert_as_stock(design, {"question": "Why?", "chat_history": [("Tides", "Yes")]})
    assert "Human: Tides\nAssistant: Yes" in seen["order"][0]
    assert "Question: Why tides?" in seen["order"][1]


def test_retrieval_from_llm_prefixes_each_document():
    seen = assert_as_stock(lambda s: s.RetrievalQA.from_llm(s.llm(), retriever=s.retriever()), "?")
    assert seen["order"][0].count("Context:\npage") == 3


@pytest.mark.parametrize("way", WAYS)
def test_a_leaf_can_move_first(way):
    def result(container, scene, fit=lambda leaf: leaf):
        leaf = fit(scene.build(lambda s: step(s, output_key="draft")))
        steps = [leaf, step(Scene(), "Polish {draft}")]
        return container(chains=steps, input_variables=["topic"]).invoke(TOPIC)

    expected = result(stock.SequentialChain, Scene())
    assert result(chains.SequentialChain, Scene(way)) == expected
    assert result(stock.SequentialChain, Scene(way), chains.as_chain) == expected
