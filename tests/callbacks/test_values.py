import dataclasses
import datetime
import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnableLambda, RunnablePassthrough, RunnableSequence

from chainkeep.callbacks import ChainLogger
from chainkeep.callbacks.line import json_line
from chainkeep.callbacks.recorder import Run
from chainkeep.callbacks.values import TEXT_LIMIT, ValueWriter
from support import stock
from support.models import FakeLLM

echo = RunnableLambda(lambda value: value)
texts = st.text(st.characters())  # lone surrogates too
anything = st.recursive(
    st.none() | st.integers() | st.floats() | texts | st.binary() | st.dates() | st.decimals(),
    lambda inner: st.lists(inner) | st.dictionaries(texts | st.integers(), inner),
    max_leaves=10,
)


@given(anything, texts)
def test_any_value_becomes_one_line_of_strict_json(value, name):
    run = Run(name, name, name, None, ValueWriter(None, pytest.fail))
    line = json_line(run, name, "info", {"value": run.values.news(value)})
    assert line.encode().decode().splitlines() == [line]
    json.loads(line, parse_constant=pytest.fail)


def test_objects_are_logged_as_their_data(log):
    @dataclasses.dataclass
    class Order:
        due: datetime.date
        pin: str = dataclasses.field(repr=False)

    echo.invoke({"order": Order(datetime.date(2024, 5, 1), "1234"), "tags": {"a"}}, log.config)
    assert log.one("chain.start")["inputs"] == {"order": {"due": "2024-05-01"}, "tags": ["a"]}


def test_an_unserializable_value_is_reported_once_and_fails_nothing(log, caplog):
    loop = {"lock": threading.Lock(), "huge": 10**5000}
    loop["self"] = loop
    assert echo.invoke(loop, log.config) is loop

    assert log.one("chain.start")["inputs"]["lock"] == "<lock>"
    assert len(caplog.messages) == 1


def test_a_prompt_is_whole_up_to_the_limit_and_a_cut_is_marked(log):
    FakeLLM().invoke("p" * TEXT_LIMIT, log.config)
    FakeLLM().invoke(f"first {'p' * 2 * TEXT_LIMIT} last", log.config)

    (whole,), (cut,) = (event["prompts"] for event in log.events("llm.start"))
    assert whole == "p" * TEXT_LIMIT
    assert cut.startswith("first") and cut.endswith("last")
    assert "cut from 2,000,011 characters" in cut


def stock_pipeline(length):
    model = FakeLLM()
    steps = [
        stock.LLMChain(llm=model, prompt=prompt(n), output_key=f"k{n + 1}") for n in range(length)
    ]
    return stock.SequentialChain(chains=steps, input_variables=["k0"], return_all=True)


def lcel_pipeline(length):
    steps = [{f"k{n + 1}": lambda values: "new"} for n in range(length)]
    return RunnableSequence(*(RunnablePassthrough.assign(**step) for step in steps))


def prompt(number):
    return PromptTemplate.from_template(f"Go on: {{k{number}}}")


def logged_bytes(path, chain, text):
    chain.invoke({"k0": text}, {"callbacks": [ChainLogger(path)]})
    return path.stat().st_size


@pytest.mark.parametrize("pipeline", [stock_pipeline, lcel_pipeline])
def test_the_log_grows_in_line_with_the_pipeline(tmp_path, pipeline):
    short, long = (logged_bytes(tmp_path / str(n), pipeline(n), "x") for n in (50, 200))
    assert long < 4.2 * short


@pytest.mark.parametrize("pipeline", [stock_pipeline, lcel_pipeline])
def test_a_large_input_is_not_logged_again_by_every_step(tmp_path, pipeline):
    assert logged_bytes(tmp_path / "log", pipeline(20), "word " * 2_000_000) < 2.2 * TEXT_LIMIT
