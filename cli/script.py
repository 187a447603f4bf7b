"""Run a user's script or module in this process, as `python` would."""

import argparse
import os
import pkgutil
import re
import runpy
import shlex
import sys
from importlib.machinery import PathFinder
from types import ModuleType

from .errors import UsageError


def add_script_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT names a module")
    parser.add_argument(
        "program",
        nargs=argparse.REMAINDER,
        metavar="SCRIPT [ARGS]",
        help="the program; all that follows it is its own, so put chainkeep's options first",
    )


def check_script(args: argparse.Namespace) -> list[str]:
    """Return the program's command line, unless it names nothing to run."""
    argv: list[str] = args.program[1:] if args.program[:1] == ["--"] else args.program[:]
    if not argv:
        raise UsageError("name a script, or a module with -m")
    if not args.is_module:
        _check_file(argv[0])
    return argv


def _check_file(script: str) -> None:
    if re.fullmatch(r"python[\d.]*(\.exe)?", os.path.basename(script)):
        raise UsageError(f"leave out `{script}`: the program runs in chainkeep's own Python")
    if not os.path.exists(script):
        is_module = script.isidentifier() and PathFinder.find_spec(script)
        hint = f". For the module of that name, write `-m {script}`" if is_module else ""
        raise UsageError(f"no such script: {script}{hint}")
    if script.endswith(".ipynb"):
        command = shlex.join(["-m", "IPython", script])
        raise UsageError(f"a notebook needs IPython and nbformat to run it: write `{command}`")


def run_script(args: argparse.Namespace) -> int:
    """Return the program's exit code, after printing its traceback if it raised."""
    sys.argv = check_script(args)
    try:
        _execute(sys.argv[0], args.is_module)
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        if frames is None and isinstance(error, (ImportError, OSError)):  # it never started
            raise UsageError(str(error)) from None
        if isinstance(error, KeyboardInterrupt):
            raise
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0


def _execute(target: str, is_module: bool) -> None:
    if is_module:
        sys.path[0] = os.getcwd()
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    elif pkgutil.get_importer(target):  # a folder or a zip file with a __main__.py
        runpy.run_path(target, run_name="__main__")
    else:
        # runpy would leave `__file__` relative, and take `__main__` away while threads still run.
        sys.path[0] = os.path.dirname(os.path.realpath(target))
        main = sys.modules["__main__"] = ModuleType("__main__")
        main.__file__ = os.path.abspath(target)
        with open(target, "rb") as file:
            code = compile(file.read(), main.__file__, "exec")
        exec(code, vars(main))
