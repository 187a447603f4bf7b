"""What the terminal and the page say about a run. All of it is plain text."""

import json
import re
from datetime import datetime, timezone
from typing import Any, NamedTuple, Optional
from zlib import crc32

from ..events import ENVELOPE, RUN_FIELDS, TOKEN_LIMIT, Event
from ..text import shorten
from .runs import Run, number, short_id

_KEYS_SHOWN = 8
_BASE64 = re.compile(r"[A-Za-z\d+/]{200,}", re.A)


class Note(NamedTuple):
    level: str  # info, warning or error
    text: str


class Passage(NamedTuple):
    label: str
    text: str


def heading(root: Run) -> str:
    parts = [f"trace {short_id(root)}"]
    if root.started is not None and 0 < root.started < 1e11:
        parts.append(f"{datetime.fromtimestamp(root.started, timezone.utc):%Y-%m-%d %H:%M:%S} UTC")
    parts += [f"{name}={shorten(as_text(value), 60)}" for name, value in _context(root).items()]
    return "  ".join(parts)


def facts(run: Run) -> list[str]:
    """The keys that a step read and wrote, or a call's model and tokens."""
    if run.kind == "llm":
        found = [str(run.fields["model"])] if run.fields.get("model") else []
        counts = [number(run.fields.get(name)) for name in ("input_tokens", "output_tokens")]
        if counts != [None, None]:
            found.append(" → ".join("?" if n is None else f"{n:,}" for n in counts) + " tokens")
        return found
    if run.kind != "chain":
        return [run.kind]
    keys = {"reads": _reads(run), "writes": _writes(run)}
    return [f"{verb} {_listing(names)}" for verb, names in keys.items() if names]


def notes(run: Run) -> list[Note]:
    """What a maintainer should not miss."""
    fields, found = run.fields, []
    if run.status == "unfinished" and run.parent and run.parent.status != "unfinished":
        found.append(Note("warning", "never ended, though the step around it did"))
    elif run.is_culprit:
        message = as_text(fields.get("error_message") or "")
        error = f"{fields.get('error_type', 'error')}{': ' if message else ''}{message}"
        found.append(
            {
                "error": Note("error", f"failed here: {error}"),
                "unfinished": Note("error", "never ended: the run stopped here, or is still going"),
                "cancelled": Note("warning", f"cancelled here: {error}"),
                "paused": Note("warning", f"paused here: {error}"),
            }[run.status]
        )
    reason = str(fields.get("finish_reason")).lower()
    if reason in TOKEN_LIMIT:
        found.append(Note("warning", "reply cut off by the token limit"))
    elif reason in ("content_filter", "safety", "refusal"):
        found.append(Note("warning", f"reply withheld by the provider ({reason})"))
    if fields.get("empty") or (
        run.kind == "llm" and fields.get("outputs") == [""] and not fields.get("tool_calls")
    ):
        found.append(Note("warning", "empty reply"))
    if run.kind == "retriever" and fields.get("outputs") == []:
        found.append(Note("warning", "no documents found"))
    if fields.get("unread"):
        found.append(Note("info", f"given but not declared: {_listing(fields['unread'])}"))
    return found


def outcome(run: Run) -> str:
    """How long the run took, and how it ended if not well."""
    ending = {"ok": "", "error": "failed", "unfinished": "never ended"}.get(run.status, run.status)
    return "  ".join(filter(None, [duration(run.duration_ms), ending]))


def given(run: Run) -> list[Passage]:
    """A model's prompt, or another step's inputs."""
    passages = [Passage("prompt", as_text(text)) for text in _as_list(run.fields.get("prompts"))]
    for message in _as_list(run.fields.get("messages")):
        passages += _message(message if isinstance(message, dict) else {"content": message})
    return passages + _values("input", run.fields.get("inputs"))


def produced(run: Run, *, only_changes: bool = False) -> list[Passage]:
    """A model's reply, or another step's outputs."""
    outputs = run.fields.get("outputs")
    if only_changes and run.kind == "chain" and _keys(outputs):
        return _values("output", _changes(run) or None)
    if run.kind == "llm":
        replies = [Passage("reply", _content(text)) for text in _as_list(outputs) if text]
        return replies + _tool_calls(run.fields)
    if run.kind == "retriever":
        return [Passage("document", _document(document)) for document in _as_list(outputs)]
    return _values("output", outputs)


def announced(event: Event, run: Run) -> dict[str, Any]:
    """An announcement's own fields."""
    context = _context(run)
    return {
        name: value
        for name, value in event.items()
        if name not in ENVELOPE and (name not in context or context[name] != value)
    }


def announcement(event: Event, run: Run) -> Note:
    fields = announced(event, run)
    fields.pop("raw_output", None)  # the reply stands just above
    pairs = [f"{name}={shorten(as_text(value), 120)}" for name, value in fields.items()]
    level = event.get("level")
    return Note(
        level if level in ("warning", "error") else "info", "  ".join([event["event"], *pairs])
    )


def duration(ms: Optional[float]) -> str:
    if ms is None:
        return ""
    return f"{ms / 1000:,.2f} s" if ms >= 1000 else f"{ms:.0f} ms" if ms >= 10 else f"{ms:.1f} ms"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _context(run: Run) -> Event:
    return {k: v for k, v in run.fields.items() if k not in ENVELOPE and k not in RUN_FIELDS}


def _reads(run: Run) -> list[Any]:
    if "reads" in run.fields:
        return _as_list(run.fields["reads"])
    return _keys(run.fields.get("inputs"))


def _writes(run: Run) -> list[Any]:
    if run.status != "ok":
        return []
    if "writes" in run.fields:
        return _as_list(run.fields["writes"])
    return list(_changes(run))


def _changes(run: Run) -> Event:
    inputs, outputs = run.fields.get("inputs"), run.fields.get("outputs", {})
    before = inputs if isinstance(inputs, dict) else {}
    return {k: outputs[k] for k in _keys(outputs) if k not in before or before[k] != outputs[k]}


def _keys(value: Any) -> list[str]:
    if not isinstance(value, dict) or _is_message(value):
        return []
    return [key for key in value if key != "…"]


def _listing(names: Any) -> str:
    names = _as_list(names)
    more = f" and {len(names) - _KEYS_SHOWN:,} more" if len(names) > _KEYS_SHOWN else ""
    return ", ".join(shorten(str(name), 60) for name in names[:_KEYS_SHOWN]) + more


def _values(label: str, value: Any) -> list[Passage]:
    if _keys(value):
        return [Passage(label, f"{key}: {_readable(item)}") for key, item in value.items()]
    return [] if value in (None, {}) else [Passage(label, _readable(value))]


def _readable(value: Any) -> str:
    """A message as its text, a conversation as a transcript, and anything else as JSON."""
    if _is_message(value) and "tool_calls" not in value:
        return _content(value["content"])
    messages = _as_list(value)
    if messages and all(map(_is_message, messages)):
        passages = [passage for message in messages for passage in _message(message)]
        return "\n".join(f"[{label}] {text}" for label, text in passages)
    return as_text(value)


def _is_message(value: Any) -> bool:
    names = value.keys() - {"name", "tool_calls"} if isinstance(value, dict) else None
    return names == {"role", "content"}


def _message(message: Event) -> list[Passage]:
    calls = _tool_calls(message)
    if calls and not message.get("content"):
        return calls
    return [Passage(str(message.get("role", "user")), _content(message.get("content"))), *calls]


def _content(content: Any) -> str:
    return "\n".join(map(_block, content)) if isinstance(content, list) else as_text(content)


def _block(block: Any) -> str:
    """An image stands as its checksum, which is enough to tell two apart."""
    if isinstance(block, dict) and block.get("type") == "text":
        block = block.get("text")
    if isinstance(block, str):
        return block
    return _BASE64.sub(
        lambda data: f"[{len(data[0]):,} characters, CRC {crc32(data[0].encode()):08x}]",
        as_text(block),
    )


def _tool_calls(fields: Event) -> list[Passage]:
    calls = [call for call in _as_list(fields.get("tool_calls")) if isinstance(call, dict)]
    return [Passage("calls", f"{call.get('name')} {as_text(call.get('args'))}") for call in calls]


def _document(document: Any) -> str:
    if not isinstance(document, dict) or "page_content" not in document:
        return as_text(document)
    metadata = f"\n{as_text(document['metadata'])}" if document.get("metadata") else ""
    return as_text(document["page_content"]) + metadata


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
