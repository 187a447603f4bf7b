"""The labelled replies, through a whole MultiPromptChain that never asks again."""

import json

import pytest
from langchain_core.prompts import PromptTemplate

from chainkeep.chains import TransformChain
from chainkeep.parsers import RouteParseError
from chainkeep.routers import LLMRouterChain, MultiPromptChain
from support import stock
from support.lines import ROOT
from support.models import FakeLLM

LINES = (ROOT / "tests" / "parsers" / "route_replies.jsonl").read_bytes().splitlines()
ROWS = [json.loads(line) for line in LINES]
OWN_INPUT = "the caller's own words"


def desk(name):
    return TransformChain(
        input_variables=["input"],
        output_variables=["text"],
        transform=lambda inputs: {"text": (name, inputs["input"])},
    )


def routed(row):
    prompt = PromptTemplate.from_template(
        "{sent}{input:.0}", output_parser=stock.RouterOutputParser()
    )
    router = LLMRouterChain.from_llm(
        FakeLLM(replies=[row["reply"]]), prompt.partial(sent=row.get("prompt", "Route this."))
    )
    return MultiPromptChain(
        router_chain=router,
        destination_chains={name: desk(name) for name in row["destinations"]},
        default_chain=desk("DEFAULT"),
        max_retries=0,
    ).run(OWN_INPUT)


@pytest.mark.parametrize("row", ROWS, ids=[row["id"] for row in ROWS])
def test_a_reply_takes_its_route_with_its_input_or_none(row):
    if row["expect"] == "RETRY":
        with pytest.raises(RouteParseError):
            routed(row)
        return
    name, text = routed(row)
    assert name == row["expect"]
    if isinstance(row.get("next_inputs"), dict):
        assert text == row["next_inputs"]["input"]
    elif "next_inputs" in row:
        assert text == (OWN_INPUT if row["next_inputs"] is None else row["next_inputs"])
