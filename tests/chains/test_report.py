"""`chain.contract`: the table of keys, and the notes on wiring that may be intended."""

import pytest
from langchain_core.output_parsers import CommaSeparatedListOutputParser
from langchain_core.prompts import PromptTemplate

from chainkeep.chains import contract_of
from support import stock
from support.wiring import Kit, route, sequence


def rows(contract):
    return [(key.name, key.writer, key.readers) for key in contract.keys]


def test_it_follows_keys_through_nesting(kit):
    inner = kit.library.SimpleSequentialChain(chains=[kit.ask("{q}", "b")], input_key="a")
    assert rows(sequence(kit.ask("{x}", "a"), inner).contract) == [
        ("x", "caller", ["step 1 (a)"]),
        ("a", "step 1 (a)", ["step 2 (output) > step 1 (b)"]),
        ("b", "step 2 (output) > step 1 (b)", ["caller"]),
    ]


def test_a_stock_chain_has_the_same_report_and_its_faults_are_listed():
    kit = Kit(stock)
    steps = [kit.ask("{x}", "a"), kit.ask("{a}")]
    theirs = stock.SequentialChain(chains=steps, input_variables=["x"])
    assert repr(contract_of(theirs)) == repr(sequence(*steps).contract)
    steps = [kit.ask("{x}", "stop"), kit.ask("{x}")]
    faulty = contract_of(stock.SequentialChain(chains=steps, input_variables=["x"]))
    assert "stop sequence" in faulty.faults[0]


def test_a_router_lists_each_route(kit):
    assert "route 'b' (text)" in repr(kit.switch(kit.router(route("a"))).contract)


def with_prompt(kit, **fields):
    prompt = PromptTemplate.from_template("{x} {tone}", **fields).partial(tone="calm")
    return kit.library.LLMChain(llm=kit.llm, prompt=prompt)


def shared_memory(kit):
    memory = stock.ConversationBufferMemory()
    return sequence(
        kit.ask("{history}{x}", "a", memory=memory), kit.ask("{history}{a}", memory=memory)
    )


def remembering(kit, template):
    return sequence(kit.ask(template), memory=stock.ConversationBufferMemory())


NOTES = {
    "takes 'y', which no step reads": lambda kit: sequence(kit.ask("{x}"), inputs="xy"),
    "writes 'a', which is neither read": lambda kit: sequence(kit.ask("{x}", "a"), kit.ask("{x}")),
    "Extra keys from the caller": lambda kit: sequence(kit.ask("{x}")),
    "a memory that no prompt reads": lambda kit: remembering(kit, "{x}"),
    "each of them saves a turn": shared_memory,
    "the memory wins": lambda kit: remembering(kit, "{history}{x}"),
    "has a parser on its prompt": lambda kit: sequence(
        with_prompt(kit, output_parser=CommaSeparatedListOutputParser())
    ),
    "has a partial 'tone'": lambda kit: sequence(kit.ask("{x}", "tone"), with_prompt(kit)),
    "reads 'y', which it does not declare": lambda kit: sequence(
        kit.transform(lambda inputs: {"z": inputs["y"]}, ["x"], ["z"]), inputs="xy"
    ),
}


@pytest.mark.parametrize("note", NOTES)
def test_wiring_that_may_be_intended_runs_and_is_noted(kit, invoke, note):
    chain = NOTES[note](kit)
    assert note in "\n".join(chain.contract.notes)
    assert invoke(chain, dict.fromkeys(chain.input_keys, "hi")).keys() >= set(chain.output_keys)


def test_a_tidy_chain_has_no_notes(kit):
    chain = sequence(kit.ask("{x}", "a"), kit.ask("{a}"), forbid_extra_inputs=True)
    assert chain.contract.notes == []


def test_names_stay_text_in_every_form(kit):
    name = '<script>"]-->[red]\x1b[31m'
    contract = sequence(kit.ask("{x}", name=name)).contract
    assert "<script>" not in contract._repr_html_()
    assert "\x1b" not in repr(contract) and "[red]" in repr(contract)
    assert contract.to_mermaid().count("-->") == 2 and "<" not in contract.to_mermaid()
