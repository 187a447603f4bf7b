"""Keep the compensations that a run owes in its state, and pay them, one a node, if it fails."""

from __future__ import annotations

from typing import Any

from ....chains.steps import Run, Values
from ....chains.steps.run import Undo
from ..positions import is_divisible, places_of, require_durable_undo, root_of, run_at
from .state import FAILURE, RECORDS, UNDO, recording


def has_compensation(step: Any) -> bool:
    return (step.kind == "policy" and step.compensate is not None) or holds_compensation(step)


def holds_compensation(step: Any) -> bool:
    parts = step.parts() if is_divisible(step) else ()
    return any(has_compensation(step.adopt(part)) for _, part in parts)


def owing(run: Run) -> Values:
    """Return the update that records what `run` owes."""
    require_durable_undo(run)
    records = [{"places": places_of(undo.run), "values": undo.values} for undo in run.undo]
    return {RECORDS: {UNDO + "/".join(record["places"]): record for record in records}}


def owed(records: Values) -> Values:
    return {name: record for name, record in records.items() if name.startswith(UNDO) and record}


def is_due(records: Values) -> bool:
    return FAILURE in records and bool(owed(records))


def undo_of(record: Values, run: Run) -> Undo:
    return Undo(run_at(root_of(run), record["places"]), record["values"])


async def pay_latest(records: Values, error: BaseException, run: Run) -> Values:
    name, record = owed(records).popitem()
    run.undo = [undo_of(record, run)]
    await run.unwind(error)
    return recording(name, None)
