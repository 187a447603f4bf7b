"""The wrappers on the real OpenAI client, against a server on loopback."""

import openai
import pytest

from chainkeep.chains import LLMChain
from chainkeep.routers import MultiPromptChain
from support import stock
from support.server import DROP
from support.wiring import Kit, route, sequence

INFOS = [{"name": "a", "description": "all", "prompt_template": "A {input}"}]
FAULTS = {
    429: openai.RateLimitError,
    500: openai.InternalServerError,
    DROP: openai.APIConnectionError,
}


def test_the_request_is_stocks(server, invoke):
    for cls in (stock.LLMChain, LLMChain):
        invoke(cls.from_string(server.chat_model(), "Say {x}"), {"x": "你好", "stop": ["END"]})
    assert server.requests[0] == server.requests[1]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_client_retries_a_transport_fault(server, invoke, fault):
    server.faults, server.answer = [fault], lambda _: "ok"
    assert invoke(LLMChain.from_string(server.chat_model(), "{x}"), "hi")["text"] == "ok"
    assert len(server.requests) == 2


@pytest.mark.parametrize("fault", FAULTS)
def test_a_transport_error_keeps_its_type_and_names_its_step(server, invoke, fault):
    server.faults, server.answer = [None, fault], lambda _: "ok"
    kit = Kit(llm=server.chat_model(max_retries=0))
    with pytest.raises(FAULTS[fault]) as caught:
        invoke(sequence(kit.ask("{x}", "a"), kit.ask("{a}", "b")), "hi")
    assert (caught.value.failed_step, caught.value.completed_outputs) == ("step 2 (b)", {"a": "ok"})


@pytest.mark.parametrize("fault", FAULTS)
def test_a_router_never_retries_a_transport_error(server, invoke, fault):
    server.faults = [fault] * 9
    llm = server.chat_model(max_retries=0)
    with pytest.raises(FAULTS[fault]):
        invoke(MultiPromptChain.from_prompts(llm, INFOS, silent_errors=True), "hi")
    assert len(server.requests) == 1


def test_a_reply_that_hit_the_token_limit_is_not_used_as_the_input(server, invoke):
    server.finish_reason = "length"
    server.answer = lambda _: "destination: a\nnext_inputs: my inv"
    invoke(MultiPromptChain.from_prompts(server.chat_model(), INFOS), "my invoice is wrong")
    assert server.requests[-1]["messages"][0]["content"] == "A my invoice is wrong"


def test_a_retry_continues_the_conversation(server, invoke):
    server.answer = lambda prompt: route("a") if "could not be used" in prompt else "Hmm."
    invoke(MultiPromptChain.from_prompts(server.chat_model(), INFOS), "hi")
    assert [m["role"] for m in server.requests[1]["messages"]] == ["user", "assistant", "user"]
