"""Run a user's script or module in this process, as `python` would."""

import argparse
import os
import runpy
import sys
import traceback

from .errors import UsageError


def add_script_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT names a module")
    parser.add_argument("program", nargs=argparse.REMAINDER, metavar="SCRIPT [ARGS]")


def run_script(args: argparse.Namespace) -> int:
    """Return the program's exit code, after printing its traceback if it raised."""
    if not args.program:
        raise UsageError("name a script, or a module with -m")
    target = args.program[0]
    if not args.is_module and not os.path.exists(target):
        raise UsageError(f"no such script: {target}")
    sys.argv = list(args.program)
    try:
        if args.is_module:
            sys.path[0] = os.getcwd()
            runpy.run_module(target, run_name="__main__", alter_sys=True)
        else:
            sys.path[0] = os.path.dirname(os.path.realpath(target))
            runpy.run_path(target, run_name="__main__")
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    return 0
