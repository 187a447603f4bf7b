"""Render runs as one HTML page that needs no network."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any, Optional

from ..text import printable, shorten
from . import wording
from .outline import visible_items
from .runs import Run, seconds

_Row = dict[str, Any]


def render_page(title: str, roots: Iterable[Run], fold: bool = True) -> str:
    """The log goes in as JSON, and the script shows it with `textContent` alone."""
    rows = [row for root in roots for row in _trace_rows(root, fold)]
    data = json.dumps({"title": title, "rows": rows}, separators=(",", ":"))
    script, style, page = (
        files(__package__).joinpath(f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("js", "css", "html")
    )
    return Template(page).substitute(
        data=data.replace("<", "\\u003c"),
        script=script,
        style=style,
        script_hash=_hash(script),
        style_hash=_hash(style),
    )


def _trace_rows(root: Run, fold: bool) -> list[_Row]:
    """Bars are placed as shares of their own trace, since traces may be days apart."""
    rows = list(_rows(root, 0, fold))
    rows[0]["heading"] = printable(wording.heading(root))
    timed = [row for row in rows if row["start"] is not None]
    origin = min((row["start"] for row in timed), default=0)
    span = max((row["start"] - origin + (row["length"] or 0) for row in timed), default=0) or 1
    for row in rows:
        start, length = row.pop("start"), row.pop("length")
        if start is not None:
            left = (start - origin) / span
            row["bar"] = [round(left, 4), round(1 - left if length is None else length / span, 4)]
    return rows


def _rows(run: Run, depth: int, fold: bool) -> Iterator[_Row]:
    settings = run.fields.get("settings")
    given, produced = wording.given(run), wording.produced(run)
    passages = [*given, *produced]
    passages += [wording.Passage("settings", wording.as_text(settings))] if settings else []
    # Runs of one chain differ by their input, and its model calls by their replies.
    telling = produced if run.kind != "chain" else [] if depth else given
    length: Optional[float] = None if run.duration_ms is None else run.duration_ms / 1000
    yield {
        "depth": depth,
        "kind": run.kind,
        "status": run.status,
        "name": printable(run.name),
        "facts": printable("  ".join(wording.facts(run))),
        "preview": printable(shorten(telling[0].text, 120)) if telling else "",
        "outcome": wording.outcome(run),
        "notes": _pairs(wording.notes(run)),
        "passages": _pairs(passages),
        "start": run.started,
        "length": length,
    }
    for item in visible_items(run, fold=fold):
        if isinstance(item, Run):
            yield from _rows(item, depth + 1, fold)
            continue
        note = wording.announcement(item, run)
        fields = wording.announced(item, run)
        yield {
            "depth": depth + 1,
            "kind": "event",
            "status": note.level,
            "name": printable(item["event"]),
            "facts": printable(note.text.removeprefix(item["event"]).strip()),
            "outcome": "",
            "notes": [],
            "passages": _pairs((name, wording.as_text(value)) for name, value in fields.items()),
            "start": seconds(item),
            "length": 0,
        }


def _pairs(pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(printable(label), printable(text)) for label, text in pairs]


def _hash(source: str) -> str:
    return b64encode(sha256(source.encode()).digest()).decode()
