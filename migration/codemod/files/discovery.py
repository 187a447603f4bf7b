"""Which files belong to a project."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

SUFFIXES = (".py", ".ipynb")
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
FOREIGN_FOLDERS = {
    ".git",
    ".hg",
    ".ipynb_checkpoints",
    "__pycache__",
    "__pypackages__",
    "dist-packages",
    "node_modules",
    "site-packages",
}


def project_root(path: Path) -> Path:
    """Return the folder that holds every file that may use the code at `path`."""
    path = path.resolve()
    start = path if path.is_dir() else path.parent
    # A home folder is often a repository of dotfiles, and never one project.
    too_wide = {Path.home(), Path(path.anchor), Path(tempfile.gettempdir()).resolve()}
    folders = [folder for folder in (start, *start.parents) if folder not in too_wide]
    for folder in folders:
        if (folder / ".git").exists():
            if _git(start, "check-ignore", ".") is None:
                return folder
            folders = folders[: folders.index(folder)]
            break
    for folder in folders:
        if any((folder / name).is_file() for name in PROJECT_FILES):
            return folder
    while (start / "__init__.py").is_file() and start.parent not in too_wide:
        start = start.parent
    return start


def discover(path: Path) -> list[Path]:
    """Return the modules and notebooks at or under `path`, as sorted, resolved paths.

    A folder that cannot be listed is returned too, so that reading it names the cause.
    """
    path = path.resolve()
    if not path.is_dir():
        return [path]
    found = []
    pending = [(path, _ignored(path))]
    while pending:
        folder, ignored = pending.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
        except OSError:
            found.append(folder)
            continue
        if folder != path:
            if not ENVIRONMENT_MARKS.isdisjoint(entries):
                continue
            if ".git" in entries:
                ignored = _ignored(folder)
        for name, entry in entries.items():
            if entry.path in ignored:
                continue
            # A link leads out of `path`, or to a file that is found under its own name.
            if entry.is_dir(follow_symlinks=False) and name not in FOREIGN_FOLDERS:
                pending.append((folder / name, ignored))
            elif name.endswith(SUFFIXES) and entry.is_file(follow_symlinks=False):
                found.append(folder / name)
    return sorted(found)


def _ignored(folder: Path) -> set[str]:
    """Ask git what it ignores under `folder`."""
    query = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listing = _git(folder, *query)
    if listing is None or listing.startswith(b"./\0"):
        # No repository covers this folder. Its .gitignore files still say what is not source.
        with tempfile.TemporaryDirectory() as scratch:
            _git(Path(scratch), "init", "--bare", "--template=")
            listing = _git(folder, f"--git-dir={scratch}", "--work-tree=.", *query)
    return {str(folder / os.fsdecode(name)) for name in (listing or b"").split(b"\0") if name}


def _git(folder: Path, *arguments: str) -> bytes | None:
    """Return what git prints, or None if it fails or is not installed."""
    # A repository's own configuration can name a program to run as its file monitor.
    command = ["git", "-c", "core.fsmonitor=", *arguments]
    # Inside a git hook these point at the hook's repository, whatever the folder.
    inherited = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    try:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout
