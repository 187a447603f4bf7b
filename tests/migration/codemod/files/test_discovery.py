import subprocess

import pytest

from chainkeep.migration.codemod.files import discover, project_root


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def found(folder):
    return [path.relative_to(folder).as_posix() for path in discover(folder)]


def test_environments_are_known_by_their_contents(tmp_path):
    make(tmp_path, "tools/pyvenv.cfg", "tools/a.py", "conda/conda-meta/x", "conda/a.py")
    make(tmp_path, "lib/site-packages/a.py", ".ipynb_checkpoints/a.ipynb", "notes.txt")
    make(tmp_path, "env/a.py", "b.ipynb")
    assert found(tmp_path) == ["b.ipynb", "env/a.py"]


@pytest.mark.parametrize("is_repository", [True, False])
def test_ignored_files_are_skipped_unless_named(is_repository, tmp_path):
    make(tmp_path, "a.py", "build/a.py", "src/a_gen.py", "src/keep_gen.py")
    (tmp_path / ".gitignore").write_text("build/\n*_gen.py\n!keep_gen.py\n")
    if is_repository:
        subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert found(tmp_path) == ["a.py", "src/keep_gen.py"]
    assert found(tmp_path / "build") == ["a.py"]
    assert discover(tmp_path / "src/a_gen.py") == [tmp_path / "src/a_gen.py"]


def test_links_are_not_followed(tmp_path):
    make(tmp_path, "project/a.py", "outside/b.py")
    for name, target in {"b.py": "outside/b.py", "out": "outside", "loop": "project"}.items():
        (tmp_path / "project" / name).symlink_to(tmp_path / target)
    assert found(tmp_path / "project") == ["a.py"]


@pytest.mark.parametrize(
    "mark", [".git/HEAD", "pyproject.toml", "requirements.txt", "app/__init__.py"]
)
def test_the_project_around_a_file(mark, tmp_path):
    make(tmp_path / "project", "app/a.py", mark)
    assert project_root(tmp_path / "project/app/a.py") == tmp_path / "project"
