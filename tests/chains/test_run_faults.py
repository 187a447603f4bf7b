"""Faults that show when a chain runs: each names its step, and costs no call that it need not."""

import asyncio
import pickle

import pytest
from pydantic import BaseModel, Field

from chainkeep.chains import ContractError, LLMChain, SimpleSequentialChain
from support import stock
from support.models import FakeChat, FakeLLM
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
    [(None, "returned None"), ({"clen": 1}, "did not return 'clean'"), ("a", "returned a str")],
)
def test_a_step_that_omits_its_output(kit, invoke, result, problem):
    chain = sequence(kit.transform(lambda _: result, ["x"], ["clean"]), kit.ask("{clean}"))
    with pytest.raises(ContractError, match=rf"step 1 \(clean\) {problem}"):
        invoke(chain, "hi")
    assert kit.llm.prompts == []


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


@pytest.mark.parametrize("code", [appends, lambda inputs: appends(inputs)], ids=["own", "helper"])
def test_a_step_that_changes_a_value_that_it_does_not_even_declare_as_input(kit, invoke, code):
    with pytest.raises(ContractError, match="changed 'x'"):
        invoke(sequence(kit.transform(code, [], ["y"])), {"x": ["a"]})


def test_a_step_may_drop_a_key_that_nothing_later_reads(kit, invoke):
    step = kit.transform(deletes, ["x"], ["y"])
    assert invoke(step, "hi") == {"y": 1}
    assert invoke(sequence(step, kit.ask("{y}")), "hi")["x"] == "hi"


def test_handing_back_the_same_value_is_fine(kit, invoke):
    step = kit.transform(lambda inputs: {"x": list(inputs["x"]), "y": 1}, ["x"], ["y"])
    assert invoke(sequence(step), {"x": ["a"]}) == {"x": ["a"], "y": 1}


@pytest.mark.parametrize(
    ("result", "problem"), [({}, "did not return"), ({"y": 1, "x": 2}, "changed")]
)
def test_a_users_own_chain_class_is_checked_too(invoke, result, problem):
    class Own(stock.Chain):
        input_keys = property(lambda _: ["x"])
        output_keys = property(lambda _: ["y"])

        def _call(self, inputs, run_manager=None):
            return result

    with pytest.raises(ContractError, match=rf"step 1 \(y\) {problem}"):
        invoke(sequence(Own()), "hi")


def test_undeclared_caller_keys_can_be_forbidden(kit, invoke):
    chain = sequence(kit.ask("{x}"), forbid_extra_inputs=True)
    with pytest.raises(ContractError, match="was given 'y'"):
        invoke(chain, {"x": 1, "y": 2})
    assert "text" in invoke(chain, {"x": 1})


def test_a_step_that_forbids_extra_keys_still_fits_a_pipeline(invoke):
    kit = Kit()
    assert invoke(sequence(kit.ask("{x}", "a"), kit.ask("{a}", forbid_extra_inputs=True)), "hi")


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
