"""Write a group of files, all or none."""

import errno
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .source import Change, Source

INTERRUPTS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


def write_all(changes: Iterable[Change]) -> None:
    """Write every change, or raise OSError and leave every file as it was.

    Each file's new and old contents are first saved beside it, so that both the change and its
    undoing are renames, which need no room on the disk.
    """
    rendered = [(source, source.render(new_text)) for source, new_text in changes]
    with _interrupts_held() as interrupts, ExitStack() as cleanup:
        staged = [
            (source, _stage(source, content, cleanup), _stage(source, source.original, cleanup))
            for source, content in rendered
            if content != source.original
        ]
        for source, _, _ in staged:
            _check_untouched(source)
        if interrupts:
            raise InterruptedError(errno.EINTR, "interrupted before any file was changed")
        with ExitStack() as undo:
            for source, new, old in staged:
                os.replace(new, source.path)
                undo.callback(os.replace, old, source.path)
            undo.pop_all()


def _check_untouched(source: Source) -> None:
    if source.path.is_symlink() or source.path.read_bytes() != source.original:
        raise OSError(errno.EBUSY, "it changed after it was read", str(source.path))


def _stage(source: Source, content: bytes, cleanup: ExitStack) -> Path:
    """Save `content` beside the source, with its mode and owner."""
    try:
        handle, name = tempfile.mkstemp(prefix=".chainkeep-", dir=source.path.parent)
        path = Path(name)
        cleanup.callback(path.unlink, missing_ok=True)
        with open(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        if hasattr(os, "chown"):
            status = source.path.stat()
            for owner in (-1, status.st_gid), (status.st_uid, -1):
                with suppress(OSError):  # only root may give a file away
                    os.chown(path, *owner)
        shutil.copymode(source.path, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(source.path)) from error
    return path


@contextmanager
def _interrupts_held() -> Iterator[list[int]]:
    """Deliver Ctrl-C and its like only once the block is over. The block sees those that wait."""
    received: list[int] = []
    # Python runs signal handlers in the main thread alone.
    held = INTERRUPTS if threading.current_thread() is threading.main_thread() else []
    handlers = {n: signal.signal(n, lambda number, _: received.append(number)) for n in held}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)
