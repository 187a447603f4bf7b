"""The wiring faults of the flows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Callable

from .error import Fault, did_you_mean, listed, quoted
from .shape import Shape, path_to


def _parallel_faults(shape: Shape, path: str) -> Iterator[Fault]:
    if not shape.parts:
        yield Fault(shape.where(path), [], "has no branches.", ["Put a chain in `chains`."])
    branches = [(path_to(path, place, part.label), part) for place, part in shape.parts]
    writers: dict[str, str] = {}
    for branch, part in branches:
        for key in part.outputs:
            if (first := writers.setdefault(key, branch)) != branch:
                problem = f"writes {quoted([key])}, and so does {first}."
                yield Fault(branch, [key], problem, ["Rename one of them, with RenameKeys."])
    for branch, part in branches:
        for key in part.needs:
            if writers.get(key, branch) != branch:
                problem = f"reads {quoted([key])}, which {writers[key]} writes at the same time."
                yield Fault(branch, [key], problem, ["Put the two in a SequentialChain."])


def _loop_faults(shape: Shape, path: str) -> Iterator[Fault]:
    step, body = shape.where(path), shape.parts[0][1]
    yield from _not_among(shape.inner_inputs, _taken(body), step, "feeds back into", "read")
    yield from _not_among(shape.inner_inputs.values(), body.outputs, step, "feeds back", "write")
    if len(set(shape.outputs)) < len(shape.outputs):
        key = shape.outputs[-1]
        yield Fault(step, [key], f"has the iteration_key {quoted([key])}, which its chain writes.")


def _map_faults(shape: Shape, path: str) -> Iterator[Fault]:
    body = shape.parts[0][1]
    for key in shape.inner_inputs:
        if key not in _taken(body):
            problem = f"gives each item as {quoted([key])}, which its chain does not read."
            advice = [f"Set item_key to one of: {listed(body.needs)}"]
            yield Fault(shape.where(path), [key], problem, advice)


def _rename_faults(shape: Shape, path: str) -> Iterator[Fault]:
    step, body = shape.where(path), shape.parts[0][1]
    yield from _not_among(shape.inner_inputs, body.needs, step, "renames", "read")
    yield from _not_among(shape.inner_outputs, body.outputs, step, "renames", "write")
    if twice := sorted({key for key in shape.outputs if shape.outputs.count(key) > 1}):
        yield Fault(step, twice, f"gives two outputs the name {quoted(twice)}.")


def _policy_faults(shape: Shape, path: str) -> Iterator[Fault]:
    for place, fallback in shape.parts[1:]:
        if missing := [key for key in shape.outputs if key not in fallback.outputs]:
            problem = f"does not write {quoted(missing)}, which the step that it replaces writes."
            advice = [f"It writes: {listed(fallback.outputs)}"]
            yield Fault(path_to(path, place, fallback.label), missing, problem, advice)


def _taken(shape: Shape) -> list[str]:
    return [*shape.needs, *shape.code_reads]


def _not_among(
    keys: Iterable[str], known: Sequence[str], step: str, does: str, verb: str
) -> Iterator[Fault]:
    for key in keys:
        if key not in known:
            problem = f"{does} {quoted([key])}, which its chain does not {verb}."
            advice = [f"The chain {verb}s: {listed(known)}", did_you_mean(key, known)]
            yield Fault(step, [key], problem, advice)


def on_some_paths(key: str, earlier: Sequence[tuple[str, Shape]]) -> str:
    """Explain a key that is missing because only some paths of a conditional write it."""
    for step, shape in earlier:
        for path, part in shape.walk(step):
            writers = [place for place, branch in part.parts if key in branch.outputs]
            if part.kind == "conditional" and writers and key not in part.outputs:
                return (
                    f"In {path}, only `{'`, `'.join(writers)}` gives it: write it on every path, "
                    "or give it a value in `defaults`."
                )
    return ""


FLOW_RULES: Mapping[str, Callable[[Shape, str], Iterator[Fault]]] = {
    "parallel": _parallel_faults,
    "loop": _loop_faults,
    "map": _map_faults,
    "rename": _rename_faults,
    "policy": _policy_faults,
}
