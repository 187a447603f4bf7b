import json
import signal
import subprocess
import sys
from textwrap import dedent

import pytest

CHAINKEEP = [sys.executable, "-m", "chainkeep.cli"]
PREAMBLE = """
import os, sys, time
from langchain_core.runnables import RunnableLambda
shout = RunnableLambda(str.upper, name="shout")
"""
WAITS = """
def wait(_):
    print("waiting", flush=True)
    time.sleep(60)
(shout | wait).invoke("x")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(folder, source, name="app.py", preamble=PREAMBLE):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(preamble + dedent(source))


def call(*command, stdin=""):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def events(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("target", [["src/app.py"], ["-m", "src.app"]])
def test_a_program_sees_what_python_would_show_it(folder, target):
    source = """
        import os, sys
        print(__name__, __file__, sys.argv, sys.path[0], input(), sys.modules[__name__].__file__)
        print("a warning", file=sys.stderr)
        sys.exit(3)
    """
    write(folder, source, "src/app.py", preamble="")
    command = [*target, "--log", "mine", "-m", "--", "-h"]
    ours = call(*CHAINKEEP, "run", *command, stdin="typed")
    assert ours == call(sys.executable, *command, stdin="typed")
    assert ours[0] == 3


@pytest.mark.parametrize("source", ["def f(): raise ValueError('no')\nf()", "def (", "exit('bye')"])
def test_a_failure_reads_as_under_python(folder, source):
    write(folder, source, preamble="")
    assert call(*CHAINKEEP, "run", "app.py") == call(sys.executable, "app.py")


def test_chains_are_logged_in_tasks_late_threads_and_exit_handlers(folder):
    source = """
        import asyncio, atexit, threading
        os.chdir("/")
        asyncio.run(shout.ainvoke("task"))
        threading.Thread(
            target=lambda: (threading.main_thread().join(), shout.invoke("thread"))
        ).start()
        atexit.register(shout.invoke, "exit")
    """
    write(folder, source)
    assert call(*CHAINKEEP, "run", "--log", "logs/run.jsonl", "app.py") == (0, "", "")
    outputs = [e["outputs"] for e in events(folder / "logs/run.jsonl") if "outputs" in e]
    assert outputs == ["TASK", "THREAD", "EXIT"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a script"),
        (["absent.py"], "no such script: absent.py"),
        (["python3", "app.py"], "leave out `python3`"),
        ([sys.executable, "app.py"], "leave out"),
        (["pytest", "-q"], "write `-m pytest`"),
        (["my notes.ipynb"], "write `-m IPython 'my notes.ipynb'`"),
        (["-m", "absent"], "No module named absent"),
        (["--log", ".", "-m", "this"], "cannot write .: Is a directory"),
    ],
)
def test_a_wrong_call_exits_with_2(folder, arguments, message):
    (folder / "my notes.ipynb").write_text('{"cells": [], "metadata": null}')
    code, _, error = call(*CHAINKEEP, "run", *arguments)
    assert code == 2
    assert message in error and "Traceback" not in error


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("other.py", "print(1)\n", "is source code"),
        ("before.jsonl", '{"format": "chainkeep-recording", "version": 1}\n', "is a recording"),
    ],
)
def test_a_log_is_not_added_to_a_file_that_it_would_ruin(folder, name, text, message):
    write(folder, "shout.invoke('x')")
    (folder / name).write_text(text)
    code, _, error = call(*CHAINKEEP, "run", "--log", name, "app.py")
    assert (code, (folder / name).read_text()) == (2, text)
    assert message in error


@pytest.mark.parametrize(
    ("sent", "code", "mark"),
    [
        (signal.SIGKILL, -9, "never ended: the run stopped here"),
        (signal.SIGINT, 130, "cancelled here"),
    ],
)
def test_the_log_shows_where_a_run_was_stopped(folder, sent, code, mark):
    write(folder, WAITS)
    with subprocess.Popen(
        [*CHAINKEEP, "run", "app.py"],
        stdout=subprocess.PIPE,
        # A test run in the background would pass on its own deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(sent)
    assert process.returncode == code

    _, shown, remarks = call(*CHAINKEEP, "logs", "show")
    assert shown.count(mark) == 1
    assert mark in shown.partition("└─ wait")[2]
    assert not remarks


def test_a_log_that_cannot_grow_does_not_stop_the_program(folder):
    source = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        print(*shout.batch(list("abcdef")))
    """
    write(folder, source)
    code, printed, error = call(*CHAINKEEP, "run", "app.py")

    assert (code, printed) == (0, "A B C D E F\n")
    assert error.count("events are lost") == 1
    assert 0 < len(events(folder / "chainkeep.jsonl")) < 12
