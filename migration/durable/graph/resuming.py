"""Look at a saved run before it goes on."""

from __future__ import annotations

import dataclasses
import hashlib
import re
from typing import Any

from langgraph.graph import START
from langgraph.types import Command, StateSnapshot

from ....chains._compat import interrupt_id
from ....chains.contract import Shape
from ....chains.steps import Values
from ..positions import stable_label
from .state import RECORDS, STRUCTURE

INTERRUPT_ID = re.compile("[0-9a-f]{32}")
SCRATCHPAD = "__pregel_scratchpad"  # where an outer graph hands its answers down


def structure_of(shape: Shape, builder: Any) -> str:
    """Return a digest of all that a checkpoint's meaning depends on."""
    steps = [
        [(place, stable_label(part)) for place, part in each.parts] for _, each in shape.walk()
    ]
    described = repr([steps, sorted(builder.edges), sorted(builder.waiting_edges)])
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def require_structure(saved: StateSnapshot, structure: str) -> None:
    if (saved.values or {}).get(RECORDS, {}).get(STRUCTURE, structure) != structure:
        raise ValueError(
            "This run was started by a chain with other steps, so this one cannot resume it.\n"
            "  Finish it with the chain that started it, or pass its inputs to start it afresh."
        )


def addressed(given: Command[Any] | None, saved: StateSnapshot, builder: Any) -> Any:
    """Return what to resume with, so that an answer goes only to the request that waits for it.

    LangGraph keeps an answer that names no request, and gives it to the next one that is made.
    """
    if given is None or given.resume is None or _names_requests(given.resume):
        return given
    waiting = [each for task in saved.tasks if task.result is None for each in task.interrupts]
    if len(waiting) > 1:
        raise ValueError(
            f"{len(waiting)} requests wait, so an answer must name its own.\n"
            "  Pass Command(resume={id: answer}), with the id of one of result['__interrupt__']."
        )
    if waiting:
        return dataclasses.replace(given, resume={interrupt_id(waiting[0]): given.resume})
    kinds = [builder.nodes[name].runnable.piece.step.kind for name in saved.next if name != START]
    if kinds == ["approval"] and (saved.metadata or {}).get("source") == "update":
        return given  # `update_state` has dropped the request's id, and nothing else can run
    return dataclasses.replace(given, resume=None) if given.update or given.goto else None


def may_ask_twice(shape: Shape) -> bool:
    """Whether one run can make several requests for approval."""
    approvals = sum(part.kind == "approval" for _, part in shape.walk())
    if approvals == 1 and shape.kind not in ("loop", "map", "policy"):
        return any(may_ask_twice(part) for _, part in shape.parts)
    return approvals > 0


def ignore_bare_answers(options: Values) -> None:
    """Inside the user's own graph, an answer with no id cannot be told from an earlier one."""
    if outer := options.get(SCRATCHPAD):
        options[SCRATCHPAD] = dataclasses.replace(outer, get_null_resume=lambda consume=False: None)


def _names_requests(answer: Any) -> bool:
    return isinstance(answer, dict) and all(INTERRUPT_ID.fullmatch(str(key)) for key in answer)
