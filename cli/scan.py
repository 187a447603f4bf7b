"""`chainkeep scan PATH`"""

import argparse

from ..migration.codemod.survey import scan
from . import findings
from .errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    findings.add_shared_arguments(parser)
    parser.add_argument(
        "--fail-on",
        choices=("legacy", "convertible", "faults"),
        help="exit 1 while there are legacy chains, chains that migrate would convert, or faults",
    )


def run(args: argparse.Namespace) -> int:
    findings.check_path(args.path)
    with findings.progress() as progress, findings.no_garbage_collection():
        report = scan(args.path, progress)
    if args.fail_on and not report.files:  # a wrong path must not pass a CI run
        raise UsageError("there is no .py file or notebook to check, outside ignored folders")
    print(findings.as_json(report) if args.format == "json" else findings.as_text(report))
    remaining = {
        "legacy": report.sites,
        "convertible": [site for site in report.sites if site.plan != "kept"],
        "faults": [site for site in report.sites if site.faults],
    }
    return findings.exit_code(args.path, report) or int(bool(remaining.get(args.fail_on)))
