"""Values on their way through Temporal: JSON where that is exact, so its pages can show them."""

from __future__ import annotations

import base64
import math
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

PACKED = "__chainkeep__"
_serializer = JsonPlusSerializer()  # the one that checkpoints use, so both keep the same types


def packed(value: Any) -> Any:
    if type(value) in (str, int, bool, type(None)) or (
        type(value) is float and math.isfinite(value)
    ):
        return value
    if type(value) is list:
        return [packed(item) for item in value]
    if type(value) is dict and PACKED not in value and all(type(key) is str for key in value):
        # Temporal sorts the keys of a dict, and a prompt that shows one would change.
        items = {key: packed(item) for key, item in value.items()}
        return items if list(items) == sorted(items) else {**items, PACKED: {"order": list(items)}}
    if type(value) is tuple:
        return {PACKED: {"tuple": [packed(item) for item in value]}}
    form, data = _serializer.dumps_typed(value)
    return {PACKED: {"form": form, "data": base64.b64encode(data).decode()}}


def unpacked(value: Any) -> Any:
    if isinstance(value, list):
        return [unpacked(item) for item in value]
    if not isinstance(value, dict):
        return value
    note = value.get(PACKED, {})
    if "tuple" in note:
        return tuple(unpacked(note["tuple"]))
    if "data" in note:
        return _serializer.loads_typed((note["form"], base64.b64decode(note["data"])))
    return {key: unpacked(value[key]) for key in note.get("order", value)}
