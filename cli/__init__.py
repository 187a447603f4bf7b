"""The `chainkeep` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Optional

from .errors import UsageError

__all__ = ["main"]

# Each is a module here with `add_arguments(parser)` and `run(args)`.
COMMANDS = {
    "demo": "run the support-ticket workflow, end to end",
    "run": "log an unchanged program",
    "logs": "read logs",
    "scan": "list a project's legacy chains, and what would happen to each",
    "migrate": "rewrite a project's legacy chains as LCEL",
    "record": "save a run's model requests, replies and output",
    "verify": "replay a recording, and fail if anything differs",
}


def main(argv: Optional[Sequence[str]] = None) -> int:
    try:
        return _run(_parse(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:
        return 130


def _run(args: argparse.Namespace) -> int:
    try:
        code: int = args.run(args)
        sys.stdout.flush()
    except UsageError as error:
        print(f"chainkeep {args.command}: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # `| head`
        _drop_output()
        return 141
    except OSError as error:  # such as a full disk
        print(f"chainkeep {args.command}: {error}", file=sys.stderr)
        _drop_output()
        return 2
    return code


def _drop_output() -> None:
    """Python would fail again when it flushes at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="chainkeep",
        description="Keep LangChain 0.1 chains running, see what they do, and move them to LCEL.",
        epilog="`chainkeep COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="store_true", help="show the installed versions")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:  # the others' imports would only slow this one down
            command = import_module(f".{name}", __name__)
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    args, unknown = parser.parse_known_args(argv)
    if unknown:  # argparse would show the usage of `chainkeep`, without the command's options
        addressed = commands.choices.get(args.command, parser)
        addressed.error(f"unrecognized arguments: {' '.join(unknown)}")
    if args.version:
        print(_versions())
        parser.exit()
    if "run" not in args:
        parser.exit(2, parser.format_help())
    return args


def _versions() -> str:
    from importlib.metadata import version  # slow to import

    return f"chainkeep {version('chainkeep')}, with LangChain {version('langchain')}"
