"""Wiring that may be intended, and that real programs rely on, so it is only reported."""

from collections.abc import Iterator

from .error import quoted
from .shape import Shape, path_to


def notes(shape: Shape) -> Iterator[str]:
    savers: dict[object, str] = {}
    routers = {
        id(part) for _, each in shape.walk() for place, part in each.parts if place == "router"
    }
    for path, part in shape.walk():
        step = part.where(path)
        if part.kind == "router":
            routers.update(id(asker) for _, asker in part.parts)
        if part.kind == "sequence":
            yield from _sequence_notes(part, path)
        if part.prompt_parser and id(part) not in routers:
            yield (
                f"{step} has a parser on its prompt ({part.prompt_parser}), which only "
                "predict_and_parse and apply_and_parse use."
            )
        declared = [*part.inputs, *part.outputs, *part.memory_keys]
        if undeclared := [key for key in part.code_reads if key not in declared]:
            yield f"{step} reads {quoted(undeclared)}, which it does not declare."
        for memory in part.memories:
            first = savers.setdefault(memory.identity, step)
            if memory.picks_input and memory.identity is not None and first != step:
                yield f"{step} shares its memory with {first}: each of them saves a turn."
            if unread := [key for key in memory.keys if not _is_read(key, part)]:
                yield f"{step} has a memory that no prompt reads: {quoted(unread)}."
    if shape.memory_keys:
        yield f"A caller's value for {quoted(shape.memory_keys)} is ignored: the memory wins."
    if not shape.forbids_extra_inputs:
        yield "Extra keys from the caller are accepted; forbid_extra_inputs=True refuses them."


def _sequence_notes(shape: Shape, path: str) -> Iterator[str]:
    whole = shape.where(path)
    used = {*shape.outputs, *(memory.input_key for memory in shape.memories)}
    used.update(key for _, part in shape.parts for key in _taken_from_outside(part))
    if unused := [key for key in shape.inputs if key not in used and key != "stop"]:
        yield f"{whole} takes {quoted(unused)}, which no step reads."
    written: dict[str, str] = {}
    for place, part in shape.parts:
        step = path_to(path, place, part.label)
        for key in part.partials:
            if key in written:
                ignored = f"what {written[key]} writes"
                yield f"{step} has a partial {quoted([key])}, so it ignores {ignored}."
        if hidden := [key for key in part.memory_keys if key in shape.inputs]:
            yield f"{step} ignores the caller's value for {quoted(hidden)}: its memory wins."
        if unused := [key for key in part.outputs if key not in used and key != "stop"]:
            yield f"{step} writes {quoted(unused)}, which is neither read nor returned."
        written.update(dict.fromkeys(part.outputs, step))


def _taken_from_outside(shape: Shape) -> list[str]:
    recorded = [memory.input_key for memory in shape.memories if memory.input_key]
    return [*shape.needs, *shape.code_reads, *recorded]


def _is_read(key: str, shape: Shape) -> bool:
    if shape.kind == "other":  # its code may read anything
        return True
    return any(key in part.reads or key in part.code_reads for _, part in shape.walk())
