"""The package as a whole: what it ships, and which way its imports point."""

import ast
import configparser
import shutil
import subprocess
import sys
import zipfile
from importlib.util import resolve_name

import pytest

from support.lines import LINE, ROOT

# A folder imports only from those before it.
FOLDERS = ["callbacks", "parsers", "chains", "routers", "migration", "cli"]
SOURCES = sorted(
    path.relative_to(ROOT)
    for folder in FOLDERS
    for path in (ROOT / folder).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
)


def imported_modules(path):
    package = ".".join(["chainkeep", *path.parent.parts])
    for node in ast.walk(ast.parse((ROOT / path).read_bytes())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_one_way():
    backwards = [
        f"{path} imports {module}"
        for path in SOURCES
        if path.suffix == ".py"
        for module in imported_modules(path)
        if module.startswith("chainkeep.")
        and FOLDERS.index(module.split(".")[1]) > FOLDERS.index(path.parts[0])
    ]
    assert backwards == []


def modules_after(code):
    report = "import sys; print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\n{report}"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stderr.split()


@pytest.mark.parametrize("command", ["scan", "migrate", "logs"])
def test_the_commands_that_read_files_import_no_langchain(command, tmp_path):
    shutil.copy(ROOT / "tests/legacy_programs/05_sequential_contract/main.py", tmp_path)
    (tmp_path / "log").touch()
    arguments = ["show", str(tmp_path / "log")] if command == "logs" else [str(tmp_path)]
    loaded = modules_after(f"from chainkeep.cli import main; main({[command, *arguments]})")
    assert f"chainkeep.cli.{command}" in loaded
    assert [name for name in loaded if name.startswith("langchain")] == []


def test_the_builders_import_no_legacy_chain():
    loaded = modules_after("from chainkeep.migration.builders import *")
    assert [name for name in loaded if name.endswith("chains.base")] == []


def test_nothing_required_would_upgrade_a_users_langchain():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    required = setup["options"]["install_requires"]
    assert not any(name in required for name in ("langchain-classic", "langchain-core", "typer"))


@pytest.mark.skipif(LINE != "1", reason="the wheel is the same on every line")
def test_the_wheel_holds_every_source_file_and_runs_the_demo(tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    for name in [*SOURCES, "setup.cfg", "pyproject.toml", "README.md", "LICENSE"]:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, project / name)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=project, check=True, capture_output=True)
    with zipfile.ZipFile(next((project / "dist").iterdir())) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info" not in name}
        wheel.extractall(site)
    assert shipped == {f"chainkeep/{path.as_posix()}" for path in SOURCES}

    demo = "import chainkeep.cli as cli; cli.main(['demo']); print(cli.__file__)"
    done = subprocess.run([sys.executable, "-c", demo], cwd=site, capture_output=True, text=True)
    assert "Same on 1 input" in done.stdout and str(site) in done.stdout, done.stderr
