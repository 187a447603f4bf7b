"""What a program prints, and the exceptions that nothing in it catches."""

import _thread
import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from types import FrameType
from typing import Any, ClassVar, Optional
from uuid import uuid4

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseLanguageModel

from .hooks import EMBEDDING_METHODS, TEXT_MODEL_METHODS, self_of
from .tape import Diverged

_STDOUT = 1
_PROVIDER_METHODS = TEXT_MODEL_METHODS | EMBEDDING_METHODS
_PIPE_SIZE = 1 << 20  # no pipe holds more, so a read never ends inside a mark


class Console:
    """Puts a pipe in place of standard output, so that child processes and C code are heard too.

    A pipe is no terminal, so a run at a desk prints what a run in CI does.
    """

    active: ClassVar[Optional["Console"]] = None  # for the pytest plugin to find

    def __init__(self) -> None:
        self.exception: Optional[type[BaseException]] = None
        self._encoding = sys.stdout.encoding
        self._screen = os.fdopen(os.dup(_STDOUT), "wb")
        self._source, self._pipe = os.pipe()
        self._mark = uuid4().hex.encode()
        self._taken: SimpleQueue[bytearray] = SimpleQueue()
        self._added = ""
        _thread.start_new_thread(self._pass_on, ())  # unlisted: a program may join every thread

    @contextmanager
    def capturing(self) -> Iterator[None]:
        stdout, crashed, thread_crashed = sys.stdout, sys.excepthook, threading.excepthook

        def note_crash(kind: Any, error: Any, traceback: Any) -> None:
            self.exception = kind
            if not isinstance(error, Diverged):  # which the verdict explains
                crashed(kind, error, traceback)

        def note_thread_crash(crash: Any) -> None:
            if not issubclass(crash.exc_type, (Diverged, SystemExit)):
                self.put(f"(a thread raised {crash.exc_type.__name__})\n")
                thread_crashed(crash)

        stdout.flush()
        os.dup2(self._pipe, _STDOUT)
        sys.stdout = ours = io.TextIOWrapper(
            _Stdout(self._screen), stdout.encoding, stdout.errors, write_through=True
        )
        sys.excepthook, threading.excepthook, Console.active = note_crash, note_thread_crash, self
        try:
            yield
        finally:
            for stream in sys.stdout, ours, stdout:
                with suppress(ValueError, AttributeError):  # the program closed or replaced it
                    stream.flush()
            del stream  # one that the program opened itself closes the descriptor as it goes
            sys.stdout, sys.excepthook, threading.excepthook = stdout, crashed, thread_crashed
            os.dup2(self._screen.fileno(), _STDOUT)
            Console.active = None

    def take(self) -> str:
        """Return what was printed since the last time, and forget it."""
        os.write(self._pipe, self._mark)
        printed = self._taken.get().decode(self._encoding, "replace").replace(os.linesep, "\n")
        added, self._added = self._added, ""
        return added + printed

    def put(self, text: str) -> None:
        """Count `text` as printed, without showing it."""
        self._added += text

    def _pass_on(self) -> None:
        kept = bytearray()
        while data := os.read(self._source, _PIPE_SIZE):
            for index, part in enumerate(data.split(self._mark)):
                if index:
                    self._taken.put(kept)
                    kept = bytearray()
                kept += part
                _show(part, self._screen)


class _Stdout(io.BufferedIOBase):
    name = "<stdout>"

    def __init__(self, screen: Any) -> None:
        self._screen = screen

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return _STDOUT

    def write(self, data: Any) -> int:
        if _is_in_a_model(sys._getframe(1)):
            _show(data, self._screen)
        else:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(_STDOUT, rest) :]
        return len(data)


def _show(data: bytes, screen: Any) -> None:
    with suppress(OSError):  # a reader that left, or a full disk, must not cost the recording
        screen.write(data)
        screen.flush()


def _is_in_a_model(frame: Optional[FrameType]) -> bool:
    """What a model or its client prints is not the program's output: a replay does not run it.

    A replay does run the callbacks, whose names start with `on_`.
    """
    while frame and not frame.f_code.co_name.startswith("on_"):
        if frame.f_code.co_name in _PROVIDER_METHODS and isinstance(
            self_of(frame), (BaseLanguageModel, Embeddings)
        ):
            return True
        frame = frame.f_back
    return False
