"""Compare texts line by line, in time close to linear."""

from __future__ import annotations

import io
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import AnyStr, NamedTuple

# difflib is quadratic, so it only gets stretches with fewer pairs of lines than this.
SMALL_STRETCH = 10_000
# Each round of anchoring reads the lines again, so their number is bounded.
ANCHOR_ROUNDS = 4


class Edit(NamedTuple):
    """`old[start:stop]` became `new[new_start:new_stop]`."""

    start: int
    stop: int
    new_start: int
    new_stop: int


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Split where Python does. `str.splitlines` also splits at form feeds and U+2028."""
    return io.StringIO(text, newline="").readlines()


def restore_lines(saved: str, old: str, new: str, margin: str = "") -> str:
    """Carry the edits from `old` to `new` over to `saved`, which has the same lines as `old`.

    A new line gets `margin`, and the line end of the line that it replaces or follows.
    """
    saved_lines, new_lines = split_lines(saved), split_lines(new)
    result: list[str] = []
    done = 0
    for edit in edits(split_lines(old), new_lines):
        result += saved_lines[done : edit.start]
        nearby = saved_lines[max(edit.start - 2, 0) : min(edit.start + 1, edit.stop)] or saved_lines
        ends = (line[len(line.rstrip("\r\n")) :] for line in reversed(nearby))
        end = next(filter(None, ends), "\n")
        result += (
            margin + line.replace("\n", end) for line in new_lines[edit.new_start : edit.new_stop]
        )
        done = edit.stop
    return "".join(result + saved_lines[done:])


def origins(old: str, new: str) -> dict[int, int]:
    """Return, for each line of the new text, the line of the old one that it stands for."""
    found = {}
    old_lines, new_lines = old.split("\n"), new.split("\n")
    done = new_done = 0
    end = Edit(len(old_lines), len(old_lines), len(new_lines), len(new_lines))
    for edit in [*edits(old_lines, new_lines), end]:
        for line in range(new_done + 1, edit.new_stop + 1):
            found[line] = min(done + line - new_done, max(edit.stop, 1))
        done, new_done = edit.stop, edit.new_stop
    return found


def edits(old: Sequence[AnyStr], new: Sequence[AnyStr]) -> Iterator[Edit]:
    """Yield the edits that turn `old` into `new`, in order (patience diff)."""
    return _narrow(old, new, Edit(0, len(old), 0, len(new)), ANCHOR_ROUNDS)


def _narrow(
    old: Sequence[AnyStr], new: Sequence[AnyStr], edit: Edit, rounds: int
) -> Iterator[Edit]:
    start, stop, new_start, new_stop = edit
    while start < stop and new_start < new_stop and old[start] == new[new_start]:
        start, new_start = start + 1, new_start + 1
    while start < stop and new_start < new_stop and old[stop - 1] == new[new_stop - 1]:
        stop, new_stop = stop - 1, new_stop - 1
    before: Sequence[AnyStr] = old[start:stop]
    after: Sequence[AnyStr] = new[new_start:new_stop]
    if len(before) * len(after) < SMALL_STRETCH:
        for tag, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
            if tag != "equal":
                yield Edit(start + a, start + b, new_start + c, new_start + d)
    elif not rounds:
        yield Edit(start, stop, new_start, new_stop)
    else:
        a = c = 0
        for b, d in [*_anchors(before, after), (len(before), len(after))]:
            if before[a:b] != after[c:d]:
                gap = Edit(start + a, start + b, new_start + c, new_start + d)
                yield from _narrow(old, new, gap, rounds - 1)
            a, c = b + 1, d + 1


def _anchors(old: Sequence[AnyStr], new: Sequence[AnyStr]) -> list[tuple[int, int]]:
    """Return the longest rising run of pairs of equal lines.

    Lines that both sides have equally often are paired, the first with the first and so on.
    """
    old_counts, new_counts = Counter(old), Counter(new)
    places: dict[AnyStr, list[int]] = {}
    for index in reversed(range(len(new))):
        if old_counts.get(new[index]) == new_counts[new[index]]:
            places.setdefault(new[index], []).append(index)
    tails: list[int] = []
    ranked = []
    for index, line in enumerate(old):
        if line in places:
            place = places[line].pop()
            rank = bisect_left(tails, place)
            tails[rank : rank + 1] = [place]
            ranked.append((rank, index, place))
    run: list[tuple[int, int]] = []
    for rank, index, place in reversed(ranked):
        if rank == len(tails) - len(run) - 1:
            run.append((index, place))
    return run[::-1]
