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
from typing import Any, Callable, NamedTuple, NoReturn, Optional

from .console import Console
from .fakes import CallLists
from .guards import guard_children
from .interception import intercepting
from .keyboard import Keyboard, Typed
from .recording import Ending, RecordingError
from .redaction import RedactedTape, Redactor
from .tape import Player, Tape

Program = Callable[[], int]  # returns the exit code

INTERRUPTED = 130

_STOPS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
_for_good = ExitStack()  # never closed: a daemon thread may call a model at any time


class Run(NamedTuple):
    output: str
    typed: Typed
    ending: Optional[Ending]  # none if it was interrupted
    exception: Optional[type[BaseException]]
    child_called: bool


@contextmanager
def run_on_tape(
    program: Program, tape: Tape, redactor: Redactor, typed: Optional[Typed] = None
) -> Iterator[Run]:
    """Ctrl-C is ignored inside the block, which is for saving what was paid for."""
    try:
        folder = Path(tempfile.mkdtemp(prefix="chainkeep-"))
        child_called = guard_children(folder, is_replay=isinstance(tape, Player))
    except OSError as error:
        raise RecordingError(f"cannot write a temporary file: {error.strerror}") from None
    _prepare_pytest()
    keyboard = Keyboard(typed, redactor.learn_secret)
    keyboard.attach()
    _for_good.enter_context(intercepting(RedactedTape(tape, redactor), CallLists()))
    console, ending, process = Console(), None, os.getpid()
    _refuse_silent_exit(folder)
    with ExitStack() as cleanup:
        for number in _STOPS:  # so that a thread which the program left running can be stopped
            cleanup.callback(signal.signal, number, signal.getsignal(number))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        with suppress(KeyboardInterrupt), _noting_stops() as stops, console.capturing():
            code = program()
            _finish_as_python_does()
            if not stops:
                ending = Ending(code, console.exception.__name__ if console.exception else None)
        if os.getpid() != process:  # a forked child, which has no recording to speak for
            os._exit(ending.exit_code if ending else INTERRUPTED)
        redactor.learn({})
        yield Run(console.take(), keyboard.typed(), ending, console.exception, child_called())


def _refuse_silent_exit(folder: Path) -> None:
    """`os._exit(0)` would end the command with no verdict, and with the code for a pass."""
    leave, process = os._exit, os.getpid()

    def leave_with_an_error(status: int) -> NoReturn:
        if os.getpid() == process:
            shutil.rmtree(folder, ignore_errors=True)
            os.write(2, b"chainkeep: os._exit leaves nothing to record or verify: use sys.exit\n")
            status = 2
        leave(status)

    os._exit = leave_with_an_error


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
        for number in handled:
            signal.signal(number, signal.SIG_IGN)
