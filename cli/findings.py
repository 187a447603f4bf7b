"""Prints what `scan` and `migrate` found."""

from __future__ import annotations

import argparse
import gc
import json
import os
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..callbacks.text import printable
from ..migration.codemod.report import Remark, Report, SiteReport, Spot
from ..migration.codemod.survey import Progress
from .errors import UsageError

PLANS = {"lcel": "as plain LCEL", "builder": "with builders", "wrapper": "wrapped", "kept": "kept"}
QUIET_SECONDS = 2
MOST_PLACES_LISTED = 5


def add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a folder, .py file or notebook")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def check_path(path: Path) -> None:
    if not os.path.exists(path):
        raise UsageError(f"{printable(str(path))} does not exist")
    if not path.is_dir() and not (path.is_file() and path.suffix in (".py", ".ipynb")):
        raise UsageError(f"{printable(str(path))} is not a folder, a .py file or a notebook")


def exit_code(path: Path, report: Report) -> int:
    """An unreadable file does not stop the others, but it fails a run on that file alone."""
    is_unread = any(remark.spot and remark.spot.cell is None for remark in report.unread)
    return 2 if is_unread and not path.is_dir() else 0


@contextmanager
def progress() -> Iterator[Progress]:
    """Show how far a long run is: in place on a terminal, and now and then in a log."""
    is_terminal = sys.stderr.isatty()
    due, shown = time.monotonic() + QUIET_SECONDS, False

    def show(stage: str, done: int, total: int) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + (0.1 if is_terminal else 10), True
            line = f"{stage}: {done} of {total} files"
            print(
                f"\r\x1b[K{line}" if is_terminal else f"{line}\n",
                end="",
                file=sys.stderr,
                flush=True,
            )

    try:
        yield show
    finally:
        if shown and is_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """The analysis keeps all that it makes, and looking for garbage in it would double its time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # or the search would only be put off until the process ends
        gc.enable()


def as_json(report: Report, **extra: object) -> str:
    def site(entry: SiteReport) -> dict[str, object]:
        return {
            **_fields(entry.spot),
            "class": entry.name,
            "plan": entry.plan,
            "reason": entry.reason,
            "detail": entry.detail,
            "cause": entry.cause and _fields(entry.cause),
            "advice": entry.advice,
            "faults": entry.faults,
        }

    def remark(entry: Remark) -> dict[str, object]:
        return {**_fields(entry.spot), "code": entry.code, "message": entry.message}

    plans = {"lcel": 0, "builder": 0, "kept": 0, **report.plans}
    faults = sum(len(entry.faults) for entry in report.sites)
    document = {
        "sites": list(map(site, report.sites)),
        "summary": {"files": report.files, "sites": len(report.sites), **plans, "faults": faults},
        "notes": list(map(remark, report.notes)),
        "unread": list(map(remark, report.unread)),
        **extra,
    }
    return json.dumps(document, indent=2)


def _fields(spot: Spot | None) -> dict[str, object]:
    if spot is None:
        return {"path": None, "line": None, "cell": None}
    return {"path": relative(spot.path), "line": spot.line, "cell": spot.cell}


def as_text(report: Report) -> str:
    sections = [_sites(report), _advice(report), _remarks("Notes", report.notes)]
    sections += [_remarks("Not read", report.unread), _summary(report)]
    blocks = ("\n".join(lines) for lines in sections)
    return printable("\n\n".join(filter(None, blocks))).encode(errors="backslashreplace").decode()


def _sites(report: Report) -> Iterator[str]:
    width = min(max((len(site.name) for site in report.sites), default=0), 28)
    places = [_place(site.spot) for site in report.sites]
    indent = min(max(map(len, places), default=0), 40)
    for place, site in zip(places, report.sites):
        line = f"{place:{indent}}  {site.name:{width}}  {site.plan:7}"
        if site.detail:
            line += f"  {site.reason}: {site.detail}"
        yield line.rstrip() + (f" ({_place(site.cause)})" if site.cause else "")
        for fault in site.faults:
            yield textwrap.indent(f"fault: {fault}", "    ")


def _advice(report: Report) -> Iterator[str]:
    kept = Counter((s.reason, s.advice) for s in report.sites if s.plan == "kept" and s.advice)
    if kept:
        yield "To convert the kept chains"
    for (reason, advice), count in kept.most_common():
        yield f"  {reason} ({count}): {advice}"


def _remarks(title: str, remarks: list[Remark]) -> Iterator[str]:
    places: dict[str, list[str]] = {}
    for spot, _, message in remarks:
        places.setdefault(message, []).extend([_place(spot)] if spot else [])
    if places:
        yield title
    for message, found in places.items():
        yield textwrap.indent(message, "  ")
        if more := found[MOST_PLACES_LISTED:]:
            found = [*found[:MOST_PLACES_LISTED], f"{len(more)} more"]
        if found:
            yield f"    at {', '.join(found)}"


def _summary(report: Report) -> Iterator[str]:
    files = counted(report.files, "file")
    if not report.sites:
        yield f"No legacy chains in {files}."
        return
    plans = ", ".join(
        f"{report.plans[plan]} {words}" for plan, words in PLANS.items() if report.plans[plan]
    )
    faults = sum(len(site.faults) for site in report.sites)
    ending = f" {counted(faults, 'wiring fault')}." if faults else ""
    yield f"{counted(len(report.sites), 'legacy chain')} in {files}: {plans}.{ending}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def relative(path: Path) -> str:
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def _place(spot: Spot) -> str:
    cell = f"cell {spot.cell}" if spot.cell else None
    parts = [relative(spot.path).replace("\n", "\\n"), cell, str(spot.line or "")]
    return ":".join(filter(None, parts))
