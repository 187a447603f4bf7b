"""Run a whole program with its models on a tape. The process is good for nothing else after."""

import atexit
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Callable, NamedTuple, Optional

from .console import Console
from .guards import guard_children
from .interception import intercepting
from .recording import Ending, RecordingError
from .redaction import RedactedTape, Redactor
from .tape import Player, Tape

Program = Callable[[], int]  # returns the exit code

_STOPS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
_for_good = ExitStack()  # never closed: a daemon thread may call a model at any time


class Run(NamedTuple):
    output: str
    typed: list[str]
    ending: Optional[Ending]  # none if it was interrupted
    child_called: bool


def run_on_tape(
    program: Program, tape: Tape, redactor: Redactor, answers: Optional[list[str]] = None
) -> Run:
    try:
        folder = Path(tempfile.mkdtemp(prefix="chainkeep-"))
        child_called = guard_children(folder, is_replay=isinstance(tape, Player))
    except OSError as error:
        raise RecordingError(f"cannot write a temporary file: {error.strerror}") from None
    _prepare_pytest()
    _for_good.enter_context(intercepting(RedactedTape(tape, redactor)))
    console, ending, process = Console(answers), None, os.getpid()
    try:
        with suppress(KeyboardInterrupt), _noting_stops() as stops, console.capturing():
            code = program()
            _finish_as_python_does()
            if os.getpid() != process:  # a forked child, which has no recording to speak for
                os._exit(code)
            ending = None if stops else Ending(code, console.exception)
        redactor.learn({})
        return Run(console.take(), console.typed, ending, child_called())
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _prepare_pytest() -> None:
    plugins = [os.environ.get("PYTEST_PLUGINS"), f"{__package__}.pytest_plugin"]
    os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, plugins))
    # LangChain has imported these plugins before pytest could, and a strict suite fails on
    # pytest's warning about that.
    for name in {"anyio", "langsmith"} & sys.modules.keys():
        sys.modules[name].__doc__ = f"{sys.modules[name].__doc__}\n\nPYTEST_DONT_REWRITE"


def _finish_as_python_does() -> None:
    """Wait for the program's threads and run its exit handlers, which may print or call a model."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()


@contextmanager
def _noting_stops() -> Iterator[list[int]]:
    """Note Ctrl-C even if the program catches it, as pytest does. Afterwards, ignore it."""
    stops: list[int] = []

    def stop(number: int, frame: Any) -> None:
        stops.append(number)
        raise KeyboardInterrupt

    handled = [number for number in _STOPS if signal.getsignal(number) != signal.SIG_IGN]
    for number in handled:
        signal.signal(number, stop)
    try:
        yield stops
    finally:
        for number in handled:  # what is left to do is brief, and saves what was paid for
            signal.signal(number, signal.SIG_IGN)
