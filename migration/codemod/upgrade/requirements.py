"""What a project pins, and what the target needs instead."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .notes import Note
from .table import LINES

FILES = (
    "*requirements*.txt",
    "requirements*.in",
    "requirements/*.txt",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "environment.y*ml",
)
# By package, the oldest version on each line and the first one past it.
RANGES = {
    "langchain": ("0.1.20 0.2", "0.2 0.3", "0.3 0.4", "1 2"),
    "langchain-classic": ("", "", "", "1 2"),
    "langchain-community": ("0.0.38 0.1", "0.2 0.3", "0.3 0.4", "0.4 0.5"),
    "langchain-core": ("0.1.52 0.2", "0.2 0.3", "0.3 0.4", "1 2"),
    "langchain-experimental": ("0.0.58 0.0.59", "0.0.59 0.1", "0.3 0.4", "0.4 0.5"),
    "langchain-openai": ("0 0.1.8", "0.1.8 0.2", "0.2 0.4", "1 2"),
    "langchain-text-splitters": ("0 0.1", "0.2 0.3", "0.3 0.4", "1 2"),
    "openai": ("", "1.40", "1.104", "1.109"),
    "pydantic": ("", "", "2.7.4 3", "2.7.4 3"),
    "chainkeep": ("",) * 4,
    "mypy-extensions": ("",) * 4,
}
REQUIREMENT = re.compile(
    r"""(?:^[\s-]*|["'])(?P<name>[a-z][\w-]{1,40})(?:\[[\w,\ -]*\])?\s*
        (?:=\s*(?:\{\s*version\s*=\s*)?["']|\()?
        (?P<bounds>(?:\s*[<>=~^!]{0,3}\s*\d[\w.*]{0,20}\s*,?){0,4})(?=[\s"');*\#]|$)""",
    re.VERBOSE | re.IGNORECASE,
)
Version = tuple[int, ...]


class Pin(NamedTuple):
    path: Path
    line: int
    package: str
    lowest: Version
    limit: Version
    """The first version that the pin excludes."""


def read_pins(root: Path, files: Iterable[Path]) -> list[Pin]:
    """Return the requirements listed in `root`, and in the folders between it and `files`."""
    folders = {folder for file in files for folder in file.parents if folder.is_relative_to(root)}
    paths = {path for folder in {root, *folders} for name in FILES for path in folder.glob(name)}
    pins: list[Pin] = []
    for path in sorted(filter(Path.is_file, paths)):
        with suppress(OSError):  # the note that lists all that is needed still appears
            pins += _pins(path, path.read_text(encoding="utf-8-sig", errors="replace"))
    return pins


def source_line(pins: Iterable[Pin]) -> str:
    """Return the line that a project is on. One that does not say is taken to be on 0.1."""
    lowest = min((pin.lowest for pin in pins if pin.package == "langchain"), default=())
    return [line for line in LINES if line == "0.1" or _version(line) <= lowest][-1]


def advice(pins: list[Pin], needed: Collection[str], target: str) -> Iterator[Note]:
    """Name each pin that excludes the target, then the packages that no file lists."""
    for pin in pins:
        oldest, *past = map(_version, _range(pin.package, target) or ["0"])
        if pin.limit <= oldest or (past and pin.lowest >= past[0]):
            yield Note(pin.path, pin.line, "requirement", f"change to {_spec(pin.package, target)}")
    if missing := sorted(set(needed).intersection(RANGES) - {pin.package for pin in pins}):
        specs = " ".join(f'"{_spec(package, target)}"' for package in missing)
        yield Note(None, None, "requirement", f"add to the project's requirements: {specs}")


def _pins(path: Path, text: str) -> Iterator[Pin]:
    for number, line in enumerate(text.split("\n"), 1):
        for found in REQUIREMENT.finditer(line.partition("#")[0].strip()):
            package = found["name"].lower().replace("_", "-")
            if package in RANGES:
                yield Pin(path, number, package, *_bounds(found["bounds"]))


def _bounds(bounds: str) -> tuple[Version, Version]:
    lowest: Version = ()
    limits: list[Version] = [(10**9,)]
    for operator, number, star in re.findall(r"([<>=~^!]*)\s*(\d+(?:\.\d+)*)(\.\*)?\w*", bounds):
        parts = [int(part) for part in number.split(".")]
        if operator == "<":
            limits.append(_version(number))
        elif operator not in (">", ">=", "!="):
            # How many leading parts the operator holds still.
            first = next((index for index, part in enumerate(parts) if part), len(parts) - 1)
            held = {"^": first + 1, "~": 2, "~=": len(parts) - 1}.get(
                operator, len(parts) if star else 4
            )
            *start, last = [*parts, 0, 0, 0][: max(held, 1)]
            limits.append((*start, last + 1))
        if operator not in ("<", "<=", "!="):
            lowest = max(lowest, _version(number))
    return lowest, min(limits)


def _version(number: str) -> Version:
    return tuple(map(int, re.sub(r"(\.0)+$", "", number).split(".")))


def _range(package: str, target: str) -> list[str]:
    return RANGES[package][LINES.index(target)].split()


def _spec(package: str, target: str) -> str:
    bounds = zip((">=", "<"), _range(package, target))
    return package + ",".join(sign + number for sign, number in bounds if number != "0")
