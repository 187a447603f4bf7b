"""`chainkeep record`: save a run's model requests, replies and output."""

import argparse
import sys
from pathlib import Path

from .errors import UsageError
from .script import add_script_arguments, check_script, run_script


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="the recording to write"
    )
    parser.add_argument(
        "--reuse",
        type=Path,
        metavar="FILE",
        help="take replies from this recording, and call a model only for new requests",
    )
    add_script_arguments(parser)


def run(args: argparse.Namespace) -> int:
    check_script(args)
    from ..migration.proof.record import record
    from ..migration.proof.recording import RecordingError

    try:
        code, summary = record(lambda: run_script(args), args.output, args.reuse)
    except RecordingError as error:
        raise UsageError(str(error)) from None
    print(summary, file=sys.stderr)
    return code
