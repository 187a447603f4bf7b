"""`chainkeep migrate PATH`"""

from __future__ import annotations

import argparse
import os
import re
import sys
from pathlib import Path

from ..callbacks.text import printable
from ..migration.codemod.conversion import NoSuchChain, migrate
from ..migration.codemod.files import diff, project_root, write_all
from . import findings
from .errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    findings.add_shared_arguments(parser)
    parser.add_argument(
        "--to",
        choices=("lcel", "wrappers"),
        default="lcel",
        help="rewrite the chains as LCEL (the default), or only import them from chainkeep",
    )
    parser.add_argument(
        "--target",
        choices=("0.1", "0.2", "0.3", "1"),
        help="the LangChain line to run on (default: 1, or no change with --to wrappers)",
    )
    parser.add_argument(
        "--line",
        type=_line,
        action="append",
        default=[],
        metavar="[CELL:]LINE",
        help="convert only the chain built here, and those that must change with it",
    )
    parser.add_argument("--write", action="store_true", help="change the files, and print no diff")


def _line(text: str) -> tuple[int | None, int]:
    if not (found := re.fullmatch(r"(?:(\d{1,9}):)?(\d{1,9})", text)):
        raise argparse.ArgumentTypeError("give a line, or a notebook's cell and line, as in 4:12")
    return int(found[1]) if found[1] else None, int(found[2])


def run(args: argparse.Namespace) -> int:
    findings.check_path(args.path)
    if args.line and (args.path.is_dir() or args.to == "wrappers"):
        raise UsageError("--line needs PATH to be one file, and does not go with --to wrappers")
    target = args.target or ("1" if args.to == "lcel" else None)
    try:
        with findings.progress() as progress, findings.no_garbage_collection():
            report = migrate(
                args.path, to=args.to, target=target, lines=args.line, progress=progress
            )
        if args.write:
            write_all(report.changes)
    except NoSuchChain as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        cause = printable(f"{error.filename}: {error.strerror}")
        raise UsageError(f"no file was changed. Cannot write {cause}") from None
    patch = b"" if args.write else diff(report.changes, _base(args.path))
    if args.format == "json":
        changed = [findings.relative(source.path) for source, _ in report.changes]
        print(findings.as_json(report, changed=changed, diff=os.fsdecode(patch)))
        return findings.exit_code(args.path, report)
    files = findings.counted(len(report.changes), "file")
    outcome = f"Changed {files}." if args.write else f"{files} would change. Add --write to apply."
    # The diff has standard output to itself, so that it can go straight to `git apply`.
    if sys.stdout.isatty():
        patch = printable(patch.decode(errors="replace")).encode()
    sys.stdout.buffer.write(patch)
    sys.stdout.flush()
    outcome = outcome if report.changes else "Nothing to change."
    print(
        findings.as_text(report), outcome, sep="\n", file=sys.stdout if args.write else sys.stderr
    )
    return findings.exit_code(args.path, report)


def _base(path: Path) -> Path:
    """Return the folder in which `git apply` will find the diff's files."""
    here, root = Path.cwd(), project_root(path)
    is_near = here.is_relative_to(root) or not path.is_absolute()
    return here if is_near and path.resolve().is_relative_to(here) else root
