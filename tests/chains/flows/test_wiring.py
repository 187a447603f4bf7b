"""What a flow refuses when it is built, and what its contract shows."""

import pytest

from chainkeep.chains import (
    Approval,
    ConditionalChain,
    ContractError,
    LoopChain,
    MapChain,
    ParallelChain,
    RenameKeys,
    RunLimits,
    StepPolicy,
)
from chainkeep.migration import to_lcel
from support.flows import ask, code, row
from support.models import FakeLLM

a, b, c = code("x", "a", str), code("x", "b", str), code("a", "c", str)

FAULTS = {
    r"branch 2 \(a\) writes 'a', and so does branch 1": lambda: ParallelChain(chains=[a, a]),
    "reads 'a', which branch 1 .* at the same time": lambda: ParallelChain(chains=[a, c]),
    "has no branches": lambda: ParallelChain(chains=[]),
    "only `then` gives it": lambda: row("x", ConditionalChain(condition=bool, then=a), c),
    "only `otherwise` gives it": lambda: row(
        "x", ConditionalChain(condition=bool, then=b, otherwise=a), c
    ),
    "reads 'mood', which no earlier": lambda: row(
        "x", ConditionalChain(condition=bool, then=a, input_variables=["mood"])
    ),
    "feeds back 'z', which its chain does not write": lambda: LoopChain(
        chain=a, until=bool, feedback={"x": "z"}
    ),
    "feeds back into 'z'": lambda: LoopChain(chain=a, until=bool, feedback={"z": "a"}),
    "iteration_key 'a'": lambda: LoopChain(chain=a, until=bool, iteration_key="a"),
    "Set item_key to one of: x, y": lambda: MapChain(chain=code("x y", "z", max)),
    "renames 'y', which its chain does not read": lambda: RenameKeys(chain=a, inputs={"y": "x"}),
    "two outputs the name 'b'": lambda: RenameKeys(
        chain=ParallelChain(chains=[a, b]), outputs={"a": "b"}
    ),
    r"fallback \(b\) does not write 'a'": lambda: StepPolicy(chain=a, fallback=b),
}

BAD_OPTIONS = {
    "max_iterations must be a whole": lambda: LoopChain(chain=a, until=bool, max_iterations=None),
    "at least 1, not 0": lambda: MapChain(chain=a, max_concurrency=0),
    "must be at least 1": lambda: row("x", a, max_concurrency=0),
    "takes no argument 'max_rounds'": lambda: LoopChain(chain=a, until=bool, max_rounds=9),
    "needs the argument 'until'": lambda: LoopChain(chain=a),
    "until must be a function": lambda: LoopChain(chain=a, until="done"),
    "either `then` or `branches`": lambda: ConditionalChain(condition=bool),
    "must name exception classes": lambda: StepPolicy(chain=a, retry_on="TimeoutError"),
    "timeout must be a number of seconds": lambda: StepPolicy(chain=a, timeout=float("nan")),
    "needs a deadline, max_model_calls": lambda: RunLimits(chain=a),
    "default must be True or False": lambda: Approval(default="no"),
    "chains must be a list or a mapping": lambda: ParallelChain(chains=a),
    "must map answers to chains": lambda: ConditionalChain(condition=bool, branches=[a]),
    "only plain keys": lambda: Approval(message="Pay {order.total}?"),
    "must be a chain or a runnable": lambda: StepPolicy(chain=print),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_wiring_fault_is_refused(message):
    with pytest.raises(ContractError, match=message):
        FAULTS[message]()


@pytest.mark.parametrize("message", BAD_OPTIONS)
def test_a_bad_option_is_refused(message):
    with pytest.raises((TypeError, ValueError), match=message):
        BAD_OPTIONS[message]()


def test_a_key_that_any_branch_needs_is_missed_before_the_first_model_call():
    llm = FakeLLM()
    branch = ConditionalChain(
        condition=bool, then=ask(llm, "{x}", "a"), otherwise=code("y", "a", str)
    )
    with pytest.raises(ContractError, match="missing some input keys: 'y'"):
        branch.invoke({"x": 1})
    assert llm.prompts == []


def test_the_contract_follows_keys_through_flows():
    again = RenameKeys(chain=a, inputs={"x": "a"}, outputs={"a": "twice"})
    maybe = ConditionalChain(condition=lambda v: v["a"], then=again, defaults={"twice": ""})
    contract = row("x", StepPolicy(chain=a), maybe).contract
    readers = {(key.name, key.writer): key.readers for key in contract.keys}
    assert readers["a", "step 1 (a) > chain (a)"] == [
        "step 2 (twice) > then (twice) > chain (a)",
        "step 2 (twice)",
    ]
    assert readers["twice", "step 2 (twice)"] == ["caller"]
    assert contract.faults == []


def test_branches_are_drawn_side_by_side():
    graph = to_lcel(ParallelChain(chains=[a, b])).get_graph()
    assert len([edge for edge in graph.edges if edge.source == graph.first_node().id]) == 2


def test_the_branch_taken_streams_its_tokens():
    chain = ConditionalChain(condition=bool, then=ask(FakeLLM(["a b"]), "{x}", "a"), otherwise=a)
    assert [chunk.get("a") for chunk in to_lcel(chain).stream({"x": 1})] == ["a", " b", None]
