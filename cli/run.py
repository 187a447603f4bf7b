"""`chainkeep run`: log an unchanged program."""

import argparse
import shlex
import sys
from pathlib import Path

from .errors import UsageError
from .script import add_script_arguments, check_script, run_script

DEFAULT_LOG = "chainkeep.jsonl"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--log", default=DEFAULT_LOG, metavar="FILE", help="append to this (default: %(default)s)"
    )
    parser.add_argument(
        "--no-content", action="store_true", help="leave out inputs, prompts and replies"
    )
    add_script_arguments(parser)


def run(args: argparse.Namespace) -> int:
    check_script(args)
    from ..callbacks.logger import ChainLogger
    from ..callbacks.scope import switch_on

    try:
        _check_log(Path(args.log).expanduser())
        logger = ChainLogger(args.log, content=not args.no_content)
    except OSError as error:
        raise UsageError(f"cannot write {args.log}: {error.strerror}") from None
    switch_on(logger)  # never off: the program's threads and exit handlers outlive its script
    watched = sys.stderr is not None and sys.stderr.isatty()
    code = run_script(args)
    if watched:
        file = "" if args.log == DEFAULT_LOG else f" {shlex.quote(args.log)}"
        print(f"\nTo see what ran: chainkeep logs show{file}", file=sys.stderr)
    return code


def _check_log(log: Path) -> None:
    """A log may share a file with other lines, but these files would be ruined."""
    from ..migration.proof.recording import is_recording

    if log.suffix in (".py", ".ipynb"):
        raise UsageError(f"{log} is source code: --log names the file that events are added to")
    if log.is_file() and is_recording(log):
        raise UsageError(f"{log} is a recording, which a log would damage: choose another name")
