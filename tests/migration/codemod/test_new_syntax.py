"""Syntax that Python 3.14 and 3.15 added."""

import sys

import pytest

from chainkeep.migration.codemod.conversion import migrate

pytestmark = pytest.mark.skipif(sys.version_info < (3, 15), reason="needs Python 3.15")

BUILD = "LLMChain(llm=llm, prompt=prompt)"


@pytest.mark.parametrize(
    "gathered, chain",
    [
        ("{**part for part in [{'a': BUILD}]}", "chains['a']"),
        ("[*part for part in [[BUILD]]]", "chains[0]"),
    ],
)
def test_a_chain_is_followed_through_a_comprehension_that_unpacks(convert, gathered, chain):
    done = convert(f"chains = {gathered.replace('BUILD', BUILD)}\nx = {chain}.run('b')\n")
    assert [plan for plan, _ in done.verdicts] == ["lcel"]
    assert f"x = {chain}.invoke(" in done.body


def test_a_call_in_a_template_string_is_rewritten(convert):
    assert "{c.invoke({" in convert(f"c = {BUILD}\nx = t'{{c.run(1)}}'\n").body


def test_a_chain_in_a_template_string_is_kept_since_its_reader_gets_the_object(convert):
    done = convert(f"c = {BUILD}\nx = t'{{c}}'\nx.values[0].run('a')\n")
    assert (done.verdicts, done.unchanged) == ([("kept", "passed-on")], True)


def test_what_replaces_a_lazy_import_is_lazy(convert):
    header = (
        "from langchain.prompts import PromptTemplate\n"
        "lazy from langchain.chains import LLMChain\n"
        "from models import llm\n"
        'prompt = PromptTemplate.from_template("Write on {topic}")\n'
    )
    text = convert(f"x = {BUILD}.run('a')\n", header=header).texts["main"]
    assert "\nlazy from langchain_core.output_parsers import StrOutputParser\n" in text


def test_moved_imports_stay_lazy_or_eager(tmp_path):
    (tmp_path / "main.py").write_text(
        "from langchain.schema import AIMessage\n"
        "lazy from langchain.schema import Document, HumanMessage\n"
        "lazy from langchain.prompts import PromptTemplate\n"
        "from langchain.prompts import ChatPromptTemplate\n"
    )
    ((_, text),) = migrate(tmp_path).changes
    assert text == (
        "from langchain_core.messages import AIMessage\n"
        "lazy from langchain_core.documents import Document\n"
        "lazy from langchain_core.messages import HumanMessage\n"
        "lazy from langchain_core.prompts import PromptTemplate\n"
        "from langchain_core.prompts import ChatPromptTemplate\n"
    )
