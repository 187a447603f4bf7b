"""A sound program does the same on the wrappers as on stock, however it calls them."""

import asyncio
import copy
import pickle
import warnings
from unittest import mock

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.language_models import FakeListLLM
from langchain_core.load import dumpd
from langchain_core.output_parsers import CommaSeparatedListOutputParser
from langchain_core.prompts import PromptTemplate

from chainkeep.chains import ContractError, LLMChain, SequentialChain
from chainkeep.chains._compat import legacy
from support import stock
from support.lines import LINE
from support.models import FakeChat, FakeLLM, digest
from support.wiring import Kit, ours, route, sequence


def answer(prompt):
    return route("a") if "CANDIDATE" in prompt or "Route" in prompt else digest(prompt)


def upper(inputs):
    return {"loud": inputs["input"].upper()}


def build(name, library, llm):
    kit = Kit(library, llm)
    transform = kit.transform(upper, ["input"], ["loud"])
    routing = PromptTemplate.from_template(
        "Route {input}", output_parser=stock.RouterOutputParser()
    )
    infos = [{"name": "a", "description": "all", "prompt_template": "A {input}"}]
    cls = getattr(library, name)
    return {
        "LLMChain": lambda: cls.from_string(llm, "Say {input}"),
        "TransformChain": lambda: transform,
        "ConversationChain": lambda: cls(llm=llm),
        "SequentialChain": lambda: cls(
            chains=[transform, kit.ask("{loud}")], input_variables=["input"]
        ),
        "SimpleSequentialChain": lambda: cls(
            chains=[kit.ask("{a}"), transform], strip_outputs=True
        ),
        "LLMRouterChain": lambda: cls.from_llm(llm, routing),
        "MultiPromptChain": lambda: cls.from_prompts(llm, infos),
    }[name]()


async def collect(chunks):
    return [chunk async for chunk in chunks]


ONE_AT_A_TIME = {"max_concurrency": 1}
ROW = {"input": "hi", "history": ""}
NAMES = [
    *("LLMChain", "TransformChain", "ConversationChain", "SequentialChain"),
    *("SimpleSequentialChain", "LLMRouterChain", "MultiPromptChain"),
]
CALLS = {
    "run": lambda chain: chain.run("hi"),
    "run by name": lambda chain: chain.run(input="hi"),
    "run with both": lambda chain: chain.run("hi", input="hi"),
    "arun": lambda chain: chain.arun("hi"),
    "call": lambda chain: chain({"input": "hi"}),
    "call for outputs": lambda chain: chain("hi", return_only_outputs=True),
    "call for run info": lambda chain: sorted(chain("hi", include_run_info=True)),
    "acall": lambda chain: chain.acall("hi"),
    "invoke": lambda chain: chain.invoke("hi"),
    "invoke with stop": lambda chain: chain.invoke({"input": "hi", "stop": ["END"]}),
    "invoke without a key": lambda chain: chain.invoke({"other": "hi"}),
    "ainvoke": lambda chain: chain.ainvoke({"input": "hi"}),
    "batch": lambda chain: chain.batch(["a", "b"], ONE_AT_A_TIME),
    "abatch": lambda chain: chain.abatch(["a", "b"], ONE_AT_A_TIME),
    "stream": lambda chain: list(chain.stream("hi")),
    "astream": lambda chain: collect(chain.astream("hi")),
    "pipe": lambda chain: (chain | sorted).invoke({"input": "hi"}),
    "apply": lambda chain: chain.apply([ROW, ROW]),
    "aapply": lambda chain: chain.aapply([ROW, ROW]),
    "predict": lambda chain: chain.predict(input="hi"),
    "apredict": lambda chain: chain.apredict(input="hi"),
    "generate": lambda chain: [each[0].text for each in chain.generate([ROW]).generations],
    "predict_and_parse": lambda chain: chain.predict_and_parse(input="hi"),
    "apredict_and_parse": lambda chain: chain.apredict_and_parse(input="hi"),
    "apply_and_parse": lambda chain: chain.apply_and_parse([ROW]),
    "aapply_and_parse": lambda chain: chain.aapply_and_parse([ROW]),
    "route": lambda chain: tuple(chain.route({"input": "hi"})),
    "aroute": lambda chain: chain.aroute({"input": "hi"}),
    "keys": lambda chain: (chain.input_keys, chain.output_keys),
}


def outcome(chain, call):
    try:
        result = call(chain)
        return asyncio.run(result) if asyncio.iscoroutine(result) else result
    except AttributeError:
        return AttributeError
    except ValueError:
        return ValueError


@pytest.mark.parametrize("model", [FakeLLM, FakeChat])
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("name", NAMES)
def test_every_call_gives_stocks_result_and_requests_and_no_warning(name, call, model):
    theirs, mine = model(answer=answer), model(answer=answer)
    expected = outcome(build(name, stock, theirs), CALLS[call])
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        chain = build(name, ours, mine)
        assert outcome(chain, CALLS[call]) == expected
    assert mine.requests == theirs.requests
    assert isinstance(chain, getattr(stock, name))
    assert [str(w.message) for w in raised if "pydantic" not in str(w.message).lower()] == []


class Events(BaseCallbackHandler):
    def __init__(self):
        self.seen = []

    def on_chain_start(self, serialized, inputs, *, tags, metadata, **kwargs):
        described = (serialized or {}).get("id", [None])[-1]
        self.seen.append(("start", described, kwargs["name"], dict(inputs), tags, metadata))

    def on_chain_end(self, outputs, **kwargs):
        self.seen.append(("end", dict(outputs)))

    def on_llm_start(self, serialized, prompts, *, tags, **kwargs):
        self.seen.append(("llm", prompts, tags))

    def on_text(self, text, **kwargs):
        self.seen += [("text", text)] if text else []


@pytest.mark.parametrize("name", NAMES)
def test_handlers_see_stocks_events(name, invoke):
    theirs, mine = Events(), Events()
    for library, handler in ((stock, theirs), (ours, mine)):
        config = {"callbacks": [handler], "tags": ["t"], "metadata": {"m": 1}}
        invoke(build(name, library, FakeLLM(answer=answer)), "hi", config)
    assert mine.seen == theirs.seen


@pytest.mark.parametrize("name", NAMES)
def test_verbose_prints_what_stock_prints(name, capsys):
    printed = []
    for library in (stock, ours):
        chain = build(name, library, FakeLLM(answer=answer))
        chain.verbose = True
        chain.invoke("hi")
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] != ""


def test_stock_document_chains_accept_a_wrapper():
    step = LLMChain.from_string(FakeLLM(), "Sum up {text}")
    chain = stock.StuffDocumentsChain(llm_chain=step)
    assert chain.run([Document(page_content="a")]) == digest("Sum up a")


def test_a_field_set_later_is_used():
    chain = LLMChain.from_string(FakeLLM(), "{x}")
    chain.output_key, chain.output_parser = "items", CommaSeparatedListOutputParser()
    chain.llm = FakeLLM(replies=["a, b"])
    assert chain.invoke("hi") == {"x": "hi", "items": ["a", "b"]}


class Shouting(LLMChain):
    def create_outputs(self, llm_result):
        return [{"text": each["text"].upper()} for each in super().create_outputs(llm_result)]


class Signed(SequentialChain):
    def _call(self, inputs, run_manager=None):
        return {"text": super()._call(inputs, run_manager)["text"] + " --"}


def test_a_subclass_keeps_its_overrides_and_its_checks(kit, invoke):
    shouting = Shouting.from_string(FakeLLM(replies=["hi"]), "{a}")
    assert invoke(sequence(kit.ask("{x}", "a"), shouting), "x")["text"] == "HI"
    assert shouting.apply([{"a": 1}]) == [{"text": "HI"}]
    assert Signed(chains=[shouting], input_variables=["a"]).run("x") == "HI --"
    with pytest.raises(ContractError):
        invoke(shouting, {"b": 1})


@pytest.mark.parametrize("field", ["kind", "start", "shape", "work"])
def test_a_subclass_may_have_fields_of_its_own(kit, invoke, field):
    namespace = {"__annotations__": {field: str}, field: "mine", "__module__": __name__}
    step = type("Own", (kit.library.LLMChain,), namespace).from_string(kit.llm, "{x}")
    assert invoke(sequence(step), "hi")["text"] == invoke(step, "hi")["text"] == digest("hi")
    assert getattr(step, field) == "mine"


def test_a_subclass_may_add_keys_for_its_prompt_and_its_memory():
    class Dated(LLMChain):
        def prep_prompts(self, input_list, run_manager=None):
            return super().prep_prompts([{"day": 1, **row} for row in input_list], run_manager)

        def prep_outputs(self, inputs, outputs, return_only_outputs=False):
            return super().prep_outputs({**inputs, "said": "it"}, outputs, return_only_outputs)

    memory = stock.ConversationBufferMemory(input_key="said")
    chain = Dated(
        llm=FakeLLM(answer=str), prompt=PromptTemplate.from_template("{day}"), memory=memory
    )
    assert chain.apply([{}]) == [{"text": "1"}] and chain.run(day=2) == "2"
    assert memory.buffer == "Human: it\nAI: 2"


def test_a_combined_memory_keeps_its_summary_up_to_date(invoke):
    requests = []
    for library in (stock, ours):
        kit = Kit(library)
        summary = stock.ConversationSummaryMemory(llm=kit.llm, input_key="x")
        chain = kit.ask("{history}{x}", memory=stock.CombinedMemory(memories=[summary]))
        invoke(chain, "one"), invoke(chain, "two")
        requests.append(kit.llm.requests)
    assert requests[0] == requests[1]


def test_a_memory_may_load_keys_that_it_does_not_list(invoke):
    class Unlisted(stock.SimpleMemory):
        memory_variables = property(lambda _: [])

        def load_memory_variables(self, inputs):
            return {"mood": "calm"}

    chain = Kit().ask("{mood} {x}", memory=Unlisted())
    assert invoke(chain, {"x": "hi"})["text"] == digest("calm hi")
    with pytest.raises(ContractError, match="missing some input keys: 'x'"):
        invoke(chain, {})


def test_apply_reads_its_rows_once():
    rows = iter([{"x": "hi"}])
    assert Kit().ask("{x}").apply(rows) == [{"text": digest("hi")}]


@pytest.mark.skipif(LINE in ("0.1", "0.2"), reason="pydantic 1 lets no method be set on an object")
def test_a_mock_on_the_object_is_called(kit):
    step = kit.ask("{x}")
    step._call = lambda inputs, run_manager=None: {"text": "mocked"}
    assert step.run("hi") == sequence(step).run("hi") == "mocked"


@pytest.mark.parametrize("method", ["_call", "invoke", "__call__"])
def test_a_mock_on_the_class_is_called(kit, method):
    chain = sequence(kit.ask("{x}"))
    with mock.patch.object(kit.library.LLMChain, method, return_value={"text": "mocked"}):
        assert chain.run("hi") == "mocked"
    assert chain.run("hi") == digest("hi")


@pytest.mark.parametrize("method", ["run", "__call__", "invoke", "_call"])
def test_a_mock_on_the_stock_class_reaches_the_wrapper(method):
    kit = Kit()
    step, answer = kit.ask("{x}"), "mocked" if method == "run" else {"text": "mocked"}
    with mock.patch.object(stock.LLMChain, method, return_value=answer):
        assert step.run("hi") == ours.SimpleSequentialChain(chains=[step]).run("hi") == "mocked"
    assert kit.llm.prompts == []


@pytest.mark.skipif(LINE in ("0.1", "0.2"), reason="pydantic 1 copies a mock into another")
def test_a_mock_as_a_step(kit):
    step = mock.MagicMock(kit.library.LLMChain, input_keys=["x"], output_keys=["y"], memory=None)
    step.return_value = {"y": 1}
    assert sequence(step).run("hi") == 1


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda chain: pickle.loads(pickle.dumps(chain))])
def test_a_wrapper_can_be_copied_and_pickled(clone):
    chain = sequence(LLMChain.from_string(FakeListLLM(responses=["ok"]), "{x}"))
    assert clone(chain).run("hi") == "ok"


@pytest.mark.skipif(LINE == "0.3", reason="stock cannot save a chain on this line")
def test_a_saved_wrapper_is_a_saved_stock_chain(tmp_path):
    for library in (stock, ours):
        chain = library.LLMChain.from_string(FakeListLLM(responses=["ok"]), "{x}")
        chain.save(tmp_path / f"{library is ours}.json")
    assert (tmp_path / "True.json").read_text() == (tmp_path / "False.json").read_text()
    assert dumpd(chain)["id"] == stock.LLMChain.lc_id()


def test_an_agent_accepts_a_wrapper():
    step = LLMChain.from_string(FakeLLM(replies=["Final Answer: 4"]), "{input}{agent_scratchpad}")
    agent = legacy("agents.ZeroShotAgent")(llm_chain=step)
    assert legacy("agents.AgentExecutor")(agent=agent, tools=[]).run("2+2") == "4"
