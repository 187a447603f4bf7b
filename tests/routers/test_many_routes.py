"""A call does not look at every route, yet notices when the routes change."""

import copy
import pickle
import sys

import pytest

from chainkeep.chains import ContractError
from chainkeep.migration import to_lcel
from support.wiring import Kit, route, sequence


def functions_called(chain):
    chain.invoke("hi")
    events = []
    sys.setprofile(lambda frame, event, _: events.append(event))
    try:
        chain.invoke("hi")
    finally:
        sys.setprofile(None)
    return events.count("call")


@pytest.mark.parametrize("convert", [lambda chain: chain, to_lcel])
@pytest.mark.parametrize("nest", [lambda step: step, lambda step: sequence(step, inputs=["input"])])
def test_a_call_does_no_more_work_for_more_routes(convert, nest):
    def switch(count):
        kit = Kit()
        routes = {f"r{number}": nest(kit.ask("{input}")) for number in range(count)}
        return convert(nest(kit.switch(kit.router(route("R1")), routes=routes)))

    assert functions_called(switch(200)) < functions_called(switch(3)) + 100


@pytest.mark.parametrize("name", ["b", "added"])
@pytest.mark.parametrize("clone", [lambda chain: chain, copy.copy, copy.deepcopy])
def test_a_route_that_is_put_in_later_is_checked_before_any_call(name, clone):
    kit = Kit()
    chain = kit.switch(kit.router("a"))
    chain.invoke("hi")
    chain = clone(chain)
    chain.destination_chains[name] = kit.ask("{input} in {language}")
    with pytest.raises(ContractError, match="language"):
        chain.invoke("hi")


def test_a_removed_route_is_no_longer_checked():
    kit = Kit()
    routes = {"a": kit.ask("{input} in {language}"), "b": kit.ask("{input}")}
    chain = kit.switch(kit.router("b"), routes=routes)
    assert chain.input_keys == ["input", "language"]
    del chain.destination_chains["a"]
    assert pickle.loads(pickle.dumps(chain)).input_keys == chain.input_keys == ["input"]
