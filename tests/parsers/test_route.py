import asyncio
import copy
import json
import pickle

import pytest
from langchain_core.exceptions import OutputParserException
from langchain_core.messages import AIMessage
from langchain_core.prompt_values import StringPromptValue
from langchain_core.prompts import PromptTemplate

from chainkeep.parsers import RouteDecision, RouteParseError, RouteParser
from chainkeep.parsers.records import MAX_DEPTH
from chainkeep.parsers.statements import MAX_LENGTH, MAX_STATEMENTS
from support import stock
from support.models import FakeChat, FakeLLM

PARSER = RouteParser(["billing", "tech", "tech_support"])
SLOPPY = "Sure! {'destination': 'Billing', 'next_inputs': 'charged twice',}"
ROUTE = {"destination": "billing", "next_inputs": {"input": "charged twice"}}


def refusal(reply, parser=PARSER, **context):
    with pytest.raises(RouteParseError) as caught:
        parser.decide(reply, **context)
    return caught.value


@pytest.mark.parametrize("model", [FakeLLM, FakeChat])
def test_in_lcel(model):
    chain = PromptTemplate.from_template("Route {input}") | model([SLOPPY]) | PARSER
    assert chain.invoke({"input": "x"}) == ROUTE
    assert asyncio.run(chain.ainvoke({"input": "x"})) == ROUTE
    assert list(chain.stream({"input": "x"})) == [ROUTE]


def test_in_stock_routers():
    def answering(name):
        model = FakeLLM(answer=lambda prompt: f"{name}: {prompt}")
        return stock.LLMChain(llm=model, prompt=PromptTemplate.from_template("{input}"))

    prompt = PromptTemplate.from_template("Route {input}", output_parser=PARSER)
    replies = [SLOPPY, '{"destination": "default", "next_inputs": "hi", "reason": "none fits"}']
    chain = stock.MultiPromptChain(
        router_chain=stock.LLMRouterChain.from_llm(FakeLLM(replies), prompt),
        destination_chains={"billing": answering("billing")},
        default_chain=answering("default"),
    )
    assert chain.invoke("x")["text"] == "billing: charged twice"
    assert chain.invoke("x")["text"] == "default: hi"


def test_stock_options_mean_the_same():
    options = {"default_destination": "Other", "next_inputs_type": list}
    options["next_inputs_inner_key"] = "query"
    reply = '{"destination": " OTHER", "next_inputs": ["a", 1]}'
    assert RouteParser(**options).parse(reply) == stock.RouterOutputParser(**options).parse(reply)


@pytest.mark.parametrize(
    ("given", "inputs"),
    [("", {"input": ""}), ({"input": "a", "n": 1}, {"input": "a", "n": 1}), (None, {}), (7, {})],
)
def test_parse_always_gives_a_dict_of_inputs(given, inputs):
    reply = json.dumps({"destination": "tech", "next_inputs": given})
    assert PARSER.parse(reply)["next_inputs"] == inputs


@pytest.mark.parametrize(
    ("given", "confidence"),
    [("0.4", 0.4), ("1", 1), ('"0.4"', 0.4), ("40%", 0.4)]
    + [(other, None) for other in ("40", "-1", "true", '"high"', "NaN", "9" * 5000)],
    ids=lambda value: str(value)[:8],
)
def test_confidence_is_a_share_or_none(given, confidence):
    decision = PARSER.decide(f'{{"route_type": "tech", "confidence": {given}, "reason": "a bug"}}')
    assert decision == RouteDecision(destination="tech", reason="a bug", confidence=confidence)


def test_a_decision_is_validated():
    with pytest.raises(ValueError, match="confidence"):
        RouteDecision(destination="tech", confidence=2)


@pytest.mark.parametrize("reply", ["tech", "destination: tech"])
def test_an_unquoted_name_at_the_token_limit_may_be_half_a_name(reply):
    assert PARSER.invoke(AIMessage(content=reply))["destination"] == "tech"
    with pytest.raises(RouteParseError, match="cut off"):
        PARSER.invoke(AIMessage(content=reply, response_metadata={"finish_reason": "length"}))


def test_a_whole_name_before_the_token_limit_is_read():
    decision = PARSER.decide("destination: tech\nnext_inputs: Send 15", cut_off=True)
    assert decision == RouteDecision(destination="tech")


def test_names_that_differ_only_in_case_must_be_exact():
    parser = RouteParser(["IT", "it"])
    assert parser.decide('{"destination": "IT"}').destination == "IT"
    assert refusal('{"destination": "It"}', parser).unknown_destination == "It"


def test_without_destinations_a_name_needs_a_key():
    assert RouteParser().decide('{"destination": " Any thing "}').destination == "Any thing"
    assert refusal("Sorry", RouteParser()).unknown_destination is None


@pytest.mark.parametrize("destinations", ["billing", [1, 2]])
def test_destinations_must_be_names(destinations):
    with pytest.raises(TypeError, match="collection of names"):
        RouteParser(destinations)


def test_an_echo_is_not_read():
    prompt = 'Answer as in {"destination": "tech"}.\nAnswer: '
    echoed = PARSER.parse_with_prompt(prompt + "billing", StringPromptValue(text=prompt))
    assert echoed["destination"] == "billing"
    assert PARSER.decide('{"destination": "tech"}', prompt=prompt).destination == "tech"
    refusal(f'<think>{prompt} so {{"destination": "billing"}}', prompt=prompt)


@pytest.mark.parametrize("copied", ['{"destination":"tech"}', "{\n 'destination': 'tech'\n}"])
def test_the_callers_json_is_not_read(copied):
    texts = ['My file holds {"destination": "tech"}']
    refusal(copied, caller_texts=texts)
    assert PARSER.decide(f"{copied} {SLOPPY}", caller_texts=texts).destination == "billing"


def test_an_unknown_name_comes_with_its_input():
    error = refusal('{"destination": "legal", "next_inputs": "sue"}')
    assert (error.unknown_destination, error.next_inputs) == ("legal", "sue")
    assert refusal('{"destination": "legal", "next_inputs": "su').next_inputs is None
    assert refusal('{"destination": "leg').unknown_destination is None
    assert refusal('{"destination": "legal"} {"destination": "tech"}').unknown_destination is None


def test_the_error_and_the_parser_survive_pickling():
    error = refusal('{"destination": "legal", "next_inputs": "sue"}')
    again = pickle.loads(pickle.dumps(error))
    assert isinstance(again, OutputParserException)
    assert (type(again), str(again), vars(again)) == (RouteParseError, str(error), vars(error))
    for parser in (pickle.loads(pickle.dumps(PARSER)), copy.deepcopy(PARSER)):
        assert parser.parse(SLOPPY) == ROUTE


def test_the_error_is_short_and_printable():
    long = "\x1b[2J" * 10_000
    built = RouteParseError(long, fault=long, attempts=[long])
    for error in (built, refusal(json.dumps({"destination": long}))):
        for text in (str(error), error.fault, *error.attempts):
            assert len(text) <= 4000
            assert "\x1b" not in text


def test_the_limits():
    def nested(depth):
        return '{"destination": "tech", "next_inputs": ' + "[" * depth + "]" * depth + "}"

    reply = '{"destination": "tech"}'
    assert PARSER.decide(nested(MAX_DEPTH - 1)).next_inputs
    assert "nested" in refusal(nested(MAX_DEPTH)).fault
    assert PARSER.decide(reply.ljust(MAX_LENGTH)).destination == "tech"
    assert "longer" in refusal(reply.ljust(MAX_LENGTH + 1)).fault
    assert PARSER.decide(reply * MAX_STATEMENTS).destination == "tech"
    assert "times" in refusal(reply * (MAX_STATEMENTS + 1)).fault


def test_format_instructions_list_the_names():
    assert '"billing", "tech", "tech_support"' in PARSER.get_format_instructions()


@pytest.mark.parametrize(
    "lead_in",
    [
        "Here is the destination:",
        "The JSON with destination and next_inputs:",
        'Here is the value of "destination":',
        "**Destination:**",
        "Destination: billing\nReason:",
        'Reason: "charged twice" is about money.',
        "Destination: the team that handles money",
        "I'm not sure, but this is my pick:",
        "It cannot be tech:",
        "Nothing is wrong with the input, so here it is:",
    ],
)
def test_prose_that_stock_passes_over_is_passed_over(lead_in):
    body = '{"destination": "billing", "next_inputs": "charged twice"}'
    reply = f"{lead_in}\n```json\n{body}\n```"
    assert PARSER.parse(reply) == stock.RouterOutputParser().parse(reply) == ROUTE


@pytest.mark.parametrize(
    "reply",
    [
        "{destination: tech, next_inputs: a } b}",
        r'{"destination": "tech", "next_inputs": "C:\xfer"}',
        "{destination: tech, next_inputs: (urgent) help}",
        "destination: tech\nnext_inputs: [urgent] help",
        "destination: tech\nnext_inputs: one line\nand another",
        "destination: tech\nnext_inputs:\nreason: a bug",
        "destination: tech\nnext_inputs:\n  input: help",
        '{"destination": "tech", "next_inputs": "a"} {"destination": "tech", "next_inputs": "b"}',
    ],
)
def test_an_input_with_two_readings_is_not_used(reply):
    decision = PARSER.decide(reply)
    assert (decision.destination, decision.next_inputs) == ("tech", None)
