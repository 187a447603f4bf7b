"""What `verify` tells someone who is halfway through an upgrade."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest

APP = """
import asyncio, os
from langchain_core.language_models import FakeListChatModel

if os.environ["PROMPT"] == "gone":
    import langchain.no_such_module
model = FakeListChatModel(responses=["Yes"])
print(asyncio.run(model.ainvoke([(os.environ["ROLE"], os.environ["PROMPT"])])).content)
"""
RECORDED = "Use the context. \nIt is 10:15."


@pytest.fixture(scope="module")
def verify(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgrade")
    (folder / "app.py").write_text(APP)

    def chainkeep(words, prompt, role="human"):
        command = [sys.executable, "-m", "chainkeep.cli", *words, "app.py"]
        environment = {**os.environ, "PROMPT": prompt, "ROLE": role}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    assert chainkeep(["record", "-o", "run.jsonl"], RECORDED)[0] == 0
    return lambda prompt, *options, **more: chainkeep(
        ["verify", "run.jsonl", *options], prompt, **more
    )


def test_dropped_spaces_fail_until_they_are_accepted(verify):
    trimmed = RECORDED.replace(" \n", "\n")
    code, printed = verify(trimmed)
    assert code == 1
    assert "--ignore-in-prompts ' +$'" in printed

    code, printed = verify(trimmed, "--ignore-in-prompts", " +$")
    assert code == 0
    assert f"replayed on {version('langchain')}." in printed


def test_what_a_pattern_does_not_match_still_counts(verify):
    code, printed = verify("Use no context. \nIt is 11:40.", "--ignore-in-prompts", r"\d+:\d+")
    assert code == 1
    assert "differs at messages[0].content" in printed
    assert "11:40" not in printed and "--ignore-in-prompts" not in printed


def test_a_pattern_never_hides_a_role(verify):
    code, printed = verify(RECORDED, "--ignore-in-prompts", ".", role="system")
    assert code == 1
    assert "differs at messages[0].role" in printed


def test_a_failed_import_points_to_migrate(verify):
    code, printed = verify("gone")
    assert code == 1
    assert "run `chainkeep migrate . --write`" in printed


def test_a_changed_async_request_is_no_error_of_langchains(verify):
    code, printed = verify("Something else")
    assert code == 1
    assert "Traceback" not in printed
