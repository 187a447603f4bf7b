import codecs
import json
import os
import subprocess

import pytest

from chainkeep.cli import main

APP = """\
from langchain.chains import ConversationChain, LLMChain
from langchain.prompts import PromptTemplate
from models import llm

joke = LLMChain(llm=llm, prompt=PromptTemplate.from_template("{topic}"))  # café
chat = ConversationChain(llm=llm)
if llm:
    print(joke.run("cats"), chat.run("Hi"))
"""


@pytest.fixture(autouse=True)
def app(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.py").write_text(APP, encoding="utf-8")
    return tmp_path / "app.py"


def test_the_diff_changes_nothing_until_git_applies_it(app, capsysbinary):
    assert main(["migrate", "."]) == 0
    printed = capsysbinary.readouterr()
    assert app.read_text(encoding="utf-8") == APP
    assert b"1 file would change" in printed.err
    subprocess.run(["git", "apply"], input=printed.out, check=True)
    applied = app.read_bytes()
    app.write_text(APP, encoding="utf-8")
    assert main(["migrate", ".", "--write"]) == 0
    assert app.read_bytes() == applied != APP.encode()


@pytest.mark.parametrize(("target", "package"), [("0.1", "langchain"), ("1", "langchain_core")])
def test_target_decides_where_the_other_imports_go(app, target, package):
    main(["migrate", ".", "--write", "--target", target])
    assert f"from {package}.prompts import PromptTemplate" in app.read_text(encoding="utf-8")


def test_to_wrappers_changes_only_the_imports(app, capsys):
    main(["migrate", ".", "--write", "--to", "wrappers"])
    assert app.read_text(encoding="utf-8") == APP.replace("langchain.chains", "chainkeep.chains")
    assert "2 wrapped" in capsys.readouterr().out


def test_to_wrappers_reaches_a_class_through_its_module(app):
    app.write_text("import langchain.chains as lc\nlc.LLMChain.from_string(1, '')\nlc.APIChain()\n")
    main(["migrate", ".", "--write", "--to", "wrappers"])
    assert "from chainkeep.chains import LLMChain\nLLMChain.from_string(" in app.read_text()


def test_to_wrappers_leaves_a_class_that_is_tested_for(app):
    app.write_text(APP + "isinstance(llm, LLMChain)\n", encoding="utf-8")
    main(["migrate", ".", "--write", "--to", "wrappers"])
    assert "from langchain.chains import LLMChain\n" in app.read_text(encoding="utf-8")


def test_line_converts_one_chain(app):
    assert main(["migrate", "app.py", "--write", "--line", "5"]) == 0
    assert 'joke.invoke({"topic": "cats"}), chat.run("Hi")' in app.read_text(encoding="utf-8")


@pytest.mark.parametrize("arguments", [["app.py", "--line", "3"], [".", "--line", "5"]])
def test_a_line_that_names_no_chain_is_a_usage_error(app, arguments):
    assert main(["migrate", *arguments, "--write"]) == 2
    assert app.read_text(encoding="utf-8") == APP


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_a_file_is_saved_as_it_was(app, saved):
    main(["migrate", ".", "--write"])
    expected = saved(app.read_text(encoding="utf-8"))
    app.write_bytes(saved(APP))
    main(["migrate", ".", "--write"])
    assert app.read_bytes() == expected


def test_a_chain_is_followed_across_cells(app, capsys):
    app.unlink()
    sources = ["!pip install langchain", APP.partition("if llm")[0], "%time joke.run('dogs')"]
    cells = [{"cell_type": "code", "source": s, "outputs": [{"text": "old"}]} for s in sources]
    notebook = app.with_suffix(".ipynb")
    notebook.write_text(json.dumps({"cells": cells, "metadata": {"a": 1}}, indent=1))
    main(["migrate", "app.ipynb", "--write", "--format", "json", "--line", "2:5"])
    site = json.loads(capsys.readouterr().out)["sites"][0]
    assert (site["cell"], site["line"], site["plan"]) == (2, 5, "lcel")
    last = json.loads(notebook.read_text())["cells"][-1]
    assert last == {**cells[-1], "source": "%time joke.invoke({'topic': 'dogs'})"}


def test_notes_point_at_lines_of_the_file_as_it_was(app, capsys):
    app.write_text(APP + "from langchain.nowhere import Nothing\n", encoding="utf-8")
    main(["migrate", ".", "--format", "json"])
    notes = json.loads(capsys.readouterr().out)["notes"]
    assert [note["line"] for note in notes if "Nothing" in note["message"]] == [9]


def test_a_failed_write_leaves_every_file_as_it_was(app, monkeypatch, capsys):
    user = app.with_name("user.py")
    user.write_text("from app import joke\njoke.run('a')\n")
    replace = os.replace

    def failing(source, target):
        if target.name == "user.py":
            raise OSError(28, "No space left on device", str(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    assert main(["migrate", ".", "--write"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert app.read_text(encoding="utf-8") == APP


def test_a_file_that_cannot_take_its_edits_keeps_the_chains_that_it_uses(app, capsys):
    app.write_text(APP.replace("(llm=llm)", "(llm=llm, output_key='答')"), encoding="utf-8")
    user = b"# coding: latin-1\nfrom app import chat\nx = chat.run('a')\n"
    app.with_name("user.py").write_bytes(user)
    main(["migrate", ".", "--write", "--format", "json"])
    sites = json.loads(capsys.readouterr().out)["sites"]
    assert [site["reason"] for site in sites] == ["exact", "not-rewritable"]
    assert app.with_name("user.py").read_bytes() == user
