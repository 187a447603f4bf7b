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
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="chainkeep",
        description="Keep LangChain 0.1 chains running, see what they do, and move them to LCEL.",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:  # the others' imports would only slow this one down
            command = import_module(f".{name}", __name__)
            command.add_arguments(subparser)
    args = parser.parse_args(argv)
    try:
        code: int = command.run(args)
        sys.stdout.flush()
    except UsageError as error:
        print(f"chainkeep {args.command}: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # `| head`: Python would fail again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return code
