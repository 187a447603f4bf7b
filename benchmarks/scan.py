"""`scan` beside LibCST's parser, and both commands on a project ten times as large.

It reads the projects in the folder that CHAINKEEP_TREES names, or else the tests' programs.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import libcst

from chainkeep.cli.findings import no_garbage_collection
from chainkeep.migration.codemod.conversion import migrate
from chainkeep.migration.codemod.files import UnreadableSource, discover, read
from chainkeep.migration.codemod.survey import scan

from .harness import Ratio, best_times

TESTS = Path(__file__).resolve().parents[1] / "tests"
PROGRAMS = [TESTS / "legacy_programs", TESTS / "migration" / "codemod" / "programs"]


def copy_sources(trees: list[Path], folder: Path) -> None:
    for tree in trees:
        for path in discover(tree):
            copy = folder / tree.name / path.relative_to(tree.resolve())
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


def as_the_command(command: Callable[[Path], object], folder: Path) -> None:
    with no_garbage_collection():
        command(folder)


def measure() -> Iterator[Ratio]:
    named = os.environ.get("CHAINKEEP_TREES")
    trees = sorted(filter(Path.is_dir, Path(named).iterdir())) if named else PROGRAMS
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        for folder in small, *(large / str(number) for number in range(10)):
            copy_sources(trees, folder)
        texts = []
        for path in discover(small):
            with contextlib.suppress(UnreadableSource):
                texts.append(read(path).text)

        def parse() -> None:
            for text in texts:
                with contextlib.suppress(libcst.ParserSyntaxError):
                    libcst.parse_module(text)

        times = best_times(partial(as_the_command, scan, small), parse, rounds=3)
        yield Ratio(f"scan, {len(texts)} files", "libcst.parse_module", *times, 0.5)
        for command in scan, migrate:
            jobs = (partial(as_the_command, command, folder) for folder in (large, small))
            ours, one = best_times(*jobs, rounds=1)
            title = f"{command.__name__}, ten copies"
            yield Ratio(title, "ten times one copy", ours, 10 * one, 1.5)
