import contextlib

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnableLambda, RunnablePassthrough

from chainkeep.callbacks import ChainLogger
from chainkeep.callbacks.secrets import scrub
from support import stock
from support.models import FakeLLM

PROMPT = PromptTemplate.from_template("Answer {question}")
# Made up. The second has no known shape, so only where it came from gives it away.
KEYS = ["sk-proj-Zq81madeUp0000notReal7", "wombat7madeup3value9"]
ROUTES = {
    "api_key": lambda key, url: {"model": {"api_key": key}},
    "header": lambda key, url: {"model": {"default_headers": {"X-Gateway": key}}},
    "extra header": lambda key, url: {
        "model": {"model_kwargs": {"extra_headers": {"Authorization": f"Bearer {key}"}}}
    },
    "password in base_url": lambda key, url: {
        "model": {"base_url": url.replace("//", f"//me:{key}@")}
    },
    "model field": lambda key, url: {"model": {"model_kwargs": {"user": key}}},
    "metadata": lambda key, url: {"config": {"metadata": {"tenant": key}, "tags": [key]}},
    "undeclared input": lambda key, url: {"inputs": {"extra": key}},
    "input named as a secret": lambda key, url: {"inputs": {"openai_api_key": key}},
}


@pytest.mark.parametrize("style", ["stock", "lcel", "stream"])
@pytest.mark.parametrize("route", ROUTES)
def test_a_planted_key_is_not_logged(log, server, route, style):
    for key in KEYS:
        planted = ROUTES[route](key, server.url)
        model = server.chat_model(max_retries=0, **planted.get("model", {}))
        chain = stock.LLMChain(llm=model, prompt=PROMPT) if style == "stock" else PROMPT | model
        inputs = {"question": "why", **planted.get("inputs", {})}
        config = {**log.config, **planted.get("config", {})}
        for server.faults in ([], [401]):
            with contextlib.suppress(Exception):
                list((chain.stream if style == "stream" else chain.invoke)(inputs, config))
        assert key not in log.text
    assert len(log.events("llm.end")) == len(log.events("llm.error")) == 2


def test_a_key_that_an_error_repeats_without_a_label_is_removed(log, server):
    key = KEYS[1]

    def ask(question):
        try:
            server.chat_model(max_retries=0, api_key=key).invoke(question)
        except Exception as error:
            raise RuntimeError(f"{key} was refused") from error

    server.faults = [401]
    with pytest.raises(RuntimeError):
        RunnableLambda(ask).invoke("why", log.config)
    assert log.one("chain.error")["error_message"] == "[redacted] was refused"


def test_an_undeclared_input_stays_out_of_an_assign_pipeline(log):
    chain = RunnablePassthrough.assign(answer=PROMPT | FakeLLM())
    chain.invoke({"question": "why", "gateway_key": KEYS[1], "note": KEYS[1]}, log.config)
    assert KEYS[1] not in log.text


def refuse(inputs):
    raise ValueError(f"cannot use {inputs}")


@pytest.mark.parametrize(
    "chain",
    [
        RunnablePassthrough.assign(answer=PROMPT | FakeLLM()),
        stock.LLMChain(llm=FakeLLM(), prompt=PROMPT) | (lambda found: found["text"]),
        stock.TransformChain(input_variables=["question"], output_variables=[], transform=refuse),
    ],
    ids=["assign", "lambda", "error"],
)
def test_a_key_that_no_step_declares_stays_out_under_any_name(log, chain):
    with contextlib.suppress(ValueError):
        chain.invoke({"question": "why", "extra": KEYS[1]}, log.config)
    assert KEYS[1] not in log.text
    assert "why" in log.text


def test_ids_and_declared_inputs_are_not_taken_for_keys(log):
    commit, user = "9fceb02d0ae598e95dc970b74767f19372d61af8", "507f1f77bcf86cd799439011"
    inputs = {"question": commit, "user_id": user, "file": "report-2024-final-v2.pdf"}
    RunnablePassthrough.assign(answer=PROMPT | FakeLLM()).invoke(inputs, log.config)
    assert log.one("llm.start")["prompts"] == [f"Answer {commit}"]
    assert log.events()[-1]["outputs"].items() >= inputs.items()


def test_the_environments_secrets_are_removed_from_prompts(log, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KEYS[1])
    FakeLLM().invoke(f"I tried {KEYS[1]} twice", log.config)
    assert log.one("llm.start")["prompts"] == ["I tried [redacted] twice"]


def test_a_text_is_checked_again_once_it_is_known_to_be_secret(log):
    chain = RunnableLambda(lambda _: {"password": KEYS[1]}) | (lambda found: found["password"])
    chain.invoke("x", log.config)
    assert KEYS[1] not in log.text


SECRETS = [
    "sk-ant-api03-{}",
    "Authorization: Bearer {}",
    "authorization: basic {}",
    "https://me:{}@db.example/x",
    "https://api.example/v1?api_key={}&x=1",
    '{{"api_key": "{}"}}',
    "PASSWORD={}",
    "hf_{}",
    "ghp_{}",
    "xoxb-{}",
    "Incorrect API key provided: {}.",
]


@given(
    st.sampled_from(SECRETS),
    st.text("abcXYZ", min_size=19, max_size=40),
    st.text(max_size=30),
    st.text(max_size=30),
)
def test_a_known_shape_is_removed_wherever_it_stands(template, letters, before, after):
    assume(letters not in before + after)
    assert letters not in scrub(f"{before} {template.format('7' + letters)} {after}")


@pytest.mark.parametrize(
    "text",
    [
        "A risk-assessment-framework for task-oriented-dialogue",
        "token = tokenizer.encode(text)",
        "Forgot your password: contact support",
        "The bearer instruments were sold. Basic understanding is assumed.",
        "output_key=summary, max_tokens=1000000000",
        "https://example.com/a?page=2 or mail me@example.com",
        "密码忘了怎么办？",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert scrub(text) == text


def test_the_redact_hook_sees_every_text(log):
    logger = ChainLogger(log.path, redact=lambda text: text.replace("Ada", "NAME"))
    model = FakeLLM(["Hello Ada", ValueError("no Ada")])
    chain = stock.LLMChain(llm=model, prompt=PROMPT)
    chain.invoke("Ada", {"callbacks": [logger]})
    with pytest.raises(ValueError):
        chain.invoke("Ada", {"callbacks": [logger]})
    assert "Ada" not in log.text
    assert log.events("llm.start")[0]["prompts"] == ["Answer NAME"]


def test_a_broken_redact_hook_withholds_the_text(log, caplog):
    FakeLLM().invoke("private", {"callbacks": [ChainLogger(log.path, redact=lambda text: 1 / 0)]})
    assert log.one("llm.start")["prompts"] == ["[redacted]"]
    assert len(caplog.messages) == 1


def test_no_content_mode_keeps_the_structure_and_the_counts(log, server):
    server.answer = lambda _: "confidential"
    config = {"callbacks": [ChainLogger(log.path, content=False)]}
    prompt = PromptTemplate.from_template("confidential {question}")
    stock.LLMChain(llm=server.chat_model(), prompt=prompt).invoke("confidential", config)
    with pytest.raises(ValueError):
        RunnableLambda(int).invoke("confidential", config)

    assert "confidential" not in log.text
    assert log.one("llm.end")["output_tokens"] == 7
    assert log.one("chain.error")["error_type"] == "ValueError"


def test_a_pattern_in_place_of_a_redact_function_is_refused():
    with pytest.raises(TypeError, match="redact must be a function from text to text, not str"):
        ChainLogger(redact=r"\d+")
