"""What a program prints and is told, and how it ends."""

import builtins
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, ClassVar, Optional

from langchain_core.language_models import BaseLanguageModel

from .hooks import TEXT_MODEL_METHODS
from .tape import Diverged


class Console:
    active: ClassVar[Optional["Console"]] = None  # for the pytest plugin to find

    def __init__(self, answers: Optional[list[str]] = None) -> None:
        """With `answers`, `input()` gives those and does not wait for a person."""
        self.typed: list[str] = []
        self.exception: Optional[type[BaseException]] = None  # of what nothing caught
        self._answers = None if answers is None else iter(answers)
        self._stdin, self._input = sys.stdin, builtins.input
        self._tee = _Tee(sys.stdout)
        self._stdout = io.TextIOWrapper(
            self._tee, sys.stdout.encoding, sys.stdout.errors, write_through=True
        )
        self._encoding = self._stdout.encoding

    @contextmanager
    def capturing(self) -> Iterator[None]:
        saved = sys.stdout, builtins.input, sys.excepthook

        def note_crash(kind: Any, error: Any, traceback: Any) -> None:
            self.exception = kind
            if not isinstance(error, Diverged):  # which the verdict explains
                saved[2](kind, error, traceback)

        sys.stdout, builtins.input, sys.excepthook = self._stdout, self._ask, note_crash
        Console.active = self
        try:
            yield
            if not getattr(sys.stdout, "closed", True):
                sys.stdout.flush()
        finally:
            sys.stdout, builtins.input, sys.excepthook = saved
            Console.active = None

    def take(self) -> str:
        """Return what was printed since the last time, and forget it."""
        printed, self._tee.kept = self._tee.kept, bytearray()
        return printed.decode(self._encoding, "replace").replace(os.linesep, "\n")

    def put(self, text: str) -> None:
        """Count `text` as printed, without showing it."""
        self._tee.kept += text.encode(self._encoding, "backslashreplace")

    def _ask(self, prompt: object = "", /) -> str:
        if sys.stdin is not self._stdin:  # the program supplies the answers itself
            return self._input(prompt)
        print(prompt, end="", flush=True)
        answer = self._input() if self._answers is None else next(self._answers, None)
        if answer is None:
            raise EOFError("EOF when reading a line")
        self.typed.append(answer)
        return answer


class _Tee(io.BufferedIOBase):
    """Never a terminal, so that a run at a desk prints what a run in CI does."""

    name = "<stdout>"

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.kept = bytearray()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._stream.fileno())

    def write(self, data: Any) -> int:
        if not _is_in_a_model(sys._getframe(1)):
            self.kept += data
        self._stream.buffer.write(data)
        self._stream.buffer.flush()
        return len(data)


def _is_in_a_model(frame: FrameType) -> bool:
    """What a model's own method prints is not the program's output: a replay does not run it."""
    return frame.f_code.co_name in TEXT_MODEL_METHODS and isinstance(
        frame.f_locals.get("self"), BaseLanguageModel
    )
