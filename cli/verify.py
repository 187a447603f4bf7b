"""`chainkeep verify`: replay a recording, and fail if anything differs."""

import argparse
import re
import sys
from functools import partial
from pathlib import Path

from .errors import UsageError
from .script import add_script_arguments, check_script, run_script


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _add_options(parser)
    parser.add_argument("recording", type=Path, metavar="FILE", help="what `record` wrote")
    add_script_arguments(parser)


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ignore",
        type=_pattern,
        action="append",
        default=[],
        metavar="REGEX",
        help="leave out of the comparison what this matches in a line of output",
    )
    parser.add_argument(
        "--ignore-in-prompts",
        type=partial(_pattern, flags=re.MULTILINE),
        action="append",
        default=[],
        metavar="REGEX",
        help="the same for the text of requests, where ^ and $ match at each line",
    )
    parser.add_argument(
        "--any-order", action="store_true", help="allow the lines of output in any order"
    )


def run(args: argparse.Namespace) -> int:
    # argparse leaves all that follows FILE to the program, even `-m` and our own options.
    rest = argparse.ArgumentParser(prog="chainkeep verify FILE")
    _add_options(rest)
    add_script_arguments(rest)
    if not args.is_module:
        rest.parse_args(args.program, args)
    check_script(args)
    from ..migration.proof.recording import RecordingError
    from ..migration.proof.verify import verify

    try:
        same, summary = verify(
            lambda: run_script(args),
            args.recording,
            args.ignore,
            args.any_order,
            args.ignore_in_prompts,
        )
    except RecordingError as error:
        raise UsageError(str(error)) from None
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    print(summary, flush=True)
    return 0 if same else 1


def _pattern(text: str, flags: int = 0) -> re.Pattern[str]:
    try:
        return re.compile(text, flags)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from None
