"""Find a step again in another process, and set its run up as its containers would have."""

from __future__ import annotations

from collections.abc import Sequence

from ...chains.contract.shape import Shape, step_label
from ...chains.steps import Run, Step, Values, checks, memory


def places_of(run: Run) -> list[str]:
    return [*places_of(run.parent), run.place] if run.parent else []


def stable_label(step: Step | Shape) -> str:
    """Unlike `label`, the same in every process: stock's `return_all` lists keys from a set."""
    outputs = step.outputs if isinstance(step, Shape) else step.output_keys
    return step_label(step.name, sorted(outputs), step.title)


def root_of(run: Run) -> Run:
    return root_of(run.parent) if run.parent else run


def run_at(root: Run, places: Sequence[str]) -> Run:
    run = root
    for place in places:
        run = part_run(run, place)
    return run


def part_run(run: Run, place: str) -> Run:
    """Return the run of a part, where the container's own start was in some earlier process."""
    step = run.step
    if step.checked and step.memory is not None:
        run.memories = {**run.memories, **memory.sources(step.memory)}
    if step.output_model:
        run.wants = checks.reviews(run)
    below = step.part_run(place, run)
    if below.step.parts() or below.step.kind == "approval":
        below.manager = run.manager  # it is never opened, so it speaks through the node's run
    return below


def has_frame(step: Step) -> bool:
    """Whether a container has work of its own before and after that of its parts."""
    return bool(step.memory is not None or step.input_model or step.output_model)


async def arrive(inputs: Values, run: Run) -> Values:
    """Do what a container does before its first part."""
    step = run.step
    if step.checked:
        inputs = checks.enter(inputs, run)
    if step.memory is not None:
        inputs = await memory.recall(inputs, run)
    if not step.checked:
        checks.require_as_stock("input", step.input_keys, inputs)
    return inputs


def is_divisible(step: Step) -> bool:
    """Whether a durable run looks inside this step. Any other runs, and is repeated, as a whole."""
    return step.kind not in ("model", "transform", "router", "other")


def require_durable_undo(run: Run) -> None:
    """Refuse a compensation that another process could not find by its place."""
    if any(root_of(undo.run).caller is not root_of(run).caller for undo in run.undo):
        problem = "calls a chain with a compensation from its own code, where it is not durable."
        raise run.violation([], problem, "Make that chain a step of its own.")
