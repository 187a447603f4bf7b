"""Whole programs print the same, and send the same requests, once migrated for this line."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from chainkeep.migration.codemod.conversion import migrate
from chainkeep.migration.codemod.files import write_all
from chainkeep.migration.proof.verify import with_plain_headings
from support.lines import LINE, ROOT, python_for

HERE = Path(__file__).parent
LEGACY = ROOT / "tests" / "legacy_programs"
ORDINARY = HERE / "programs"


def names(folder):
    return sorted(script.parent.name for script in folder.glob("*/main.py"))


def run(folder, python=sys.executable):
    environment = {**os.environ, "PYTHONPATH": str(LEGACY), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [python, str(HERE / "run_programs.py"), str(folder)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    for result in results.values():
        result["printed"] = with_plain_headings(result["printed"])
    return results


def copy_of_programs(folder):
    for source in LEGACY, ORDINARY:
        shutil.copytree(source, folder, dirs_exist_ok=True)
    return folder


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    folder = copy_of_programs(tmp_path_factory.mktemp("lcel"))
    report = migrate(folder, target=LINE)
    write_all(report.changes)
    return SimpleNamespace(folder=folder, report=report, results=run(folder))


@pytest.fixture(scope="module")
def originals():
    results = run(ORDINARY, python_for("0.1"))
    if LINE == "0.2":  # its own handler fails to print this heading, for stock chains too
        for result in results.values():
            result["printed"] = re.sub(r"\n\n\S+> Entering new .*\n", "", result["printed"])
    return results


def plans(migrated, name):
    return [s.plan for s in migrated.report.sites if migrated.folder / name in s.spot.path.parents]


@pytest.mark.parametrize("name", names(LEGACY))
def test_a_legacy_program_prints_what_it_did(migrated, name):
    expected = (LEGACY / name / "expected.txt").read_text()
    printed = migrated.results[name]["printed"]
    if name.startswith("13") and LINE in ("0.3", "1"):
        notes = [n for n in migrated.report.notes if n.spot and n.spot.path.parent.name == name]
        assert any("prompt" in note.code for note in notes)
        # The default prompt lost a space and gained an apostrophe, and each reply is its hash.
        expected, printed = (re.sub(r"-[0-9a-f]{6}|[ ']", "", text) for text in (expected, printed))
    assert printed == expected
    # LangChain's summary memory builds an LLMChain of its own.
    remaining = {"08": {"LLMChain"}, "14": {"RedraftChain"}}.get(name[:2], set())
    assert set(migrated.results[name]["legacy"]) == remaining


@pytest.mark.parametrize("name", names(ORDINARY))
def test_an_ordinary_program_prints_what_it_did(migrated, originals, name):
    assert "Traceback" not in originals[name]["printed"]
    assert originals[name]["legacy"]
    assert migrated.results[name]["printed"] == originals[name]["printed"]
    assert bool(migrated.results[name]["legacy"]) == ("kept" in plans(migrated, name))


@pytest.mark.parametrize("name", names(ORDINARY))
def test_each_chain_gets_the_plan_that_its_program_names(migrated, name):
    stated = re.match(r'"""Plans: (.*)"""', (ORDINARY / name / "main.py").read_text())[1]
    assert plans(migrated, name) == stated.split()


def test_a_second_run_changes_nothing(migrated):
    assert migrate(migrated.folder, target=LINE).changes == []


def test_the_wrappers_run_the_ordinary_programs_and_then_convert(tmp_path, originals):
    shutil.copytree(ORDINARY, tmp_path, dirs_exist_ok=True)
    shutil.copy(LEGACY / "fake_models.py", tmp_path)
    for to in ("wrappers", "lcel"):
        write_all(migrate(tmp_path, to=to, target=LINE).changes)
        assert "chainkeep" in (tmp_path / "translator" / "main.py").read_text()
        printed = {name: result["printed"] for name, result in run(tmp_path).items()}
        assert printed == {name: result["printed"] for name, result in originals.items()}
