import json
import subprocess
import sys

import pytest

from chainkeep.cli import findings, main

APP = """\
from langchain.chains import ConversationChain, LLMChain, LLMMathChain, SequentialChain
from models import llm

joke = LLMChain.from_string(llm, "A joke on {topic}")
chat = ConversationChain(llm=llm)
maths = LLMMathChain.from_llm(llm)
raise SystemExit("it was run")
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.py").write_text(APP)


def test_text_lists_each_chain_with_advice_and_a_summary(capsys):
    assert main(["scan", "."]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:2] == [
        "app.py:4 LLMChain lcel",
        "app.py:5 ConversationChain builder memory: it has a memory",
    ]
    assert any(line.startswith("no-builder (1):") for line in lines)
    assert lines[-1] == "3 legacy chains in 1 file: 1 as plain LCEL, 1 with builders, 1 kept."


def test_json_has_the_stable_fields(capsys):
    main(["scan", "app.py", "--format", "json"])
    report = json.loads(capsys.readouterr().out)
    fields = ("path", "line", "class", "plan", "reason")
    assert [tuple(site[name] for name in fields) for site in report["sites"]] == [
        ("app.py", 4, "LLMChain", "lcel", "exact"),
        ("app.py", 5, "ConversationChain", "builder", "memory"),
        ("app.py", 6, "LLMMathChain", "kept", "no-builder"),
    ]
    assert report["summary"]["kept"] == 1


@pytest.mark.parametrize(
    ("code", "failing"),
    [
        ("", []),
        ("LLMMathChain()", ["legacy"]),
        ("ConversationChain()", ["legacy", "convertible"]),
        ("SequentialChain(chains=[], input_variables=[])", ["legacy", "convertible", "faults"]),
    ],
)
def test_fail_on(tmp_path, code, failing):
    (tmp_path / "app.py").write_text(f"{APP.splitlines()[0]}\n{code}\n")
    for what in ("legacy", "convertible", "faults"):
        assert main(["scan", ".", "--fail-on", what]) == (what in failing)


def test_an_unparsable_file_is_named_and_the_rest_goes_on(tmp_path, capsys):
    (tmp_path / "old\x1b[2J.py").write_text("print 'hello'\n")
    assert main(["scan", "."]) == 0
    printed = capsys.readouterr().out
    assert "old\\x1b[2J.py" in printed
    assert "3 legacy chains" in printed
    assert main(["scan", "old\x1b[2J.py"]) == 2


@pytest.mark.parametrize("name", ["missing", "notes.txt"])
def test_a_wrong_path_is_a_usage_error(tmp_path, capsys, name):
    (tmp_path / "notes.txt").touch()
    assert main(["scan", name]) == 2
    assert name in capsys.readouterr().err


def test_a_long_run_shows_progress_apart_from_its_output(monkeypatch, capsys):
    monkeypatch.setattr(findings, "QUIET_SECONDS", 0)
    main(["scan", ".", "--format", "json"])
    printed = capsys.readouterr()
    assert "reading: 0 of 1 files" in printed.err
    assert json.loads(printed.out)["sites"]


@pytest.mark.parametrize(
    ("command", "heavy"), [("scan", "langchain|libcst"), ("migrate", "langchain")]
)
def test_it_imports_no_langchain(command, heavy):
    code = (
        f"import re, sys; from chainkeep.cli import main; main([{command!r}, '.']);"
        f"assert not [name for name in sys.modules if re.match({heavy!r}, name)]"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_ci_check_of_no_files_does_not_pass(tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    assert main(["scan", "empty"]) == 0
    assert main(["scan", "empty", "--fail-on", "legacy"]) == 2
    assert "no .py file" in capsys.readouterr().err
