import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from chainkeep.cli import COMMANDS, main


@pytest.fixture
def ending(capsys):
    def call(*words):
        with pytest.raises(SystemExit) as stop:
            main(words)
        return stop.value.code, "".join(capsys.readouterr())

    return call


def test_without_a_command_the_commands_are_listed(ending):
    code, printed = ending()
    assert code == 2
    assert set(COMMANDS) <= set(printed.split())


def test_the_version_names_the_langchain_in_use(ending):
    expected = f"chainkeep {version('chainkeep')}, with LangChain {version('langchain')}\n"
    assert ending("--version") == (0, expected)


def test_a_wrong_flag_shows_the_flags_of_its_command(ending):
    code, printed = ending("migrate", ".", "--wirte")
    assert code == 2
    assert "[--write]" in printed
    assert "chainkeep migrate: error: unrecognized arguments: --wirte" in printed


@pytest.mark.parametrize("words", [["--write"], ["--write", "migrate", "."], ["migarte"]])
def test_a_wrong_first_word_is_named(ending, words):
    code, printed = ending(*words)
    assert code == 2
    assert words[0] in printed.splitlines()[-1]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk_ends_in_a_message(tmp_path):
    (tmp_path / "app.py").write_text("print(1)")
    command = [sys.executable, "-m", "chainkeep.cli", "scan", str(tmp_path)]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "chainkeep scan: [Errno 28] No space left on device\n"
