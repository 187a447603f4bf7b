"""Wirings that are refused when the chain is built, with our children and with stock's."""

from datetime import date

import pytest
from langchain_core.prompts import ChatPromptTemplate, FewShotPromptTemplate, PromptTemplate

from chainkeep.chains import (
    ContractError,
    ConversationChain,
    LLMChain,
    SimpleSequentialChain,
    as_chain,
)
from chainkeep.routers import MultiPromptChain
from support import stock
from support.models import FakeLLM
from support.wiring import ours, route, sequence


def refused(build):
    with pytest.raises(ContractError) as caught:
        build()
    return str(caught.value)


def test_a_misspelt_key_is_named_with_the_step_and_the_near_name(kit):
    steps = [
        kit.ask("{contract}", "clauses"),
        kit.ask("{clauses}", "risk_assessment", name="assess_risk"),
        kit.ask("{risk_asessment}", "report", name="write_report"),
    ]
    assert refused(lambda: sequence(*steps, inputs=["contract"])) == (
        "step 3 (write_report) reads 'risk_asessment', which no earlier step gives.\n"
        "  Available here: contract, clauses, risk_assessment\n"
        "  Did you mean 'risk_assessment', from step 2 (assess_risk)?"
    )


def test_a_key_from_a_later_step_says_so(kit):
    message = refused(lambda: sequence(kit.ask("{b}", "c"), kit.ask("{x}", "b")))
    assert "A later step gives it, step 2 (b)" in message


@pytest.mark.parametrize(
    ("key", "source"), [("a", "step 1 (a)"), ("x", "pipeline's input"), ("k", "pipeline's memory")]
)
def test_a_key_is_written_once(kit, key, source):
    memory = stock.SimpleMemory(memories={"k": 1})
    message = refused(lambda: sequence(kit.ask("{x}", "a"), kit.ask("{x}", key), memory=memory))
    assert f"step 2 ({key}) writes {key!r}" in message and source in message


def test_unknown_output_variables(kit):
    message = refused(lambda: sequence(kit.ask("{x}", "reply"), output_variables=["repy"]))
    assert "'repy'" in message and "Did you mean 'reply'" in message


def test_no_steps():
    assert "has no steps" in refused(sequence)
    assert "has no steps" in refused(lambda: SimpleSequentialChain(chains=[]))


def test_a_two_input_step_in_a_simple_sequence(kit):
    message = refused(lambda: SimpleSequentialChain(chains=[kit.ask("{x}"), kit.ask("{a} {b}")]))
    assert "step 2 (text) reads 'a', 'b'" in message


@pytest.mark.parametrize(
    "text",
    [
        *('{"name": "Ada"}', "{name: 'Ada'}", "{'a': 1}", "{\n  a: 1}", "{age: <number>}"),
        *("{“姓名”：“张三”}", "{姓名: 张三}", "f() { return 1; }", r"\d{2,3}"),
    ],
)
def test_literal_json_in_a_template(kit, text):
    assert "Double the braces" in refused(lambda: sequence(kit.ask("{x} as " + text)))


def test_empty_braces_in_a_template():
    prompt = PromptTemplate.construct(template="{x} {}", input_variables=["", "x"])
    assert "Double the braces" in refused(lambda: LLMChain(llm=FakeLLM(), prompt=prompt))


@pytest.mark.parametrize("answer", ['{"a": 1}', "}"])
def test_literal_braces_in_a_few_shot_example(answer):
    def build(library, text):
        form = PromptTemplate.from_template("{a}")
        prompt = FewShotPromptTemplate(
            examples=[{"a": text}], example_prompt=form, suffix="{x}", input_variables=["x"]
        )
        return library.LLMChain(llm=FakeLLM(answer=str), prompt=prompt)

    with pytest.raises((KeyError, ValueError)):
        build(stock, answer).run("hi")
    assert "Double the braces" in refused(lambda: build(ours, answer))
    assert build(ours, answer.replace("{", "{{").replace("}", "}}")).run("hi") == f"{answer}\n\nhi"


@pytest.mark.parametrize(
    ("spec", "value"), [(" .1f", 1), (" >5", "a"), ('"^5', "a"), (" %d, %Y", date(2024, 1, 2))]
)
def test_a_format_is_not_taken_for_json(kit, spec, value):
    sequence(kit.ask("{x:" + spec + "}")).run(x=value)
    assert kit.llm.prompts == [format(value, spec)]


def test_literal_json_in_a_chat_template():
    prompt = ChatPromptTemplate.from_messages([("system", 'Reply {"a": 1}'), ("human", "{x}")])
    assert "Double the braces" in refused(lambda: LLMChain(llm=FakeLLM(), prompt=prompt))


@pytest.mark.parametrize("name", ["user name", "用户", "a-b"])
def test_unusual_names_are_variables(kit, invoke, name):
    invoke(sequence(kit.ask("{" + name + "} {{}} {n:>3}"), inputs=[name, "n"]), {name: "v", "n": 1})
    assert kit.llm.prompts == ["v {}   1"]


def test_memory_that_cannot_tell_which_input(kit):
    def build():
        memory = stock.ConversationBufferMemory()
        return sequence(kit.ask("{history} {x} {y}", memory=memory), inputs="xy")

    assert "cannot tell which input to record: 'x', 'y'" in refused(build)


def test_a_prompt_with_another_name_for_the_history(kit):
    memory = stock.ConversationBufferMemory()
    message = refused(lambda: sequence(kit.ask("{chat} {x}", memory=memory), inputs=["x", "chat"]))
    assert "make it the memory_key, which is now 'history'" in message


def test_memory_on_a_document_chain_with_another_chains_output_key():
    memory = stock.ConversationBufferMemory(input_key="question", output_key="answer")
    step = stock.load_qa_chain(FakeLLM(), memory=memory)
    assert "Its outputs: output_text" in refused(lambda: sequence(step, inputs=step.input_keys))


def test_a_key_that_an_inner_pipeline_keeps_to_itself(kit):
    inner = sequence(kit.ask("{x}", "a"), kit.ask("{a}", "b"))
    assert "written inside step 1 (b)" in refused(lambda: sequence(inner, kit.ask("{a}")))


def test_a_function_as_a_step():
    assert "step 1 is a function" in refused(lambda: sequence(lambda inputs: inputs))


def test_as_chain_without_a_key_that_its_prompt_reads():
    runnable = PromptTemplate.from_template("{x} {y}") | FakeLLM()
    assert "reads 'y'" in refused(lambda: as_chain(runnable, input_keys=["x"]))


def test_a_runnables_answer_named_stop(kit):
    step = as_chain(PromptTemplate.from_template("{x}") | FakeLLM(), output_keys=["stop"])
    assert "stop sequence" in refused(lambda: sequence(step, kit.ask("{x}")))


@pytest.mark.parametrize("option", ["input_model", "output_model"])
def test_a_model_that_is_no_pydantic_class(kit, option):
    with pytest.raises(TypeError, match=f"{option} of .* must be a pydantic model"):
        sequence(kit.ask("{x}"), **{option: dict})


def test_memory_that_cannot_tell_which_output(kit):
    steps = [kit.ask("{x}", "a"), kit.ask("{a}", "b")]
    memory = stock.ConversationBufferMemory()
    message = refused(lambda: sequence(*steps, output_variables=["a", "b"], memory=memory))
    assert "cannot tell which output to record: 'a', 'b'" in message


def test_memory_with_a_misspelt_output_key(kit):
    memory = stock.ConversationBufferMemory(output_key="anwser")
    message = refused(lambda: sequence(kit.ask("{history} {x}", "answer", memory=memory)))
    assert "Did you mean 'answer'" in message


def test_a_memory_key_that_hides_an_earlier_output(kit):
    later = kit.ask("{history} {x}", memory=stock.ConversationBufferMemory())
    assert "hides what step 1" in refused(lambda: sequence(kit.ask("{x}", "history"), later))


def test_a_model_output_named_stop(kit):
    message = refused(lambda: sequence(kit.ask("{x}", "stop"), kit.ask("{x}")))
    assert "stop sequence" in message


def test_a_transform_may_set_the_stop_sequence(kit):
    stopper = kit.transform(lambda _: {"stop": ["END"]}, ["x"], ["stop"])
    sequence(stopper, kit.ask("{x}")).run("hi")
    assert kit.llm.requests[0]["stop"] == ["END"]


def test_two_routes_with_one_name():
    info = {"name": "a", "description": "", "prompt_template": "{input}"}
    message = refused(lambda: MultiPromptChain.from_prompts(FakeLLM(), [info, info]))
    assert "2 routes named 'a'" in message


@pytest.mark.parametrize("name", ["default", "DEFAULT", " Default"])
def test_a_route_that_can_never_be_reached(kit, name):
    router = kit.router(route("a"))
    assert "means default_chain" in refused(
        lambda: kit.switch(router, routes={name: kit.ask("{input}")})
    )


def test_a_router_prompt_with_no_variable(kit):
    message = refused(lambda: kit.switch(kit.router(template="Route this: input")))
    assert "never sees the request" in message


def test_a_conversation_whose_prompt_does_not_match_its_memory():
    prompt = PromptTemplate.from_template("{chat_history} {input}")
    message = refused(lambda: ConversationChain(llm=FakeLLM(), prompt=prompt))
    assert "'chat_history', 'history'" in message


def test_a_conversation_is_checked_where_stock_accepts_it():
    memory = stock.ConversationBufferMemory(output_key="respnse")
    assert "'response'" in refused(lambda: ConversationChain(llm=FakeLLM(), memory=memory))


def test_a_fault_deep_inside_stock_containers_is_found(kit):
    with pytest.raises(ContractError, match=r"step 1 \(out\) > step 1 \(stop\) writes 'stop'"):
        inner = stock.SequentialChain(
            chains=[kit.ask("{x}", "stop"), kit.ask("{x}", "out")], input_variables=["x"]
        )
        sequence(inner)


def test_a_refusal_does_not_print_the_model_key(server):
    llm = server.chat_model(api_key="sk-planted1234567890abcdefgh")
    with pytest.raises(ContractError) as caught:
        SimpleSequentialChain(chains=[LLMChain.from_string(llm, "{a} {b}")])
    assert "planted" not in str(caught.value) and caught.value.__suppress_context__


def test_a_wrong_argument_keeps_stocks_error(kit):
    with pytest.raises(ValueError, match="output_kye") as caught:
        LLMChain(llm=kit.llm, prompt=PromptTemplate.from_template("{x}"), output_kye="y")
    assert not isinstance(caught.value, ContractError)
