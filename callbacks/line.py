"""Write an event as one line of JSON. This runs for every event, so it is built for speed."""

import json
import re
from functools import lru_cache
from json.encoder import encode_basestring as _quoted
from time import gmtime, strftime, time_ns
from typing import TYPE_CHECKING

from .events import SCHEMA, Event

if TYPE_CHECKING:
    from .recorder import Run

# What `json.dumps(value, ensure_ascii=False)` builds on each call, at a tenth of an event's cost.
_encoder = json.encoder.c_make_encoder(  # type: ignore[attr-defined]
    None, str, _quoted, None, ": ", ", ", False, False, True
)
# JSON allows these, but terminals obey them and editors break lines at them.
_UNSAFE = re.compile(r"[\x80-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def json_line(run: "Run", event: str, level: str, fields: Event) -> str:
    if not run.identity:
        parent_id = _quoted(run.parent_id) if run.parent_id else "null"
        run.identity = (
            f'"trace_id": {_quoted(run.trace_id)}, "run_id": {_quoted(run.id)}, '
            f'"parent_run_id": {parent_id}, "name": {_quoted(run.name)}'
        )
    rest = ", " + "".join(_encoder(fields, 0))[1:] if fields else "}"
    line = (
        f'{{"schema": {SCHEMA}, "event": {_quoted(event)}, "timestamp": "{_timestamp()}", '
        f'"level": "{level}", {run.identity}{rest}'
    )
    return line if line.isascii() else _UNSAFE.sub(lambda m: f"\\u{ord(m[0]):04x}", line)


def _timestamp() -> str:
    """As `datetime.isoformat` writes it, in a third of the time."""
    nanoseconds = str(time_ns())
    return f"{_date_and_time(nanoseconds[:-9])}.{nanoseconds[-9:-3]}+00:00"


@lru_cache(maxsize=1)
def _date_and_time(seconds: str) -> str:
    return strftime("%Y-%m-%dT%H:%M:%S", gmtime(int(seconds or 0)))
