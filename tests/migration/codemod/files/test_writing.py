import errno
import os
import signal

import pytest

from chainkeep.migration.codemod.files import read, write_all

NAMES = ["a.py", "b.py", "c.py"]


@pytest.fixture
def changes(tmp_path):
    for name in NAMES:
        (tmp_path / name).write_text("old\n")
    return [(read(tmp_path / name), "new\n") for name in NAMES]


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def before_call(monkeypatch, name, number, action):
    real, calls = getattr(os, name), []

    def call(*arguments):
        calls.append(arguments)
        if len(calls) == number:
            action()
        return real(*arguments)

    monkeypatch.setattr(os, name, call)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_modes_are_kept_and_nothing_is_left_beside(changes, tmp_path):
    modes = [0o755, 0o600, 0o444]
    for name, mode in zip(NAMES, modes):
        (tmp_path / name).chmod(mode)
    write_all(changes)
    assert contents(tmp_path) == dict.fromkeys(NAMES, "new\n")
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in NAMES] == modes


@pytest.mark.parametrize(
    "name, number", [("fsync", 1), ("fsync", 6), ("replace", 1), ("replace", 3)]
)
def test_a_full_disk_changes_no_file(name, number, changes, tmp_path, monkeypatch):
    before_call(monkeypatch, name, number, fill_disk)
    with pytest.raises(OSError, match="No space left"):
        write_all(changes)
    assert contents(tmp_path) == dict.fromkeys(NAMES, "old\n")


@pytest.mark.parametrize("name, result", [("fsync", "old\n"), ("replace", "new\n")])
def test_ctrl_c_changes_all_files_or_none(name, result, changes, tmp_path, monkeypatch):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    before_call(monkeypatch, name, 2, lambda: signal.raise_signal(signal.SIGINT))
    try:
        with pytest.raises(KeyboardInterrupt):
            write_all(changes)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert contents(tmp_path) == dict.fromkeys(NAMES, result)


def test_an_edit_made_meanwhile_is_not_overwritten(changes, tmp_path):
    (tmp_path / "c.py").write_text("mine\n")
    with pytest.raises(OSError, match=r"changed after it was read.*c\.py"):
        write_all(changes)
    assert contents(tmp_path) == {"a.py": "old\n", "b.py": "old\n", "c.py": "mine\n"}


def test_a_link_put_in_a_files_place_is_not_written_through(changes, tmp_path):
    (tmp_path / "c.py").unlink()
    (tmp_path / "c.py").symlink_to("b.py")
    with pytest.raises(OSError, match="changed after it was read"):
        write_all(changes)
    assert contents(tmp_path) == dict.fromkeys(NAMES, "old\n")
