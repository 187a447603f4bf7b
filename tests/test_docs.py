"""Every example in the README and docs runs, and prints what the page says."""

import doctest
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.lines import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?:<!-- requires: (?P<module>\S+) -->\n)?"
    r'(?P<fence>`{3,})(?P<language>\w*)(?: title="(?P<title>[^"]+)")?\n(?P<body>.*?)^(?P=fence)$',
    re.M | re.S,
)
NEXT_BLOCK = "<next block>"


def assert_shows(expected, printed):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(expected, printed, flags), printed


def shell(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "COLUMNS": "100", "PYTHONWARNINGS": "ignore"}
    return subprocess.run(
        command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
    )


def run_console(body, folder):
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", body, re.M):
        done = shell(command, folder)
        assert "Traceback" not in done.stderr or "Traceback" in expected, done.stderr
        if expected.strip():
            assert_shows(expected, done.stdout + (done.stderr if done.returncode else ""))
        else:
            assert done.returncode == 0, done.stderr


def run_python(examples, folder):
    program = f"\nprint({NEXT_BLOCK!r})\n".join(code for code, _ in examples)
    (folder / "page_examples.py").write_text(program, encoding="utf-8")
    done = shell("python page_examples.py", folder)
    assert done.returncode == 0, done.stderr
    for (_, expected), printed in zip(examples, done.stdout.split(NEXT_BLOCK + "\n")):
        if expected is not None:
            assert_shows(expected, printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    text = page.read_text(encoding="utf-8")
    examples, commands, code_end = [], [], None
    for block in BLOCK.finditer(text):
        if block["module"] and not importlib.util.find_spec(block["module"]):
            break
        if block["title"]:
            (tmp_path / block["title"]).parent.mkdir(parents=True, exist_ok=True)
            commands.append(block)
        elif block["language"] == "python":
            examples.append([block["body"], None])
            code_end = block.end()
        elif block["language"] == "console":
            commands.append(block)
        elif block["language"] == "text" and examples and text[code_end : block.start()].isspace():
            examples[-1][1] = block["body"]
    # A page's Python runs first, as one program; its commands may then read what that wrote.
    for block in reversed([block for block in commands if block["title"]]):
        (tmp_path / block["title"]).write_text(block["body"], encoding="utf-8")
    run_python(examples, tmp_path)
    for block in commands:
        if block["title"]:
            (tmp_path / block["title"]).write_text(block["body"], encoding="utf-8")
        else:
            run_console(block["body"], tmp_path)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    "package", ["callbacks", "parsers", "chains", "routers", "migration", "migration.builders"]
)
def test_the_reference_has_every_public_name(package):
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    names = importlib.import_module(f"chainkeep.{package}").__all__
    assert [name for name in names if not re.search(rf"`{name}[`(]", reference)] == []
