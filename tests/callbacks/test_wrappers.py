"""The logger on the wrappers, on what `to_lcel` makes, and on both mixed with stock."""

import asyncio
import itertools
import json
from types import SimpleNamespace

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnableParallel

from chainkeep import chains, routers
from chainkeep.callbacks import ChainLogger
from chainkeep.callbacks.reader.diff import first_difference
from chainkeep.callbacks.reader.runs import traces
from chainkeep.callbacks.reader.stats import summarize
from chainkeep.chains import ContractError
from chainkeep.migration import to_lcel
from chainkeep.parsers import RouteParseError
from support import stock
from support.models import FakeChat, FakeLLM

template = PromptTemplate.from_template
ours = SimpleNamespace(
    **{name: getattr(package, name) for package in (chains, routers) for name in package.__all__}
)


class Subclassed:
    """Wrappers that override behaviour, and so run stock's `invoke`."""

    def __getattr__(self, name):
        base = getattr(ours, name)
        own = {"prep_inputs": lambda chain, inputs: base.prep_inputs(chain, inputs)}
        return type(name, (base,), {**own, "__module__": __name__})


FAMILIES = {"stock": stock, "ours": ours, "subclassed": Subclassed()}
mixtures = pytest.mark.parametrize(
    ("outer", "inner"),
    [
        pytest.param(FAMILIES[outer], FAMILIES[inner], id=f"{inner} in {outer}")
        for outer, inner in itertools.product(FAMILIES, repeat=2)
    ],
)


def tidy(inputs):
    return {"output": inputs["ticket"].strip()}


def pipeline(outer=ours, inner=ours, **fields):
    steps = [
        inner.TransformChain(
            input_variables=["ticket"], output_variables=["output"], transform=tidy
        ),
        inner.LLMChain(llm=FakeLLM(), prompt=template("Sum up {output}"), output_key="summary"),
        inner.LLMChain(llm=FakeChat(), prompt=template("Answer {summary}")),
    ]
    return outer.SequentialChain(chains=steps, input_variables=["ticket"], **fields)


PIPELINE = [
    "SequentialChain",
    "TransformChain(tidy)",
    "LLMChain(summary)",
    'LLMChain("Answer {summary}")',
]


def row(outer=ours, inner=ours):
    short = inner.LLMChain(llm=FakeLLM(), prompt=template("Shorten {x}"))
    return outer.SimpleSequentialChain(chains=[short, short])


def naming(destination):
    return f"```json\n{json.dumps({'destination': destination, 'next_inputs': 'hi'})}\n```"


def switch(outer=ours, inner=ours, replies=(), **fields):
    model = FakeLLM(replies or [naming("billing")])
    prompt = template("Route {input}", output_parser=stock.RouterOutputParser())
    route = inner.LLMChain(llm=FakeLLM(), prompt=template("Help with {input}"))
    return outer.MultiPromptChain(
        router_chain=inner.LLMRouterChain.from_llm(model, prompt),
        destination_chains={"billing": route},
        default_chain=route,
        **fields,
    )


def routing(log):
    wanted = ("event", "name", "destination", "attempt", "raw_output")
    return [tuple(map(event.get, wanted)) for event in log.events("route.")]


@mixtures
def test_steps_have_the_same_names_in_any_mixture(log, call, outer, inner):
    for design in (pipeline, row, switch):
        call(design(outer, inner), "hi")

    assert len(log.trees()) == 3
    assert log.names() == [
        *PIPELINE,
        *("SimpleSequentialChain", 'LLMChain("Shorten {x}")', 'LLMChain("Shorten {x}") #2'),
        *("MultiPromptChain", "LLMRouterChain", 'LLMChain("Route {input}")', "LLMChain(billing)"),
    ]
    assert routing(log) == [("route.selected", "MultiPromptChain", "billing", 1, naming("billing"))]


@pytest.mark.parametrize("design", [pipeline, row, switch])
def test_a_move_makes_no_difference_to_the_log(log, call, design):
    for chain in design(stock, stock), design(), to_lcel(design(stock, stock)), to_lcel(design()):
        call(chain, "hi")

    before, *afters = traces(log.events())
    assert [first_difference([before], [after]) for after in afters] == [None] * 3


def test_a_name_from_the_author_is_kept(log, call):
    call(pipeline(name="support"), "hi")
    call(pipeline(name="support").with_config(run_name="tonight"), "hi")
    call(RunnableParallel(left=row(), right=pipeline(name="support")), "hi")

    assert {"support", "tonight", "SimpleSequentialChain(left)", "support(right)"} < {*log.names()}


def test_a_runnable_step_is_named_by_its_prompt_or_its_function(log):
    def shout(text):
        return text.upper()

    ask = template("Translate {x}") | FakeLLM() | StrOutputParser()
    chains.SimpleSequentialChain(chains=[ask, (ask | shout).last]).invoke("hi", log.config)
    assert {'RunnableChain("Translate {x}")', "RunnableChain(shout)"} < {*log.names()}


@pytest.mark.parametrize("inner", FAMILIES)
@pytest.mark.parametrize("outer", ["ours", "subclassed"])
def test_a_constructors_logger_sees_each_child_once(log, call, outer, inner):
    chain = pipeline(FAMILIES[outer], FAMILIES[inner], callbacks=[log.logger])
    call(chain, "alone", None)
    call(chain, "passed too")
    with ChainLogger(log.path):
        call(chain, "in a block too")

    assert [len(events) for events in log.trees()] == [12] * 3


def test_a_constructors_logger_sees_no_sibling(log, call):
    logged = chains.LLMChain(llm=FakeLLM(), prompt=template("Mine {x}"), callbacks=[log.logger])
    call(chains.SimpleSequentialChain(chains=[row(), logged, row()]), "hi", None)
    assert [event["event"] for event in log.events()] == [
        *("chain.start", "llm.start", "llm.end", "chain.end")
    ]


def consume(chunks):
    async def read():
        return [chunk async for chunk in chunks]

    return asyncio.run(read())


CALLS = {
    "run": lambda chain: chain.run("hi"),
    "call": lambda chain: chain("hi"),
    "batch": lambda chain: chain.batch(["hi"]),
    "stream": lambda chain: list(chain.stream("hi")),
    "astream": lambda chain: consume(chain.astream("hi")),
    "to_lcel stream": lambda chain: list(to_lcel(chain).stream("hi")),
    "to_lcel astream": lambda chain: consume(to_lcel(chain).astream("hi")),
}


@pytest.mark.parametrize("way", CALLS)
def test_a_block_and_a_constructor_see_every_way_of_calling(log, way):
    with log.logger:
        CALLS[way](pipeline())
    CALLS[way](pipeline(callbacks=[log.logger]))

    assert [len(events) for events in log.trees()] == [12, 12]
    assert log.names() == PIPELINE * 2


def test_apply_logs_only_the_keys_that_it_reads(log):
    chain = chains.LLMChain(llm=FakeLLM(), prompt=template("{x}"), callbacks=[log.logger])
    chain.apply([{"x": "a", "extra": "stowaway"}, {"x": "b"}])

    assert log.one("chain.start")["inputs"] == {"input_list": [{"x": "a"}, {"x": "b"}]}
    assert len(log.events("llm.end")) == 2


def test_a_stream_that_is_abandoned_ends_as_cancelled(log):
    chunks = to_lcel(pipeline()).stream("hi", log.config)
    next(chunks)
    chunks.close()

    (events,) = log.trees()
    assert events[-1]["status"] == "cancelled"


def test_other_handlers_get_only_what_stock_gives_them():
    class Keywords(BaseCallbackHandler):
        def on_chain_start(self, serialized, inputs, **details):
            seen.append(sorted(details))

    seen = []
    for family in (stock, ours):
        row(family, family).invoke("hi", {"callbacks": [Keywords()]})
    assert seen[:3] == seen[3:]


class TestRouting:
    @pytest.mark.parametrize("outer", FAMILIES)
    @pytest.mark.parametrize("inner", ["ours", "subclassed"])
    def test_a_retry_counts_for_the_switch(self, log, call, outer, inner):
        call(switch(FAMILIES[outer], FAMILIES[inner], ["hmm", naming("billing")]), "hi")

        assert routing(log) == [
            ("route.retry", "MultiPromptChain", None, 1, "hmm"),
            ("route.selected", "MultiPromptChain", "billing", 2, naming("billing")),
        ]

    @pytest.mark.parametrize("outer", FAMILIES)
    def test_a_fallback_is_not_also_a_selection(self, log, call, outer):
        call(switch(FAMILIES[outer], ours, [naming("sales")], silent_errors=True), "hi")

        *retries, fallback = log.events("route.")
        assert {event["event"] for event in retries} <= {"route.retry"}
        assert (fallback["event"], fallback["destination"]) == ("route.fallback", "DEFAULT")
        assert "sales" in fallback["reason"] and fallback["raw_output"] == naming("sales")
        assert "fell_back" not in fallback

    def test_a_router_on_its_own_decides(self, log, call):
        call(switch(replies=["hmm", naming("billing")]).router_chain, "hi")
        assert [event[:3] for event in routing(log)] == [
            ("route.retry", "LLMRouterChain", None),
            ("route.selected", "LLMRouterChain", "billing"),
        ]

    def test_a_rule_has_no_reply(self, log, call):
        call(switch(rules={"billing": ["invoice"]}), "my invoice")
        assert routing(log) == [("route.selected", "MultiPromptChain", "billing", 0, None)]

    def test_a_switch_inside_a_route_is_a_router_of_its_own(self, log, call):
        outer = switch()
        outer.destination_chains["billing"] = switch(replies=["hmm", naming("DEFAULT")])
        call(outer, "hi")

        assert [event[:3] for event in routing(log)] == [
            ("route.selected", "MultiPromptChain", "billing"),
            ("route.retry", "MultiPromptChain(billing)", None),
            ("route.selected", "MultiPromptChain(billing)", "DEFAULT"),
        ]

    def test_stats_counts_routes_retries_and_fallbacks(self, log, call):
        call(switch(replies=["hmm", naming("billing")]), "hi")
        call(switch(replies=["hmm"], silent_errors=True), "hi")
        with pytest.raises(RouteParseError):
            call(switch(replies=["hmm"]), "hi")

        (router,) = summarize(log.events())["routers"]
        assert (router["decisions"], router["retries"], router["fallbacks"]) == (2, 5, 1)
        assert [route["share"] for route in router["routes"]] == [0.5, 0.5]

    def test_no_content_mode_keeps_the_route_and_not_the_reply(self, log, call):
        chain = switch(replies=["confidential", naming("confidential"), naming("billing")])
        call(chain, "confidential", {"callbacks": [ChainLogger(log.path, content=False)]})

        assert "confidential" not in log.text
        assert log.one("route.selected")["destination"] == "billing"


@pytest.mark.parametrize("family", ["ours", "subclassed"])
class TestViolations:
    def test_a_missing_input(self, log, call, family):
        with pytest.raises(ContractError):
            call(pipeline(FAMILIES[family]), {"tiket": "hi"})

        assert len(log.trees()) == 1
        assert log.one("contract.violation")["keys"] == ["ticket"]

    @pytest.mark.parametrize("outer", FAMILIES)
    def test_a_missing_output_is_logged_once_by_its_step(self, log, call, family, outer):
        lazy = FAMILIES[family].TransformChain(
            input_variables=["x"], output_variables=["y"], transform=lambda _: {}
        )
        with pytest.raises(ContractError):
            call(FAMILIES[outer].SequentialChain(chains=[lazy], input_variables=["x"]), "hi")

        violation = log.one("contract.violation")
        assert (violation["name"], violation["keys"]) == ("TransformChain(y)", ["y"])
        assert "(y)" in violation["step"] and violation["level"] == "error"
