"""A graph's state: the chain's keys, and under one more key what each node has recorded.

Users' databases hold these names and forms, so a change must still read the old ones.
"""

from __future__ import annotations

import uuid
from collections.abc import Collection
from typing import Annotated, Any

from ....chains.steps import Values

RECORDS = "__chainkeep__"
SEED = "|seed"  # no node's name has a bar in it
STRUCTURE = "|structure"
FAILURE = "|failure"
UNDO = "|undo "
# Counts that only grow, and that nodes beside each other all report.
CALLS = "|calls"
UNDONE = "|undone"


def merged(state: Values, update: Any) -> Values:
    if not isinstance(update, dict):
        return state
    old, new = state.get(RECORDS, {}), update.get(RECORDS, {})
    if new is None:
        return {key: value for key, value in update.items() if key != RECORDS}
    if SEED in new:
        return update
    counted = [name for name in (CALLS, UNDONE) if name in old and name in new]
    counts = {name: {**old[name], **higher(new[name], old[name])} for name in counted}
    return {**state, **update, RECORDS: {**old, **new, **counts}}


State: Any = Annotated[dict, merged]


def higher(counts: dict[str, int], than: dict[str, int]) -> dict[str, int]:
    return {name: count for name, count in counts.items() if count > than.get(name, 0)}


def beginning(inputs: Values, structure: str | None = None) -> Values:
    """Return the update that starts a run, which sees nothing of the thread's earlier runs."""
    return {**inputs, RECORDS: {SEED: uuid.uuid4().hex, STRUCTURE: structure}}


def ending(result: Values) -> Values:
    return {**result, RECORDS: None}


def recording(name: str, record: Any) -> Values:
    return {RECORDS: {name: record}}


def storing(name: str, values: Values, public: Collection[str]) -> Values:
    """Keep the `public` values under their own keys, where `update_state` can change them."""
    shown = {key: value for key, value in values.items() if key in public}
    hidden = {key: value for key, value in values.items() if key not in public}
    return {**shown, **recording(name, {"shown": list(shown), "hidden": hidden})}


def stored(state: Values, name: str) -> Values:
    record = state[RECORDS][name]
    return {**{key: state[key] for key in record["shown"]}, **record["hidden"]}
