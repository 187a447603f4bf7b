"""Where events go: a file, or the application's own logging."""

import errno
import json
import logging
import os
import stat
import sys
import threading
from contextlib import suppress
from io import FileIO
from typing import TYPE_CHECKING, Any, Optional
from weakref import WeakValueDictionary

import structlog

from .events import Event
from .line import json_line

if TYPE_CHECKING:
    from .recorder import Run

_LEVELS = {"info": logging.INFO, "warning": logging.WARNING, "error": logging.ERROR}
_log = logging.getLogger("chainkeep")


class Sink:
    """A destination. Its loggers share the table of open runs, so each event is written once."""

    def __init__(self) -> None:
        self.runs: dict[Any, Run] = {}
        self._reported: dict[str, object] = {}

    def write(self, run: "Run", event: str, level: str, fields: Event) -> None:
        raise NotImplementedError

    def prepare(self) -> None:
        """Called as each trace begins."""

    def bound_context(self) -> dict[str, Any]:
        return structlog.contextvars.get_contextvars()

    def report(self, problem: str, message: str) -> None:
        """Warn of each kind of problem once."""
        mine = object()
        if self._reported.setdefault(problem, mine) is mine:
            with suppress(Exception):  # the application's logging may be the problem
                _log.warning("chainkeep: %s. This is reported only once.", message)


class ApplicationSink(Sink):
    """structlog if the application has configured it, else `logging`, else standard error."""

    def write(self, run: "Run", event: str, level: str, fields: Event) -> None:
        line = json_line(run, event, level, fields)
        if structlog.is_configured():
            entry = json.loads(line)
            if _fields_become_record_attributes():
                entry["step_name"] = entry.pop("name")  # `logging` refuses to replace `name`
            getattr(structlog.get_logger("chainkeep"), level)(**entry)
        elif not _log.hasHandlers():
            sys.stderr.write(line + "\n")
        elif _log.isEnabledFor(_LEVELS[level]):
            _log.log(_LEVELS[level], line, extra={"chainkeep": json.loads(line)})


def _fields_become_record_attributes() -> bool:
    processors = structlog.get_config()["processors"]
    return any(getattr(each, "__name__", "").startswith("render_to_log_") for each in processors)


class FileSink(Sink):
    """Appends each line with one unbuffered write, which other processes cannot split."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = path
        self.lock = threading.RLock()
        self._file: Optional[FileIO] = None
        self._mid_line = False
        try:
            self._open()
        except OSError as error:  # a wrong path is the caller's mistake; a full disk is not
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise

    def __del__(self) -> None:
        if self._file is not None:
            self._file.close()

    def prepare(self) -> None:
        """Let go of a file that was deleted or rotated."""
        try:
            if self._file is None or os.path.samestat(os.stat(self.path), self._opened):
                return
        except OSError:
            pass
        with self.lock:
            if self._file is not None:
                self._file.close()
                self._file = None

    def write(self, run: "Run", event: str, level: str, fields: Event) -> None:
        line = (json_line(run, event, level, fields) + "\n").encode()
        try:
            with self.lock:
                self._append(self._file or self._open(), line)
        except OSError as error:
            self.report("write", f"cannot write {self.path} ({error.strerror}); events are lost")

    def _open(self) -> FileIO:
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        file = FileIO(self.path, "a", opener=lambda path, flags: os.open(path, flags, 0o600))
        self._opened = os.fstat(file.fileno())
        self._file = file
        if stat.S_ISREG(self._opened.st_mode):
            with suppress(OSError), open(self.path, "rb") as existing:
                existing.seek(-1, os.SEEK_END)
                self._mid_line = existing.read() != b"\n"  # an earlier writer was killed
        return file

    def _append(self, file: FileIO, line: bytes) -> None:
        data = b"\n" + line if self._mid_line else line
        written = os.write(file.fileno(), data)
        try:
            while written < len(data):  # a full disk takes what it can before it raises
                written += os.write(file.fileno(), data[written:])
        except BaseException:
            self._mid_line |= not _take_back(file, written)
            raise
        self._mid_line = False


def _take_back(file: FileIO, count: int) -> bool:
    """Remove a half-written line, unless another process has written after it."""
    with suppress(OSError):
        end = file.tell()
        if os.fstat(file.fileno()).st_size == end:
            file.truncate(end - count)
            return True
    return False


_sinks: "WeakValueDictionary[Optional[str], Sink]" = WeakValueDictionary()
_sinks_lock = threading.Lock()


def sink_for(path: Optional[str]) -> Sink:
    # Not the real path of /dev/stdout, which names a pipe that cannot be opened.
    key = path and os.path.realpath(path)
    with _sinks_lock:
        sink = _sinks.get(key)
        if sink is None:
            sink = _sinks[key] = ApplicationSink() if path is None else FileSink(path)
    return sink


def _unlock_after_fork() -> None:
    """The thread that held a lock does not exist in the child."""
    global _sinks_lock
    _sinks_lock = threading.Lock()
    for sink in _sinks.values():
        if isinstance(sink, FileSink):
            sink.lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_after_fork)
