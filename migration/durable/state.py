"""A graph's state: the chain's keys, and under one more key what each node has recorded."""

from __future__ import annotations

import uuid
from collections.abc import Collection
from typing import Annotated, Any

from ...chains.steps import Values

RECORDS = "__chainkeep__"
SEED = "|seed"  # no node's name has a bar in it
FAILURE = "|failure"
UNDO = "|undo "


def merged(state: Values, update: Any) -> Values:
    if not isinstance(update, dict):
        return state
    records = update.get(RECORDS, {})
    if records is None:
        return {key: value for key, value in update.items() if key != RECORDS}
    if SEED in records:
        return update
    return {**state, **update, RECORDS: {**state.get(RECORDS, {}), **records}}


State: Any = Annotated[dict, merged]


def beginning(inputs: Values) -> Values:
    """Return the update that starts a run, which sees nothing of the thread's earlier runs."""
    return {**inputs, RECORDS: {SEED: uuid.uuid4().hex}}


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
