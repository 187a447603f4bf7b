"""Wirings that crash or corrupt stock, and that simply work here."""

import pytest
from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda

from chainkeep.chains import ContractError, LLMChain, SimpleSequentialChain, as_chain
from chainkeep.routers import MultiPromptChain
from support import stock
from support.models import FakeChat, FakeLLM, digest
from support.wiring import route, sequence


def test_memory_on_a_later_step_records_its_own_input(kit, invoke):
    memory = stock.ConversationBufferMemory()
    kit.llm.script.replies = ["first", "second"]
    invoke(sequence(kit.ask("{x}", "a"), kit.ask("{history}{a}", memory=memory)), "hi")
    assert memory.buffer == "Human: first\nAI: second"


def test_a_stray_key_beside_memory(invoke):
    memory = stock.ConversationBufferMemory()
    prompt = PromptTemplate.from_template("{history}{x}")
    chain = LLMChain(llm=FakeLLM(replies=["ok"]), prompt=prompt, memory=memory)
    assert invoke(chain, {"x": "hi", "user": 7})["user"] == 7
    assert memory.buffer == "Human: hi\nAI: ok"


def test_message_list_memory_in_a_text_prompt_is_dialogue(kit, invoke):
    kit.llm.script.replies = ["ok"]
    memory = stock.ConversationBufferMemory(return_messages=True, ai_prefix="Bot")
    chain = sequence(kit.ask("{history}|{x}", memory=memory))
    invoke(chain, "one"), invoke(chain, "two")
    assert kit.llm.prompts == ["|one", "Human: one\nBot: ok|two"]


def test_a_subclass_too_gets_dialogue(invoke):
    class Overriding(LLMChain):
        def create_outputs(self, llm_result):
            return super().create_outputs(llm_result)

    memory = stock.ConversationBufferMemory(return_messages=True)
    prompt = PromptTemplate.from_template("{history}|{x}")
    chain = Overriding(llm=FakeLLM(replies=["ok"]), prompt=prompt, memory=memory)
    invoke(chain, "one"), invoke(chain, "two")
    assert chain.llm.prompts == ["|one", "Human: one\nAI: ok|two"]


def test_message_list_memory_in_a_placeholder_stays_messages(invoke):
    prompt = ChatPromptTemplate.from_messages([MessagesPlaceholder("history"), ("human", "{x}")])
    memory = stock.ConversationBufferMemory(return_messages=True)
    chain = LLMChain(llm=FakeChat(replies=["ok"]), prompt=prompt, memory=memory)
    invoke(chain, "one"), invoke(chain, "two")
    assert chain.llm.prompts[1] == "Human: one\nAI: ok\nHuman: two"


def test_a_destination_whose_input_has_another_name(kit, invoke):
    invoke(kit.switch(kit.router(route("a")), routes={"a": kit.ask("A {query}")}), "hi")
    assert kit.llm.prompts == ["A rewritten"]


@pytest.mark.parametrize("name", ["input", "query"])
def test_a_destination_gets_further_keys_from_the_caller(kit, invoke, name):
    chain = kit.switch(kit.router(route("a")), routes={"a": kit.ask("{" + name + "} {plan}")})
    invoke(chain, {"input": "hi", "plan": "gold"})
    assert kit.llm.prompts == ["rewritten gold"]


@pytest.mark.parametrize(("other", "shared"), [("reply", "reply"), ("note", "text")])
def test_destinations_whose_output_is_not_text(kit, invoke, other, shared):
    routes = {"a": kit.ask("{input}", "reply")}
    chain = kit.switch(kit.router(route("a")), kit.ask("{input}", other), routes=routes)
    assert chain.output_keys == [shared]
    assert invoke(chain, "hi")[shared] == chain.run("hi") == digest("rewritten")


@pytest.mark.parametrize("label", ["硬件", "软件", "账单"])
def test_a_plain_chain_that_answers_one_word_routes(kit, invoke, label):
    router = kit.library.LLMChain.from_string(
        FakeLLM(replies=[f" {label}\n"]), "分类：{user_query}"
    )
    routes = {
        name: kit.ask(name + "：{user_query}", "reply_draft") for name in ("硬件", "软件", "账单")
    }
    chain = MultiPromptChain(
        router_chain=router, destination_chains=routes, default_chain=routes["软件"]
    )
    result = invoke(chain, {"user_query": "坏了"})
    assert result == {"user_query": "坏了", "reply_draft": digest(f"{label}：坏了")}


@pytest.mark.parametrize("shell", ["OutputFixingParser", "RetryOutputParser"])
def test_a_retrying_parser_around_the_route_parser(kit, invoke, shell):
    parser = getattr(stock, shell).from_llm(llm=FakeLLM(), parser=stock.RouterOutputParser())
    invoke(kit.switch(kit.router("no idea", route("b"), parser=parser)), "hi")
    assert kit.llm.prompts == ["b: rewritten"]


def test_memory_on_a_router_records_the_callers_input_and_the_answer(kit, invoke):
    kit.llm.script.replies = ["ok"]
    memory = stock.ConversationBufferMemory()
    invoke(kit.switch(kit.router(route("a")), memory=memory), "hi")
    assert memory.buffer == "Human: hi\nAI: ok"


def test_steps_after_a_router_see_the_original_input(kit, invoke):
    switch = kit.library.MultiPromptChain(
        router_chain=kit.router(route("a")),
        destination_chains={"a": kit.ask("{input}")},
        default_chain=kit.ask("{input}"),
    )
    result = invoke(sequence(switch, kit.ask("then {input}", "last"), inputs=["input"]), "hi")
    assert kit.llm.prompts == ["rewritten", "then hi"] and result["input"] == "hi"


def test_a_stock_pipeline_too_sees_the_original_input(kit, invoke):
    steps = [kit.switch(kit.router(route("a"))), kit.ask("then {input}", "last")]
    invoke(stock.SequentialChain(chains=steps, input_variables=["input"]), "hi")
    assert kit.llm.prompts[-1] == "then hi"


def test_the_default_route_has_stocks_prompt_and_no_history(invoke):
    def answer(prompt):
        return route("DEFAULT", "question") if "CANDIDATE" in prompt else "ok"

    infos = [{"name": "a", "description": "d", "prompt_template": "{input}"}]
    ours, theirs = FakeLLM(answer=answer), FakeLLM(answer=answer)
    chain = MultiPromptChain.from_prompts(ours, infos)
    invoke(chain, "hi"), invoke(chain, "hi")
    invoke(stock.MultiPromptChain.from_prompts(theirs, infos), "hi")
    assert ours.prompts == theirs.prompts * 2


def test_braces_in_a_description_stay_text(invoke):
    llm = FakeLLM(replies=[route("a")])
    infos = [{"name": "a", "description": 'for {json} and {"a": {}}', "prompt_template": "{input}"}]
    invoke(MultiPromptChain.from_prompts(llm, infos), "hi")
    assert 'a: for {json} and {"a": {}}' in llm.prompts[0]


def lcel(template, llm):
    return PromptTemplate.from_template(template) | llm | StrOutputParser()


def test_a_runnable_as_a_step(kit, invoke):
    result = invoke(sequence(lcel("1 {x}", kit.llm), kit.ask("{text}", "b")), "hi")
    assert result == {"x": "hi", "b": digest(digest("1 hi"))}


def test_a_runnable_as_a_destination(kit, invoke):
    routes = {"a": PromptTemplate.from_template("{query}") | FakeChat(replies=["ok"])}
    assert invoke(kit.switch(kit.router(route("a")), routes=routes), "hi")["text"] == "ok"


def test_runnables_in_a_simple_sequence(kit, invoke):
    chain = SimpleSequentialChain(chains=[RunnableLambda(str.upper), lcel("{q}!", kit.llm)])
    assert invoke(chain, "hi")["output"] == digest("HI!")


def test_a_runnable_with_unclear_keys_points_to_as_chain():
    with pytest.raises(ContractError, match=r"(?s)step 1 .*as_chain"):
        sequence(RunnableLambda(lambda inputs: inputs))


@pytest.mark.parametrize("code", [lambda d: d["x"] * 2, lambda d: {"y": d["x"] * 2, "z": 0}])
def test_as_chain_fits_a_stock_container(invoke, code):
    step = as_chain(RunnableLambda(code), input_keys=["x"], output_keys=["y"])
    chain = stock.SequentialChain(chains=[step], input_variables=["x"])
    assert invoke(chain, "a") == {"x": "a", "y": "aa"}


def test_as_chain_gives_a_retriever_or_a_model_the_bare_value(invoke):
    class Echo(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document(page_content=query)]

    chain = sequence(as_chain(FakeChat(), ["x"], ["query"]), as_chain(Echo(), ["query"], ["docs"]))
    assert invoke(chain, "hi")["docs"][0].page_content == digest("Human: hi")


def test_as_chain_checks_what_the_runnable_returns(invoke):
    step = as_chain(RunnableLambda(lambda _: {"a": 1}), input_keys=["x"], output_keys=["a", "b"])
    with pytest.raises(ContractError, match="did not return 'b'"):
        invoke(step, "hi")
