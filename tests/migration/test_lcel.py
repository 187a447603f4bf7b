import asyncio
import json
import re
import subprocess
import sys
from operator import itemgetter
from typing import ClassVar
from unittest import mock

import pytest
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import ConfigurableField, RunnableLambda
from pydantic import BaseModel

from chainkeep import chains, routers
from chainkeep.chains._compat import field_names, is_chain, json_schema
from chainkeep.migration import builders, compare, to_lcel
from support import stock
from support.lines import ROOT
from support.models import FakeChat, FakeLLM, digest
from support.twins import Scene, assert_as_stock, documents

template = PromptTemplate.from_template
WORDS = "one two three four five six"


def step(text="About {input}", cls=None, **fields):
    return (cls or stock.LLMChain)(**{"llm": FakeLLM(), "prompt": template(text), **fields})


def route(name):
    return f"```json\n{json.dumps({'destination': name, 'next_inputs': 'routed'})}\n```"


def desk(scene, last):
    """A sequence of a draft, and a router with a retrieval chain among its routes."""
    router = template("Route {draft}", output_parser=stock.RouterOutputParser())
    manual = scene.RetrievalQA.from_chain_type(
        last, "map_reduce", retriever=scene.retriever(), input_key="input", output_key="text"
    )
    switch = scene.MultiPromptChain(
        router_chain=scene.LLMRouterChain.from_llm(scene.llm(lambda _: route("manual")), router),
        destination_chains={"manual": manual},
        default_chain=scene.ConversationChain(llm=last, output_key="text", name="small talk"),
    )
    draft = scene.LLMChain(llm=scene.llm(), prompt=template("{topic}"), output_key="draft")
    memory = scene.memory(memory_key="earlier")
    return scene.SequentialChain(chains=[draft, switch], input_variables=["topic"], memory=memory)


@pytest.fixture
def scene():
    return Scene()


@pytest.fixture
def legacy(scene):
    return desk(scene, scene.llm(lambda _: WORDS, chat=True))


class Shouting(stock.LLMChain):
    def _call(self, inputs, run_manager=None):
        return {"text": super()._call(inputs, run_manager)["text"].upper()}


class Counting(stock.Chain):
    input_keys: ClassVar = ["input"]
    output_keys: ClassVar = ["count"]

    def _call(self, inputs, run_manager=None):
        return {"count": len(inputs["input"])}


def test_no_legacy_chain_runs_and_the_original_is_left_as_it_was(legacy, scene):
    converted = to_lcel(legacy)
    with mock.patch.object(stock.Chain, "invoke", side_effect=AssertionError):
        assert converted.invoke("tides")["text"] == WORDS
    assert all(map(is_chain, legacy.chains))
    assert converted.memory is legacy.memory
    assert compare(legacy, converted, ["moss", "ice"])


def test_importing_the_builders_imports_no_legacy_package():
    code = "import sys, chainkeep.migration.builders; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT / "docs")
    assert not re.search(r"\blangchain(_classic)?\.chains", modules)


def test_a_wrapper_runs_a_stock_document_chain_itself_although_builders_are_imported():
    summary = stock.load_summarize_chain(FakeLLM())
    wrapper = chains.SequentialChain(chains=[summary], input_variables=["input_documents"])
    with mock.patch.object(builders.StuffDocuments, "work", side_effect=AssertionError):
        assert "reply-" in wrapper.invoke(documents())["output_text"]


def test_the_graph_names_each_step_and_route(legacy):
    graph = to_lcel(legacy).get_graph()
    names = {node.data.get_name() for node in graph.nodes.values() if hasattr(node.data, "invoke")}
    assert {"LLMStep(draft)", "Retrieval(text)", "Shelf", "small talk"} <= names
    assert [edge.data for edge in graph.edges if edge.conditional] == ["manual", "DEFAULT"]
    drawing = graph.draw_mermaid()
    assert "small talk" in drawing
    assert len(set(re.findall(r"^\s*(\S+) -.*> (\S+);", drawing, re.M))) == len(graph.edges)
    assert json.dumps(graph.to_json())


def test_the_graph_of_a_pipe_shows_the_steps_too():
    pipe = itemgetter("a") | to_lcel(step()) | itemgetter("text")
    assert "LLMStep" in pipe.get_graph().draw_mermaid()


def test_schemas(legacy):
    converted = to_lcel(legacy)
    assert field_names(converted.input_schema) == ["topic"]
    assert field_names(converted.output_schema) == list(converted.invoke("tides"))


def test_batch_and_async():
    legacy, inputs = step(), ["a", "b", "c"]
    converted, expected = to_lcel(legacy), legacy.batch(inputs)
    assert converted.batch(inputs, {"max_concurrency": 2}) == expected
    assert asyncio.run(converted.abatch(inputs)) == expected


def test_a_retry_saves_memory_once(scene):
    chain = step(llm=FakeLLM([OSError("down"), "up"]), memory=scene.memory())
    assert to_lcel(chain).with_retry(wait_exponential_jitter=False).invoke("a")["text"] == "up"
    assert len(scene.memories[0].chat_memory.messages) == 2


def test_a_model_that_retries_still_does_in_a_stream():
    def design(scene):
        llm = scene.llm(replies=[OSError("down"), "up"])
        retrying = llm.with_retry(wait_exponential_jitter=False)
        return scene.LLMChain(llm=retrying, prompt=template("{input}"))

    assert assert_as_stock(design, "a")["results"][0]["text"] == "up"


def test_fallbacks():
    failing = to_lcel(step(llm=FakeLLM([OSError("down")])))
    both = failing.with_fallbacks([to_lcel(step())])
    assert both.invoke("a")["text"] == digest("About a")


def test_a_pipe_streams_through():
    first, last = to_lcel(step(output_key="draft")), to_lcel(step("{draft}", llm=FakeLLM([WORDS])))
    pipe = {"input": itemgetter("topic")} | first | last
    chunks = list(pipe.pick("text").stream({"topic": "a"}))
    assert [chunk for chunk in chunks if chunk] == re.findall(r" ?\w+", WORDS)
    assert (pipe | itemgetter("draft")).invoke({"topic": "a"}) == digest("About a")


def test_chains_inside_lcel_are_converted_too():
    backup = stock.SimpleSequentialChain(chains=[step()], output_key="text")
    mixed = RunnableLambda(str.upper) | step().with_retry().with_fallbacks([backup])
    expected = mixed.invoke("a")
    converted = to_lcel(mixed)
    with mock.patch.object(stock.Chain, "invoke", side_effect=AssertionError):
        assert converted.invoke("a") == expected
    assert is_chain(mixed.last.fallbacks[0]) and not is_chain(converted.last.fallbacks[0])


def test_only_the_last_step_streams_and_memory_is_saved_after_it(legacy, scene):
    messages, tokens = legacy.memory.chat_memory.messages, []
    for chunk in to_lcel(legacy).stream("tides"):
        assert messages == []
        tokens.append(chunk.get("text"))
    assert tokens == [*re.findall(r" ?\w+", WORDS), None]
    assert [message.content for message in messages] == ["tides", WORDS]


@pytest.mark.parametrize(
    "design",
    [
        lambda s, llm: s.ConversationChain(llm=llm),
        lambda s, llm: s.SimpleSequentialChain(chains=[step(), step(llm=llm)], strip_outputs=True),
        lambda s, llm: s.RetrievalQA.from_chain_type(llm, "refine", retriever=s.retriever()),
        lambda s, llm: s.RetrievalQAWithSourcesChain.from_llm(llm, retriever=s.retriever()),
        lambda s, llm: s.ConversationalRetrievalChain.from_llm(
            llm, s.retriever(), memory=s.memory(memory_key="chat_history", return_messages=True)
        ),
    ],
)
def test_a_token_arrives_before_the_model_has_finished(design, scene):
    made = []

    class Slow(FakeLLM):
        def _stream(self, *args, **kwargs):
            for chunk in super()._stream(*args, **kwargs):
                made.append(chunk)
                yield chunk

    first = next(to_lcel(design(scene, Slow([WORDS]))).stream("Why?"))
    assert WORDS.startswith(*first.values())
    assert 0 < len(made) < 4


def test_an_abandoned_stream_saves_nothing(legacy):
    async def abandon():
        stream = to_lcel(legacy).astream("tides")
        await stream.__anext__()
        await stream.aclose()

    stream = to_lcel(legacy).stream("tides")
    next(stream)
    stream.close()
    asyncio.run(abandon())
    assert legacy.memory.chat_memory.messages == []


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_events(legacy, version):
    async def listen():
        return [e async for e in to_lcel(legacy).astream_events("tides", version=version)]

    if version == "v2" and "v2" not in builders.LLMStep.astream_events.__doc__:
        pytest.skip("this line has only v1")
    events = asyncio.run(listen())
    tokens = [e["data"]["chunk"].content for e in events if e["event"] == "on_chat_model_stream"]
    assert "".join(tokens).endswith(WORDS)
    assert {"on_retriever_end", "on_llm_end"} <= {event["event"] for event in events}
    assert (events[-1]["event"], events[-1]["data"]["output"]["text"]) == ("on_chain_end", WORDS)


def test_a_memory_of_the_users_own():
    base = stock.SimpleMemory.__bases__[0]

    def design(scene):
        class Tally(base):
            memory_variables: ClassVar = ["turns"]

            def load_memory_variables(self, inputs):
                return {"turns": len(scene.queries)}

            def save_context(self, inputs, outputs):
                scene.queries.append((inputs, outputs))

            def clear(self):
                pass

        memory = stock.CombinedMemory(memories=[Tally(), scene.memory(input_key="input")])
        prompt = template("{turns} {history} {input}")
        return scene.ConversationChain(llm=scene.llm(), prompt=prompt, memory=memory)

    assert assert_as_stock(design, "a", "b")["results"][1]["turns"] == 1


def test_every_part_with_code_of_its_own_is_refused_with_its_path():
    inner = stock.SimpleSequentialChain(chains=[step(), step(cls=Shouting)])
    with pytest.raises(TypeError) as caught:
        to_lcel(stock.SequentialChain(chains=[inner, Counting()], input_variables=["input"]))
    assert str(caught.value).splitlines()[1:] == [
        "  SequentialChain.chains[0].chains[1]: Shouting overrides LLMChain's _call.",
        "  SequentialChain.chains[1]: Counting is not a class that has a builder.",
        "  Pass keep_unknown=True to convert the rest and run such a part as it is.",
    ]


@pytest.mark.parametrize(
    ("make", "method"),
    [
        *[(step, name) for name in ("prep_inputs", "generate", "_acall", "invoke", "predict")],
        (lambda: step(cls=chains.LLMChain), "create_outputs"),
        (lambda: stock.load_qa_chain(FakeLLM()), "_get_inputs"),
        (lambda: stock.RetrievalQA.from_llm(FakeLLM(), retriever=Scene().retriever()), "_get_docs"),
    ],
)
def test_any_overridden_method_is_refused(make, method):
    chain = make()
    subclass = type("Mine", (type(chain),), {method: lambda *_: None, "__module__": __name__})
    with pytest.raises(TypeError, match=f"Mine overrides .*{method}"):
        to_lcel(subclass(**{name: value for name, value in vars(chain).items() if value}))
    vars(chain)[method] = print
    with pytest.raises(TypeError, match=f"overrides .*{method}"):
        to_lcel(chain)


def test_a_mock_is_not_taken_for_the_class_that_it_imitates():
    with pytest.raises(TypeError, match="MagicMock is not a class that has a builder"):
        to_lcel(mock.MagicMock(spec=stock.LLMChain))


def test_a_subclass_that_only_adds_is_converted():
    class Tagged(stock.LLMChain):
        output_key: str = "answer"
        kind: str = "memo"
        work: int = 1

        @classmethod
        def about(cls):
            return step(cls=cls)

    assert to_lcel(Tagged.about()).invoke("a") == Tagged.about().invoke("a")


def test_what_is_no_chain_or_cannot_be_rebuilt_is_refused():
    with pytest.raises(TypeError, match="needs a chain, not method"):
        to_lcel(step().run)
    with pytest.raises(TypeError, match="anew at each call"):
        to_lcel(step().configurable_fields(output_key=ConfigurableField("key")))


@pytest.mark.parametrize(
    ("make", "given"),
    [
        (Counting, "abc"),
        (lambda: stock.SimpleSequentialChain(chains=[step(cls=Shouting), Counting()]), "abc"),
        (lambda: stock.StuffDocumentsChain(llm_chain=step(cls=Shouting)), documents()),
    ],
)
def test_an_unknown_part_can_be_kept(make, given):
    legacy = make()
    kept = to_lcel(legacy, keep_unknown=True)
    assert not is_chain(kept)
    assert kept.invoke(given) == legacy.invoke(given) == next(kept.stream(given))
    assert asyncio.run(kept.ainvoke(given)) == asyncio.run(legacy.ainvoke(given))
    assert re.search("Counting|Shouting", kept.get_graph().draw_mermaid())


def test_a_wrapper_keeps_its_contract():
    class Order(BaseModel):
        input: int

    llm = FakeLLM()
    converted = to_lcel(step(cls=chains.LLMChain, llm=llm, input_model=Order))
    with pytest.raises(chains.ContractError, match="Order refuses"):
        converted.invoke("many")
    assert (converted.invoke("3")["input"], llm.prompts) == (3, ["About 3"])


def test_a_wrapper_keeps_its_routing_policy_and_stock_keeps_its_own():
    def converted(cls):
        routes = [{"name": "sea", "description": "tides", "prompt_template": "Sea: {input}"}]
        return to_lcel(cls.from_prompts(FakeChat(["Hmm.", route("SEA"), "salty"]), routes))

    assert converted(routers.MultiPromptChain).invoke("tides")["text"] == "salty"
    with pytest.raises(ValueError, match="Parsing text"):
        converted(stock.MultiPromptChain).invoke("tides")


def test_a_key_may_have_a_name_that_pydantic_reserves():
    converted = to_lcel(step("{schema} {_hint}", output_key="json"))
    assert set(json_schema(converted.output_schema)["properties"]) == {"schema", "_hint", "json"}
    assert converted.get_graph().draw_mermaid()


def test_a_long_pipeline_is_drawn_with_work_in_proportion():
    converted = to_lcel(stock.SimpleSequentialChain(chains=[step() for _ in range(200)]))
    with mock.patch.object(builders.LLMStep, "get_name", return_value="Step") as get_name:
        assert len(converted.get_graph().nodes) == 202
    assert get_name.call_count <= 2 * 200


def test_a_wrapper_inside_a_stock_simple_sequence_keeps_its_contract():
    def design(scene):
        keys = {"input_variables": ["input"], "output_variables": ["text"]}
        leaky = chains.TransformChain(transform=lambda _: {"input": "new", "text": "a"}, **keys)
        return stock.SimpleSequentialChain(chains=[leaky])

    assert_as_stock(design, "old", ways=["to_lcel"])
