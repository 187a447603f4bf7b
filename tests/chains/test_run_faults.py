"""Faults that show when a chain runs: each names its step, and costs no call that it need not."""

import asyncio
import pickle
from collections import defaultdict
from types import SimpleNamespace

import pytest
from pydantic import BaseModel, Field, Json

from chainkeep import chains
from chainkeep.chains import ContractError, LLMChain, SimpleSequentialChain
from support import stock
from support.models import FakeChat, FakeLLM, digest
from support.wiring import Kit, route, sequence


class Order(BaseModel):
    x: int = Field(ge=1)


class Score(BaseModel):
    score: int = Field(ge=0, le=10)


def test_a_missing_key_names_the_step_that_reads_it(kit, invoke):
    chain = sequence(kit.ask("{x}", "a"), kit.ask("{a} {tone}"), inputs=["x", "tone"])
    with pytest.raises(ContractError, match=r"'tone', which step 2 \(text\) reads") as caught:
        invoke(chain, {"x": 1, "tones": 2})
    assert "by 'tones'" in str(caught.value) and caught.value.keys == ["tone"]
    assert kit.llm.prompts == []


def test_a_key_that_only_one_destination_needs(kit, invoke):
    routes = {"a": kit.ask("{input}"), "b": kit.ask("{input} {plan}")}
    with pytest.raises(ContractError, match=r"'plan', which route 'b'"):
        invoke(kit.switch(kit.router(route("a")), routes=routes), "hi")
    assert kit.router_llm.prompts == []


def test_a_memory_input_key_that_is_not_given(kit, invoke):
    later = kit.ask("{history} {a}", memory=stock.ConversationBufferMemory(input_key="question"))
    with pytest.raises(ContractError, match=r"step 2 \(text\).*input_key 'question'"):
        invoke(sequence(kit.ask("{x}", "a"), later), "hi")
    assert kit.llm.prompts == []


def test_an_input_model_is_checked_before_any_call(kit, invoke):
    chain = sequence(kit.ask("{x}", "a"), Kit(llm=kit.llm).ask("{x}", input_model=Order))
    with pytest.raises(ContractError, match=r"step 2 \(text\) was given 'x', which Order"):
        invoke(chain, {"x": 0})
    assert kit.llm.prompts == []


def test_an_input_model_converts_and_leaves_the_callers_dict(invoke):
    given = {"x": "3"}
    assert invoke(Kit().ask("{x}", input_model=Order), given)["x"] == 3
    assert given == {"x": "3"}


@pytest.mark.parametrize(
    ("result", "problem"),
    [(None, "returned None"), ({"clen": 1}, "did not return 'clean'"), ("a", "returned .* str")],
)
def test_a_step_that_omits_its_output(kit, invoke, result, problem):
    chain = sequence(kit.transform(lambda _: result, ["x"], ["clean"]), kit.ask("{clean}"))
    with pytest.raises(ContractError, match=rf"step 1 \(clean\) {problem}"):
        invoke(chain, "hi")
    assert kit.llm.prompts == []


def returning(result):
    class Own(stock.Chain):
        input_keys = property(lambda _: ["x"])
        output_keys = property(lambda _: ["y"])

        def _call(self, inputs, run_manager=None):
            return result

    return Own()


def assigns(inputs):
    inputs["x"] = ["changed"]
    return {"y": 1}


def appends(inputs):
    inputs["x"].append("more")
    return {"y": 1}


def deletes(inputs):
    del inputs["x"]
    return {"y": 1}


@pytest.mark.parametrize("code", [assigns, appends, deletes, lambda _: {"y": 1, "x": "new"}])
def test_a_step_that_changes_an_undeclared_key(kit, invoke, code):
    with pytest.raises(ContractError, match=r"step 1 \(y\) changed 'x'"):
        invoke(sequence(kit.transform(code, ["x"], ["y"]), kit.ask("{x}")), {"x": ["a"]})
    assert kit.llm.prompts == []


@pytest.mark.parametrize(
    "code",
    [appends, lambda inputs: appends(inputs), lambda inputs: inputs.get("z") or appends(inputs)],
    ids=["own", "helper", "both"],
)
def test_a_step_that_changes_a_value_that_it_does_not_even_declare_as_input(kit, invoke, code):
    with pytest.raises(ContractError, match="changed 'x'"):
        invoke(sequence(kit.transform(code, [], ["y"])), {"x": ["a"]})


@pytest.mark.parametrize("library", [stock, chains], ids=["stock", "ours"])
def test_a_step_that_is_passed_one_value_may_reuse_its_key(invoke, library):
    step = Kit().transform(assigns, ["x"], ["y"])
    assert invoke(library.SimpleSequentialChain(chains=[step]), "a") == {"input": "a", "output": 1}


def test_a_step_may_drop_a_key_that_nothing_later_reads(kit, invoke):
    step = kit.transform(deletes, ["x"], ["y"])
    assert invoke(step, "hi") == {"y": 1}
    assert invoke(sequence(step, kit.ask("{y}")), "hi")["x"] == "hi"


def test_handing_back_the_same_value_is_fine(kit, invoke):
    step = kit.transform(lambda inputs: {"x": list(inputs["x"]), "y": 1}, ["x"], ["y"])
    assert invoke(sequence(step), {"x": ["a"]}) == {"x": ["a"], "y": 1}


@pytest.mark.parametrize(
    ("result", "problem"),
    [({}, "did not return"), (None, "returned None"), ({"y": 1, "x": 2}, "changed")],
)
def test_a_users_own_chain_class_is_checked_too(invoke, result, problem):
    with pytest.raises(ContractError, match=rf"step 1 \(y\) {problem}"):
        invoke(sequence(returning(result)), "hi")


def test_a_users_own_chain_class_is_checked_in_a_simple_sequence(invoke):
    with pytest.raises(ContractError, match=r"(?s)step 1 \(y\) did not return 'y'.*by 'Y'"):
        invoke(SimpleSequentialChain(chains=[returning({"Y": 1})]), "hi")


def test_steps_may_overwrite_a_key_that_none_declares(kit, invoke):
    first = kit.transform(lambda _: {"a": 1, "debug": 1}, ["x"], ["a"])
    second = kit.transform(lambda _: {"b": 1, "debug": 2}, ["a"], ["b"])
    assert invoke(sequence(first, second), "hi") == {"x": "hi", "b": 1}


def test_a_nested_step_may_not_change_an_outer_pipelines_value(kit, invoke):
    inner = sequence(kit.transform(appends, [], ["y"]), inputs=[])
    with pytest.raises(ContractError, match="changed 'x'"):
        invoke(sequence(inner), {"x": ["a"]})


def test_reading_a_defaultdict_is_no_change(kit, invoke):
    step = kit.transform(lambda inputs: {"y": inputs["x"]["new"]}, ["x"], ["y"])
    assert invoke(sequence(step), {"x": defaultdict(int)})["y"] == 0


def test_a_step_may_add_to_the_pipelines_memory(kit, invoke):
    memory = stock.ConversationBufferMemory(return_messages=True)

    def note(inputs):
        memory.chat_memory.add_ai_message("noted")
        return {"y": "done"}

    invoke(sequence(kit.transform(note, ["history"], ["y"]), memory=memory), "hi")
    assert memory.buffer_as_str == "AI: noted\nHuman: hi\nAI: done"


def test_memory_on_a_later_step_that_has_no_input_of_its_own(kit, invoke):
    later = kit.ask("{history}", memory=stock.ConversationBufferMemory())
    with pytest.raises(ContractError, match=r"step 2 \(text\).*cannot tell which input"):
        invoke(sequence(kit.ask("{x}", "a"), later), "hi")
    assert kit.llm.prompts == []


def test_a_memory_output_key_that_a_transform_does_not_return(kit, invoke):
    memory = stock.ConversationBufferMemory(output_key="answer")
    with pytest.raises(ContractError, match=r"step 1 \(y\).*output_key 'answer'"):
        invoke(sequence(kit.transform(lambda _: {"y": "1"}, ["x"], ["y"], memory=memory)), "hi")


class Tags(BaseModel):
    x: Json[list[str]]


class Overriding(LLMChain):
    def create_outputs(self, llm_result):
        return super().create_outputs(llm_result)


@pytest.mark.parametrize("cls", [LLMChain, Overriding])
def test_an_input_model_never_sees_a_value_that_it_has_converted(invoke, cls):
    chain = Kit(SimpleNamespace(LLMChain=cls)).ask("{x}", input_model=Tags)
    invoke(chain, '["a"]')
    invoke(sequence(Kit(llm=chain.llm).ask("{x}"), input_model=Tags), '["a"]')
    chain.apply([{"x": '["a"]'}])
    assert chain.llm.prompts == ["['a']"] * 3


@pytest.mark.parametrize("cls", [LLMChain, Overriding])
def test_forbidding_extra_keys_spares_those_of_memory_and_of_a_pipeline(invoke, cls):
    kit = Kit(SimpleNamespace(LLMChain=cls))
    step = kit.ask(
        "{history}{a}", forbid_extra_inputs=True, memory=stock.ConversationBufferMemory()
    )
    assert invoke(sequence(kit.ask("{x}", "a"), step), "hi")["text"] == digest(digest("hi"))
    with pytest.raises(ContractError, match="was given 'b'"):
        invoke(step, {"a": "hi", "b": 1})


def test_undeclared_caller_keys_can_be_forbidden(kit, invoke):
    chain = sequence(kit.ask("{x}"), forbid_extra_inputs=True)
    with pytest.raises(ContractError, match="was given 'y'"):
        invoke(chain, {"x": 1, "y": 2})
    assert "text" in invoke(chain, {"x": 1})


@pytest.mark.parametrize("model", [FakeLLM, FakeChat])
def test_a_failing_output_is_asked_for_again_with_the_reason(invoke, model):
    kit = Kit(llm=model(replies=["11", "7"]))
    assert invoke(kit.ask("{x}", "score", output_model=Score), "hi")["score"] == 7
    assert "less than or equal to 10" in kit.llm.prompts[1]


def test_it_is_asked_for_again_only_once(invoke):
    kit = Kit(llm=FakeLLM(replies=["11"]))
    with pytest.raises(ContractError, match="wrote 'score', which Score refuses"):
        invoke(kit.ask("{x}", "score", output_model=Score), "hi")
    assert len(kit.llm.prompts) == 2


def test_a_pipelines_output_model_asks_only_the_step_that_wrote_it(kit, invoke):
    kit.llm.script.replies = ["notes", "many", "4"]
    chain = sequence(kit.ask("{x}", "a"), kit.ask("{a}", "score"), output_model=Score)
    assert invoke(chain, "hi") == {"x": "hi", "score": 4}
    assert len(kit.llm.prompts) == 3


def test_an_output_model_can_describe_one_json_reply(invoke):
    kit = Kit(llm=FakeLLM(replies=['```json\n{"score": 3}\n```']))
    assert invoke(kit.ask("{x}", output_model=Score), "hi")["text"] == Score(score=3)


def test_memory_records_only_the_accepted_answer(invoke):
    memory = stock.ConversationBufferMemory()
    kit = Kit(llm=FakeLLM(replies=["bad", '{"score": 3}']))

    class Short(BaseModel):
        text: str = Field(min_length=5)

    invoke(kit.ask("{history}{x}", output_model=Short, memory=memory), "hi")
    assert memory.buffer == 'Human: hi\nAI: {"score": 3}'


def test_apply_and_generate_check_every_item_before_any_call():
    chain = LLMChain.from_string(FakeLLM(), "{x}")
    rows = [{"x": 1}, {"y": 2}]
    for method in ("apply", "generate"):
        with pytest.raises(ContractError, match="'x'"):
            getattr(chain, method)(rows)
        with pytest.raises(ContractError, match="'x'"):
            asyncio.run(getattr(chain, f"a{method}")(rows))
    assert chain.llm.prompts == []


def test_a_failed_step_keeps_its_type_and_what_was_paid_for(kit, invoke):
    kit.llm.script.replies = ["1", "2", "3", TimeoutError("slow")]
    steps = [kit.ask("{x}", f"k{number}") for number in range(1, 7)]
    with pytest.raises(TimeoutError) as caught:
        invoke(sequence(*steps), "hi")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (str(error), error.failed_step) == ("slow", "step 4 (k4)")
    assert error.completed_outputs == {"k1": "1", "k2": "2", "k3": "3"}


def test_a_nested_failure_gives_the_whole_path(kit, invoke):
    kit.llm.script.replies = ["1", "2", KeyError("k")]
    inner = SimpleSequentialChain(chains=[kit.ask("{a}"), kit.ask("{b}")], input_key="a")
    with pytest.raises(KeyError) as caught:
        invoke(sequence(kit.ask("{x}", "a"), inner), "hi")
    assert caught.value.failed_step == "step 2 (output) > step 2 (text)"
    assert caught.value.completed_outputs == {"a": "1", "step 1": "2"}


def test_an_error_holds_no_value(kit):
    with pytest.raises(ContractError) as caught:
        sequence(kit.ask("{x}"), input_model=Order).invoke({"x": "secret " * 10_000})
    assert "secret" not in str(caught.value) and caught.value.__context__ is None
