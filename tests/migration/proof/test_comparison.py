import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.caches import InMemoryCache
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnableLambda, RunnablePassthrough

from chainkeep.chains._compat import field_names
from chainkeep.migration import compare
from support import stock
from support.models import FakeChat, FakeLLM
from support.server import DROP

INPUTS = [{"topic": "tides"}, {"topic": "moss"}]
either_model = pytest.mark.parametrize("model_class", [FakeLLM, FakeChat])


def step(model, template):
    return PromptTemplate.from_template(template) | model | StrOutputParser()


def legacy_pipeline(model):
    def link(template, key):
        prompt = PromptTemplate.from_template(template)
        return stock.LLMChain(llm=model, prompt=prompt, output_key=key)

    return stock.SequentialChain(
        chains=[link("Draft: {topic}", "draft"), link("Polish: {draft}", "final")],
        input_variables=["topic"],
        output_variables=["final"],
    )


def rewritten(model, first="Draft: {topic}", finish=None):
    draft = RunnablePassthrough.assign(draft=step(model, first))
    final = RunnablePassthrough.assign(final=finish or step(model, "Polish: {draft}"))
    return draft | final | (lambda values: {key: values[key] for key in ("topic", "final")})


def legacy_step(model):
    return stock.LLMChain(llm=model, prompt=PromptTemplate.from_template("{topic}"))


def by_hand(ask):
    return RunnableLambda(lambda values: {**values, "text": ask(values["topic"])})


@either_model
def test_a_faithful_rewrite_is_the_same_and_pays_once(model_class):
    model, own = model_class(), model_class()
    for candidate in rewritten(model), rewritten(own):
        report = compare(legacy_pipeline(model), candidate, INPUTS)
        assert report and report.same
        assert repr(report) == (
            "Same on 2 inputs (4 model requests). This holds for these inputs only."
        )
    assert (len(model.requests), len(own.requests)) == (8, 0)


PLANTED = {
    "space": (lambda m: rewritten(m, "Draft:  {topic}"), '"Draft:··tides"'),
    "stop word": (lambda m: rewritten(m.bind(stop=["END"])), "differs at stop"),
    "temperature": (lambda m: rewritten(m.bind(temperature=0.2)), "parameters.temperature"),
    "skipped step": (lambda m: rewritten(m, finish=lambda v: v["draft"]), "request 2 is missing"),
    "extra call": (lambda m: rewritten(m) | (lambda v: m.invoke("More") and v), "an extra request"),
    "repeated call": (
        lambda m: RunnablePassthrough.assign(spare=step(m, "Draft: {topic}")) | rewritten(m),
        "repeats an earlier one",
    ),
    "stripped": (
        lambda m: rewritten(m, finish=step(m, "Polish: {draft}") | str.strip),
        "the result differs at final",
    ),
    "bare result": (lambda m: rewritten(m) | (lambda v: v["final"]), "the result differs"),
    "crash": (lambda m: rewritten(m, "Draft: {subject}"), "raised KeyError"),
    "hidden by a fallback": (
        lambda m: rewritten(m, "Draft {topic}").with_fallbacks([rewritten(m)]),
        "request 1 differs",
    ),
}


@either_model
@pytest.mark.parametrize("change", PLANTED)
def test_a_planted_change_is_caught(model_class, change):
    build, shown = PLANTED[change]
    model = model_class()
    report = compare(legacy_pipeline(model), build(model), INPUTS)
    assert not report and not report.same
    assert shown in str(report)
    assert len(model.requests) == 2


def test_the_report_points_at_the_first_differing_character():
    model = FakeLLM()
    report = compare(legacy_pipeline(model), rewritten(model, "Draft:\t{topic}\n"), INPUTS)
    assert str(report).splitlines() == [
        "Different on input 1: request 1 differs at prompt",
        '  legacy:    "Draft:·tides"',
        '  candidate: "Draft:\\ttides\\n"',
        "                    ^",
    ]


@settings(max_examples=40)
@given(st.text(max_size=200), st.characters(), st.integers(0, 200))
def test_any_inserted_character_is_caught_and_shown_safely(text, letter, at):
    model = FakeLLM(answer=lambda prompt: "ok")
    changed = by_hand(lambda topic: model.invoke(topic[:at] + letter + topic[at:]))
    report = compare(legacy_step(model), changed, [{"topic": text}])
    _, before, after, _ = str(report).split("\n")
    assert not report and before[13:] != after[13:]
    assert (before + after).isprintable()


def test_an_undeclared_temperature_field_counts():
    class Warm(FakeLLM):
        temperature: float = 0.7

    assert compare(legacy_step(Warm()), legacy_step(Warm()), INPUTS)
    assert not compare(legacy_step(Warm()), legacy_step(Warm(temperature=0)), INPUTS)


async def gathered(stream):
    return "".join([chunk async for chunk in stream])


def in_a_bare_thread(runnable, text):
    with ThreadPoolExecutor() as pool:
        return pool.submit(runnable.invoke, text).result()


WAYS = {
    "invoke": lambda runnable, text: runnable.invoke(text),
    "stream": lambda runnable, text: "".join(runnable.stream(text)),
    "batch": lambda runnable, text: runnable.batch([text])[0],
    "ainvoke": lambda runnable, text: asyncio.run(runnable.ainvoke(text)),
    "astream": lambda runnable, text: asyncio.run(gathered(runnable.astream(text))),
    "thread": in_a_bare_thread,
}


@either_model
@pytest.mark.parametrize("first", WAYS)
def test_the_way_of_calling_does_not_count(model_class, first):
    model = model_class()
    runnable = model | StrOutputParser()
    legacy = by_hand(lambda topic: WAYS[first](runnable, topic))
    for way in WAYS.values():
        report = compare(legacy, by_hand(lambda topic, way=way: way(runnable, topic)), INPUTS[:1])
        assert report and report.requests == 1 and not report.notes
    assert len(model.requests) == len(WAYS)


@either_model
@pytest.mark.parametrize("way", WAYS)
def test_a_change_is_caught_however_the_model_is_called(model_class, way):
    model = model_class()
    candidate = by_hand(lambda topic: WAYS[way](model | StrOutputParser(), topic + " "))
    assert "request 1 differs" in str(compare(legacy_step(model), candidate, INPUTS))
    assert len(model.requests) == 1


def test_a_stream_left_early_cannot_answer_for_the_whole():
    model = FakeLLM()
    first_token = by_hand(lambda topic: next(model.stream(topic)))
    assert compare(first_token, first_token, INPUTS)
    assert "not read to the same point" in str(compare(first_token, legacy_step(model), INPUTS))


def test_a_call_made_while_reading_a_stream_is_replayed_too():
    model = FakeLLM()
    chain = by_hand(lambda topic: [model.invoke(token) for token in model.stream(topic)])
    assert compare(chain, chain, INPUTS[:1]).requests == len(model.requests) > 2


def test_a_failure_of_the_model_is_replayed():
    model = FakeLLM(replies=[TimeoutError("slow")])
    report = compare(legacy_pipeline(model), rewritten(model), INPUTS)
    assert report and "Both failed on 2 inputs" in str(report)
    swallowed = rewritten(model).with_fallbacks([RunnableLambda(lambda _: {})])
    assert "raised TimeoutError: slow" in str(compare(legacy_pipeline(model), swallowed, INPUTS))


def test_another_type_of_exception_is_a_difference():
    model = FakeLLM()
    report = str(compare(legacy_pipeline(model), rewritten(model), [{"other": 1}]))
    assert "raised ValueError" in report and "raised KeyError" in report


class Private:
    def __init__(self, value):
        self._value = value


class Slotted:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value


class Terse(Private):
    def __repr__(self):
        return "<Terse>"

    def __call__(self):
        return self._value


@pytest.mark.parametrize("make", [Private, Slotted, Terse, lambda n: {"a": (n for _ in "ab")}])
def test_what_a_repr_does_not_show_is_compared_too(make):
    one, same, other = (RunnableLambda(lambda _, n=n: make(n)) for n in (1, 1, 2))
    assert compare(one, same, [0]) and not compare(one, other, [0])


@pytest.mark.parametrize(
    "before, after",
    [
        (1, True),
        (1, 1.0),
        (1, "1"),
        ([1], (1,)),
        ([1], [1, 1]),
        ({1: 0}, {"1": 0}),
        ({"a": None}, {}),
        ({"a": "(absent)"}, {}),
        (Document("a"), Document("a", metadata={"page": 1})),
        (Document("a"), {"page_content": "a", "metadata": {}}),
    ],
)
def test_results_that_only_look_alike_differ(before, after):
    old, new = RunnableLambda(lambda _: before), RunnableLambda(lambda _: after)
    assert compare(old, old, [0])
    assert not compare(old, new, [0]) and not compare(new, old, [0])


def test_each_side_gets_its_own_copy_of_the_input():
    inputs = [{"seen": []}]
    greedy = RunnableLambda(lambda values: values["seen"].append(1) or len(values["seen"]))
    assert compare(greedy, greedy, inputs)
    assert inputs == [{"seen": []}]


@either_model
def test_a_cache_hides_nothing(model_class):
    cache = InMemoryCache()
    model = model_class(cache=cache)
    assert compare(legacy_pipeline(model), rewritten(model), INPUTS).requests == 4
    assert compare(legacy_pipeline(model), rewritten(model), INPUTS)
    assert not cache._cache


def test_real_chat_openai_is_called_once(server):
    legacy = legacy_pipeline(server.chat_model(temperature=0, max_tokens=9))
    same = server.chat_model(temperature=0.0, max_tokens=9, streaming=True, timeout=3)
    assert compare(legacy, rewritten(same), INPUTS)
    assert len(server.requests) == 4
    report = compare(legacy, rewritten(server.chat_model(temperature=0)), INPUTS)
    assert "parameters.max_tokens" in str(report)


def test_tool_calls_survive_a_change_to_streaming():
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    call = {"name": "find", "args": {"city": "Oslo"}, "id": "1"}
    model = GenericFakeChatModel(messages=iter([AIMessage("", tool_calls=[call])]))
    streamed = RunnableLambda(lambda text: next(model.stream(text)))
    assert compare(model, streamed, ["Where?"])


def test_models_are_left_unpatched_even_after_an_interrupt():
    model = FakeLLM(replies=[KeyboardInterrupt(), "fine"])
    with pytest.raises(KeyboardInterrupt):
        compare(legacy_step(model), legacy_step(model), INPUTS)
    assert model.invoke("again") == "fine"
    assert not any("__getattribute__" in vars(base) for base in (BaseLLM, BaseChatModel))


def test_a_secret_is_not_shown():
    key = "sk-" + "a1" * 20
    report = compare(RunnableLambda(lambda _: key), RunnableLambda(lambda _: key + "b"), [0])
    assert not report and "a1a1" not in str(report)


@pytest.mark.parametrize(
    "inputs, error", [([], ValueError), ("tides", TypeError), ({"topic": "x"}, TypeError)]
)
def test_inputs_must_be_a_list_with_something_in_it(inputs, error):
    with pytest.raises(error, match="inputs"):
        compare(legacy_step(FakeLLM()), legacy_step(FakeLLM()), inputs)


def test_a_bare_string_differs_from_a_dict_and_the_report_says_how_to_allow_it():
    model = FakeChat()
    legacy, candidate = legacy_step(model), step(model, "{topic}")
    report = compare(legacy, candidate, INPUTS)
    assert not report and "legacy.pick('text')" in str(report)
    assert compare(legacy.pick("text"), candidate, INPUTS)
    assert "pick" not in str(compare(legacy, candidate | str.strip, INPUTS))


def test_a_text_model_asked_through_its_own_call_method_is_paid_once():
    model = FakeLLM()
    direct, usual = by_hand(lambda topic: model._call(topic)), legacy_step(model)
    assert compare(usual, direct, INPUTS) and compare(direct, usual, INPUTS)
    assert len(model.requests) == 4


def test_on_azure_the_deployment_names_the_model(server):
    from langchain_openai import AzureChatOpenAI

    def asking(**fields):
        place = {"azure_endpoint": server.url, "api_key": "local", "api_version": "1"}
        return legacy_step(AzureChatOpenAI(**place, **fields))

    legacy = asking(azure_deployment="a", model="gpt-3.5-turbo")
    assert compare(legacy, asking(azure_deployment="a"), INPUTS)
    assert not compare(legacy, asking(azure_deployment="b", model="gpt-3.5-turbo"), INPUTS)


def test_on_azure_the_deployment_names_the_embeddings_too(server):
    from langchain_openai import AzureOpenAIEmbeddings

    if "check_embedding_ctx_length" not in field_names(AzureOpenAIEmbeddings):
        pytest.skip("this langchain-openai would download a tokenizer")

    def embedder(deployment):
        embeddings = AzureOpenAIEmbeddings(
            azure_endpoint=server.url,
            azure_deployment=deployment,
            api_key="local",
            api_version="1",
            check_embedding_ctx_length=False,
        )
        return RunnableLambda(lambda text: embeddings.embed_query(text))

    assert compare(embedder("small"), embedder("small"), ["tides"])
    assert not compare(embedder("small"), embedder("large"), ["tides"])


def test_a_runnable_with_async_code_only_is_awaited_even_inside_a_running_loop():
    model = FakeLLM()

    def asking(ending):
        async def ask(values):
            return {**values, "text": await model.ainvoke(values["topic"] + ending)}

        return RunnablePassthrough() | RunnableLambda(ask)

    async def notebook_cell():
        return compare(legacy_step(model), asking(""), INPUTS)

    assert asyncio.run(notebook_cell())
    assert "request 1 differs" in str(compare(asking(""), asking("!"), INPUTS))


def test_what_a_model_does_in_a_pool_of_threads_is_part_of_its_request():
    class Pooled(Embeddings):
        def embed_query(self, text):
            return [float(len(text))]

        def embed_documents(self, texts):
            with ThreadPoolExecutor(2) as pool:
                return list(pool.map(lambda text: self.embed_query(text), texts))

    chain = RunnableLambda(lambda texts: Pooled().embed_documents(texts))
    report = compare(chain, chain, [["a", "bb"]])
    assert report and report.requests == 2


def test_a_fakes_count_of_its_calls_is_not_the_parameter_n():
    class Several(FakeLLM):
        n: int = 1

    class Counting(Several):
        def _call(self, prompt, stop=None, run_manager=None, **kwargs):
            self.n += 1
            return "counted"

    chain = legacy_step(Counting())
    assert compare(chain, chain, INPUTS)
    assert not compare(legacy_step(Several()), legacy_step(Several(n=2)), INPUTS)


@pytest.mark.parametrize("fault", [401, DROP])
def test_a_model_that_is_out_of_reach_proves_nothing(server, fault):
    chain = legacy_step(server.chat_model(max_retries=0))
    server.faults += [fault] * (len(INPUTS) + 1)
    with pytest.raises(ValueError, match="nothing was compared"):
        compare(chain, chain, INPUTS)
    assert "Both failed on 1 input" in str(compare(chain, chain, INPUTS))
