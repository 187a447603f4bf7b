import importlib
import random
import subprocess
import sys

import pytest

from chainkeep.migration.codemod.upgrade import canonical, table
from support.lines import LINE


@pytest.mark.parametrize(
    "module",
    ["langchain", "langchain.chains", "langchain.chains.llm", "langchain_classic.chains"],
)
def test_every_path_of_a_name_has_one_canonical_path(module):
    assert canonical(module, "LLMChain") == "langchain.chains.llm.LLMChain"


def test_names_that_are_spelled_alike_stay_apart():
    conversation = canonical("langchain.chains.conversation.prompt", "PROMPT")
    assert conversation != canonical("langchain.chains.summarize.stuff_prompt", "PROMPT")


@pytest.mark.parametrize(
    "module, name",
    [("chains", "LLMChain"), ("langchain_helper", "LLMChain"), ("langchain.chains", "Nothing")],
)
def test_other_names_have_none(module, name):
    assert canonical(module, name) is None


def test_destinations_exist_in_the_installed_packages(recwarn):  # LangChain resets the filters
    modules = list(table.section("modules"))
    paths = [
        (modules[number], name)
        for name, rows in table.section("names").items()
        for *_, numbers in rows
        for number in numbers
    ]
    checked = 0
    for module, name in random.Random(0).sample(paths, 150):
        new = table.destination(module, name, LINE)
        if new and not new.startswith("langchain_experimental"):
            try:
                getattr(importlib.import_module(new), name)
                checked += 1
            except ModuleNotFoundError as error:  # an integration's own dependency
                assert not error.name.startswith("langchain"), (module, name)
    assert checked > 80


def test_upgrading_imports_no_langchain(tmp_path):
    program = """
import pathlib, sys
from chainkeep.migration.codemod.upgrade import upgrade
path = pathlib.Path("a.py").absolute()
result = upgrade({path: "from langchain import OpenAI\\nOpenAI()('x')"}, [path], "1", path.parent)
assert "invoke" in result.texts[path]
assert not [name for name in sys.modules if name.startswith("langchain")]
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
