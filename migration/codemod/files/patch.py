"""Show changes as a patch that `git apply` accepts."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .lines import Edit, edits
from .source import Change

CONTEXT = 3


def diff(changes: Iterable[Change], base: Path) -> bytes:
    """Return a unified diff, to be applied in the folder `base`."""
    patch: list[bytes] = []
    for source, new_text in changes:
        rendered = source.render(new_text)
        if rendered != source.original:
            name = Path(os.path.relpath(source.path, base.resolve())).as_posix()
            patch.append(b"--- %s\n+++ %s\n" % (_quote(f"a/{name}"), _quote(f"b/{name}")))
            patch += _hunks(
                io.BytesIO(source.original).readlines(), io.BytesIO(rendered).readlines()
            )
    return b"".join(patch)


def _quote(name: str) -> bytes:
    raw = os.fsencode(name)
    escaped = re.sub(rb'[\x00-\x1f\x7f"\\]', lambda found: b"\\%03o" % found[0][0], raw)
    if escaped != raw:
        return b'"%s"' % escaped
    return raw + b"\t" if b" " in raw else raw


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    groups: list[list[Edit]] = []
    for edit in edits(old, new):
        if not groups or edit.start - groups[-1][-1].stop > 2 * CONTEXT:
            groups.append([])
        groups[-1].append(edit)
    for group in groups:
        first, last = group[0], group[-1]
        lead, tail = min(CONTEXT, first.start), min(CONTEXT, len(old) - last.stop)
        yield b"@@ -%s +%s @@\n" % (
            _span(first.start - lead, last.stop + tail),
            _span(first.new_start - lead, last.new_stop + tail),
        )
        done = first.start - lead
        for edit in group:
            yield from _marked(b" ", old[done : edit.start])
            yield from _marked(b"-", old[edit.start : edit.stop])
            yield from _marked(b"+", new[edit.new_start : edit.new_stop])
            done = edit.stop
        yield from _marked(b" ", old[done : done + tail])


def _span(start: int, stop: int) -> bytes:
    return b"%d,%d" % (start + 1 if stop > start else start, stop - start)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")
