"""Whole 0.1.x programs, with nothing changed but where their chains are imported from."""

import json
import shutil
import subprocess
import sys

import pytest

from chainkeep.cli import main
from support.lines import LINE, ROOT

pytestmark = pytest.mark.skipif(LINE != "0.1", reason="their other imports are 0.1's")

PROGRAMS = ROOT / "tests" / "legacy_programs"
NAMES = sorted(path.parent.name for path in PROGRAMS.glob("*/main.py"))
ROUTER = "09_router_from_prompts"


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    folder = shutil.copytree(PROGRAMS, tmp_path_factory.mktemp("wrapped") / "programs")
    assert main(["migrate", str(folder), "--to", "wrappers", "--write"]) == 0
    assert "from chainkeep.chains import" in (folder / NAMES[0] / "main.py").read_text("utf-8")
    runner = ROOT / "tests" / "migration" / "codemod" / "run_programs.py"
    code = f"import runpy, sys; sys.argv[1:] = ['.']; runpy.run_path({str(runner)!r})"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, check=True)
    return {name: result["printed"] for name, result in json.loads(done.stdout).items()}


def expected(name):
    return (PROGRAMS / name / "expected.txt").read_text("utf-8")


@pytest.mark.parametrize("name", [name for name in NAMES if name != ROUTER])
def test_a_program_prints_what_it_printed(printed, name):
    assert printed[name] == expected(name)


def test_the_router_program_differs_only_as_documented(printed):
    before, after = expected(ROUTER).splitlines(), printed[ROUTER].splitlines()
    changed = [old.split(":")[0] for old, new in zip(before[:7], after) if old != new]
    assert changed == ["default again", "unknown desk", "bad JSON, lenient"]
    assert '"history": ""' in after[3]
    for request in set(after[7:]) - set(before):
        assert "could not be used" in request or "Current conversation:\\n\\nHuman" in request
