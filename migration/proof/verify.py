"""Run a program against a recording, with no model, and say whether it did the same."""

import os
import re
from collections.abc import Sequence
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, NoReturn, Optional

from ...callbacks.text import printable, shorten
from .differences import ABSENT, Difference, Words, count, first_difference
from .guards import CHILD_CALL, refuse_clients
from .plain import without_accidents
from .program import Program, Run, run_on_tape
from .recording import Ending, RecordingError, read_recording
from .redaction import PLACEHOLDER_KEY, Redactor, is_key_name
from .tape import Player

_LABELS = ("recorded", "now")
_TRAILING_SPACES = r"(?m)(?<! ) +$"
_GREEN, _VERBOSE_HEADING = "\x1b[32;1m\x1b[1;3m", "Prompt after formatting:\n"


class Verdict(NamedTuple):
    same: bool
    summary: str


def verify(
    program: Program,
    path: Path,
    ignore: Sequence[re.Pattern[str]] = (),
    any_order: bool = False,
    ignore_in_prompts: Sequence[re.Pattern[str]] = (),
) -> Verdict:
    recording = read_recording(path)
    if not recording.exchanges:
        raise RecordingError(f"{path} holds no model request, so it can prove nothing")
    if recording.ending is None:
        raise RecordingError(f"{path} is of an interrupted run: finish it with `record --reuse`")
    for name in filter(is_key_name, recording.keys):
        os.environ[name] = os.environ.get(name) or PLACEHOLDER_KEY
    player, redactor = Player(recording.exchanges, ignore_in_prompts), Redactor()

    def refuse(client: str) -> NoReturn:
        what = (
            f"the program asked a model through its own {client} client, which cannot be replayed"
        )
        player.stop(Difference(what, ABSENT, Words("a request outside LangChain's models")))

    refuse_clients(refuse)
    with run_on_tape(program, player, redactor, recording.typed) as run:
        if run.ending is None:
            raise KeyboardInterrupt
    if run.output and not run.output.endswith("\n"):
        print()  # so that the verdict starts a line
    if run.child_called:
        return Verdict(False, f"Different: {CHILD_CALL}")
    before, after = (
        _lines(redactor.clean(output), ignore) for output in (recording.output, run.output)
    )
    endings = _ending_difference(recording.ending, run.ending, run.exception)
    difference = (
        player.unexpected
        or (endings if run.ending.exception else None)  # the cause of whatever is missing
        or player.missing()
        or _output_difference(before, after, any_order)
        or endings
    )
    if difference:
        return Verdict(False, f"Different: {difference.describe(_LABELS)}{_advice(player, run)}")
    requests, lines = count(len(recording.exchanges), "request"), count(len(after), "line")
    failure = f" Both runs {_told(run.ending)}." if run.ending.exit_code else ""
    same = f"Same: {requests} and {lines} of output. No model was called.{failure}"
    recorded_on = printable(shorten(str(recording.langchain), 20))
    versions = f"Recorded on LangChain {recorded_on}, replayed on {version('langchain')}."
    return Verdict(True, f"{same}\n{versions}")


def _advice(player: Player, run: Run) -> str:
    """Explain the two differences that an upgrade itself brings."""
    if player.unexpected:
        sides = player.unexpected.before, player.unexpected.after
        texts = [re.sub(_TRAILING_SPACES, "", side) for side in sides if isinstance(side, str)]
        if len(texts) == 2 and texts[0] == texts[1]:
            return (
                "\nOnly spaces at the ends of lines differ. LangChain 0.3 dropped such spaces from"
                " its own prompts.\nTo accept that and check the rest, put this before the"
                " script: --ignore-in-prompts ' +$'"
            )
    elif run.exception and issubclass(run.exception, ImportError):
        return (
            f"\nAn import failed on LangChain {version('langchain')}. Before `verify`, run"
            " `chainkeep migrate . --write` and install the requirements that it names."
        )
    return ""


def with_plain_headings(output: str) -> str:
    """Newer LangChain colours the heading above a verbose chain's prompt, and older does not."""
    return output.replace(_GREEN + _VERBOSE_HEADING, _VERBOSE_HEADING + _GREEN)


def _lines(output: str, ignore: Sequence[re.Pattern[str]]) -> list[str]:
    lines = []
    for line in without_accidents(with_plain_headings(output)).splitlines(keepends=True):
        kept = line
        for pattern in ignore:
            kept = pattern.sub("", kept)
        if kept == line or kept.strip():
            lines.append(kept)
    return lines


def _output_difference(
    before: list[str], after: list[str], any_order: bool
) -> Optional[Difference]:
    if any_order:
        before, after = sorted(before), sorted(after)
    for number, (old, new) in enumerate(zip_longest(before, after, fillvalue=ABSENT), 1):
        if first_difference("", old, new):
            place = "" if any_order else f" at line {number}"
            if sorted(before) == sorted(after):
                place += ", in order only (--any-order allows that)"
            return Difference(f"the output differs{place}", old, new)
    return None


def _ending_difference(
    before: Ending, after: Ending, raised: Optional[type]
) -> Optional[Difference]:
    # As in `compare`, a subclass of the old exception counts as the same.
    if before == after or (raised and before.exception in [cls.__name__ for cls in raised.__mro__]):
        return None
    return Difference("the program ended differently", Words(_told(before)), Words(_told(after)))


def _told(ending: Ending) -> str:
    return f"raised {ending.exception}" if ending.exception else f"exited with {ending.exit_code}"
