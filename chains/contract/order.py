"""Which steps must wait for which, as far as their keys and memories show."""

from collections.abc import Sequence

from .shape import Shape


def waits(steps: Sequence[Shape], given: Sequence[str]) -> list[set[int]]:
    """Return, for each step of a sequence, the earlier steps that it depends on."""
    writers: dict[str, int] = {}
    found = turns(steps)
    gate: set[int] = set()
    for index, step in enumerate(steps):
        below = [part for _, part in step.walk()]
        read = {*step.needs, "stop"}
        read.update(memory.input_key or "" for part in below for memory in part.memories)
        # Code may read a key that it does not declare, even one that no step declares.
        by_code = {key for part in below for key in part.code_reads}
        declared = {key for part in below for key in (*part.outputs, *part.memory_keys)}
        found[index] |= gate | {writers[key] for key in read | by_code if key in writers}
        is_gate = any(part.kind == "approval" for part in below)
        reads_any = any(part.reads_any for part in below)
        if is_gate or reads_any or by_code.difference(writers, given, declared):
            found[index].update(range(index))
        if is_gate:
            gate = {index}
        writers.update(dict.fromkeys(step.outputs, index))
    return found


def turns(steps: Sequence[Shape]) -> list[set[int]]:
    """Return, for each step, the earlier steps that last used one of its memories."""
    users: dict[object, int] = {}
    found = []
    for index, step in enumerate(steps):
        used = [memory.identity for _, part in step.walk() for memory in part.memories]
        found.append({users[identity] for identity in used if identity in users})
        users.update(dict.fromkeys(used, index))
    return found


def upstream(waits: Sequence[set[int]]) -> list[list[int]]:
    """Return, for each step, all the steps that are sure to have ended before it starts."""
    found: list[list[int]] = []
    for earlier in waits:
        found.append(sorted(earlier.union(*(found[index] for index in earlier))))
    return found
