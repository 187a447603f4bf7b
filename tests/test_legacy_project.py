"""The README's walk: record on 0.1.20, migrate, and verify on 1.x with no server."""

import json
import os
import shutil
import subprocess

import pytest

from support.lines import LINE, ROOT, python_for
from support.models import digest
from support.server import OpenAIServer


def answer(prompt):
    if "<< CANDIDATE PROMPTS >>" not in prompt:
        return digest(prompt)
    ticket = prompt.partition("<< INPUT >>")[2].partition("<<")[0].strip()
    route = {"destination": "billing" if "charged" in ticket else "technical"}
    return f"```json\n{json.dumps({**route, 'next_inputs': ticket})}\n```"


@pytest.mark.skipif(LINE != "1", reason="it drives both lines, so once is enough")
def test_the_example_is_recorded_migrated_and_verified(tmp_path):
    project = shutil.copytree(ROOT / "examples" / "legacy_project", tmp_path / "project")
    readme = (ROOT / "README.md").read_text(encoding="utf-8")

    def chainkeep(line, command):
        assert f"chainkeep {command} " in readme or "--fail-on" in command
        environment = {**os.environ, "OPENAI_API_BASE": server.url, "OPENAI_API_KEY": "local"}
        arguments = [python_for(line), "-m", "chainkeep.cli", *command.split()]
        done = subprocess.run(
            arguments, cwd=project, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    with OpenAIServer(answer) as server:
        code, printed = chainkeep("0.1", "record -o before.jsonl app.py")
    assert (code, len(server.requests)) == (0, 11), printed
    assert chainkeep("1", "verify before.jsonl app.py")[0] == 1

    assert chainkeep("0.1", "migrate . --write")[0] == 0
    assert chainkeep("1", "scan . --fail-on legacy")[0] == 0
    code, printed = chainkeep("1", "verify before.jsonl app.py")
    assert code == 0, printed

    desks = project / "desks.py"
    desks.write_text(desks.read_text().replace("in one line", "briefly"))
    code, printed = chainkeep("1", "verify before.jsonl app.py")
    assert code == 1
    assert "briefly" in printed


VERBOSE_APP = """\
from langchain.chains import ConversationChain
from langchain_core.language_models import FakeListLLM

chain = ConversationChain(llm=FakeListLLM(responses=["Hello."]), verbose=True)
print(chain.predict(input="Hi."))
"""


@pytest.mark.skipif(LINE != "1", reason="it drives both lines, so once is enough")
def test_what_a_verbose_chain_prints_is_verified_across_lines(tmp_path):
    (tmp_path / "app.py").write_text(VERBOSE_APP)
    for line, command in [
        ("0.1", "record -o before.jsonl app.py"),
        ("0.1", "migrate app.py --write"),
        ("1", "verify before.jsonl app.py"),
    ]:
        arguments = [python_for(line), "-m", "chainkeep.cli", *command.split()]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "Prompt after formatting" in done.stdout
