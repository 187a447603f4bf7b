"""Record a program's run, and never lose a good recording or a reply that was paid for."""

import os
import tempfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Optional

from .differences import count
from .guards import CHILD_CALL
from .program import INTERRUPTED, Program, Run, run_on_tape
from .recording import Recording, RecordingError, is_recording, read_recording, write_whole
from .redaction import Redactor, key_names
from .tape import Exchange, Recorder

_SHARED_MEMORY = "/dev/shm"


class Recorded(NamedTuple):
    exit_code: int
    summary: str


def record(program: Program, target: Path, reuse: Optional[Path] = None) -> Recorded:
    path = Path(os.path.realpath(target))  # the program may change the working directory
    _check_writable(path, target)
    recorder = Recorder(read_recording(reuse).exchanges if reuse else ())
    redactor, keys = Redactor(), key_names()
    with run_on_tape(program, recorder, redactor) as run:
        # A placeholder would hide any other key that the program loads for itself, and needs.
        keys |= key_names(of_providers_only=True)
        exchanges = list(recorder.exchanges)
        recording = Recording(
            version("langchain"), sorted(keys), exchanges, run.typed, run.output, run.ending
        )
        return _save(recording.encode(redactor.clean), exchanges, run, path, target)


def _save(
    content: bytes, exchanges: list[Exchange], run: Run, path: Path, target: Path
) -> Recorded:
    answered = any(reply.generations or reply.chunks or reply.vector for _, reply in exchanges)

    def unsaved(reason: str) -> str:
        return f"{reason}, so {target} was not written.{_rescue(content) if answered else ''}"

    if run.ending is None:
        return Recorded(INTERRUPTED, unsaved("Interrupted"))
    code = run.ending.exit_code
    if run.child_called:
        raise RecordingError(unsaved(CHILD_CALL))
    if not answered:
        raise RecordingError(unsaved("the program got no reply from a LangChain model"))
    if code and path.exists() and path.stat().st_size:
        advice = "\nTo record a run that fails, delete the old recording first."
        return Recorded(code, unsaved(f"The program exited with {code}") + advice)
    try:
        write_whole(path, content)
    except OSError as error:
        raise RecordingError(unsaved(str(error.strerror))) from None
    failure = f" The program exited with {code}, so verify will expect that." if code else ""
    return Recorded(code, f"Recorded {count(len(exchanges), 'request')} in {target}.{failure}")


def _check_writable(path: Path, target: Path) -> None:
    try:
        if path.exists() and not (
            path.is_file() and (not path.stat().st_size or is_recording(path))
        ):
            raise RecordingError(f"{target} exists and is not a recording: choose another name")
        with tempfile.TemporaryFile(dir=path.parent, buffering=0) as probe:
            probe.write(b"\n")
    except OSError as error:
        raise RecordingError(f"cannot write {target}: {error.strerror}") from None


def _rescue(content: bytes) -> str:
    # The temporary folder is often on the disk that is full, and shared memory never is.
    for folder in filter(os.path.isdir, [tempfile.gettempdir(), _SHARED_MEMORY]):
        with suppress(OSError):
            name = _write_private(content, folder)
            return f" To record again without paying again for its replies, add --reuse {name}"
    return " There was no room for its replies in the temporary folder either."


def _write_private(content: bytes, folder: str) -> str:
    handle, name = tempfile.mkstemp(".jsonl", "chainkeep-replies-", folder)
    try:
        with open(handle, "wb") as file:
            file.write(content)
    except OSError:
        os.unlink(name)
        raise
    return name
