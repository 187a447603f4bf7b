"""The wiring faults that can be known when a chain is built."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from string import Formatter
from typing import Callable, Optional

from .error import Fault, did_you_mean, listed, nearest, quoted
from .flows import FLOW_RULES, on_some_paths
from .shape import Memory, Shape, path_to

# A blank, numbers, dots, a quote, a line break or a semicolon where a name should be.
NOT_A_NAME = re.compile(r"""[\s\d,.…]*$|\s*["'“‘]|.*[\n;]""")
# The value in `{name: "Ada"}`, `{done: true}` or `{age: <number>}`. No format looks like these.
NOT_A_FORMAT = re.compile(r"""\s+[<(]?[^\W\d_]{2}|\s*["'“\[](?![<>^=])|\s+[^\s%]+,\s""")


def faults(shape: Shape) -> Iterator[Fault]:
    """Yield the faults of a chain and of everything nested in it."""
    # Templates first: stray braces in one also look like a key that nothing gives.
    for path, part in sorted(shape.walk(), key=lambda found: found[1].kind != "model"):
        if part.kind in RULES:
            yield from RULES[part.kind](part, path)
        yield from _memory_faults(part, part.where(path))


def _model_faults(shape: Shape, path: str) -> Iterator[Fault]:
    step = shape.where(path)
    literal = [name for template in shape.templates for name in _literal_braces(template)]
    if literal := [name for name in literal if name not in shape.partials]:
        problem = f"has braces in its template that are read as the variable {quoted(literal[:1])}."
        yield Fault(step, literal, problem, ["Double the braces that are text: {{ and }}."])
    if shape.variables is None:
        return
    # A conversation's prompt reads its input and its memory, and nothing else.
    given = [*shape.inputs, *shape.memory_keys]
    advice = [f"The prompt reads: {listed(shape.variables)}", f"It is given: {listed(given)}"]
    if clashing := [key for key in shape.inputs if key in shape.memory_keys]:
        problem = f"uses {quoted(clashing)} for both its input and its memory."
        yield Fault(step, clashing, problem, ["Rename one of them."], stock_refuses=True)
    elif unmatched := sorted(set(given) ^ set(shape.variables)):
        problem = f"has a prompt that does not match its input and memory: {quoted(unmatched)}."
        yield Fault(step, unmatched, problem, advice, stock_refuses=True)


def _literal_braces(template: str) -> Iterator[str]:
    try:
        for _, name, spec, _ in Formatter().parse(template):
            if name is not None and (NOT_A_NAME.match(name) or NOT_A_FORMAT.match(spec or "")):
                yield name
    except ValueError:  # a brace without its partner
        yield ""


def _memory_faults(shape: Shape, step: str) -> Iterator[Fault]:
    inputs = [key for key in shape.turn_inputs or shape.needs if key != "stop"]
    outputs = shape.turn_outputs or shape.outputs
    for memory in shape.memories:
        if memory.picks_input and memory.input_key is None and len(inputs) > 1:
            problem = f"has a memory that cannot tell which input to record: {quoted(inputs)}."
            advice = ["Set the memory's input_key to one of them.", _unread_memory(shape, memory)]
            yield Fault(step, inputs, problem, advice)
        if not memory.picks_output:
            continue
        if memory.output_key is None:
            if len(outputs) > 1 and "output" not in outputs:
                problem = (
                    f"has a memory that cannot tell which output to record: {quoted(outputs)}."
                )
                yield Fault(step, outputs, problem, ["Set the memory's output_key to one of them."])
        elif memory.output_key not in shape.outputs:
            hint = did_you_mean(memory.output_key, shape.outputs)
            # Only these kinds are sure to return no more than they declare.
            if (
                hint
                or shape.ends_in_model
                or shape.kind in ("model", "sequence", "simple_sequence")
            ):
                key = memory.output_key
                problem = f"has a memory whose output_key {quoted([key])} is not among its outputs."
                yield Fault(step, [key], problem, [f"Its outputs: {listed(shape.outputs)}", hint])


def _unread_memory(shape: Shape, memory: Memory) -> Optional[str]:
    """The commonest cause of one input too many: the prompt has another name for the history."""
    if shape.kind != "model" or any(key in shape.reads for key in memory.keys):
        return None
    return f"If one is the history, make it the memory_key, which is now {quoted(memory.keys)}."


def _sequence_faults(shape: Shape, path: str) -> Iterator[Fault]:
    whole = shape.where(path)
    yield from _no_steps(shape, whole)
    if clashing := [key for key in shape.inputs if key in shape.memory_keys]:
        problem = f"has {quoted(clashing)} both among its input_variables and in its memory."
        advice = ["The memory gives it: take it out of input_variables."]
        yield Fault(whole, clashing, problem, advice, stock_refuses=True)

    steps = [(path_to(path, place, part.label), part) for place, part in shape.parts]
    outside = {
        **dict.fromkeys(shape.inputs, "the pipeline's input"),
        **dict.fromkeys(shape.memory_keys, "the pipeline's memory"),
    }
    sources = dict(outside)
    for index, (step, part) in enumerate(steps):
        for key in part.needs:
            if key not in sources:
                yield _unknown_key(key, sources, steps, index)
        for key in part.memory_keys:
            if (
                key in sources
                and key not in outside
                and (key in part.reads or part.kind != "model")
            ):
                problem = (
                    f"has a memory whose key {quoted([key])} hides what {sources[key]} writes."
                )
                yield Fault(step, [key], problem, ["Rename that output, or the memory_key."])
        for key in part.outputs:
            if key in sources:
                problem = f"writes {quoted([key])}, which already comes from {sources[key]}."
                advice = ["Give it another output key (for a runnable, with as_chain)."]
                yield Fault(step, [key], problem, advice, stock_refuses=True)
            sources.setdefault(key, step)
        if _model_writes_stop(part) and any(p.kind != "transform" for _, p in steps[index + 1 :]):
            problem = "writes 'stop', which the next model would take as its stop sequence."
            yield Fault(step, ["stop"], problem, ["Give it another output_key."])

    for key in shape.outputs:
        if key not in sources:
            problem = f"lists {quoted([key])} in output_variables, but no step gives it."
            available, hint = _alternatives(key, sources)
            hint = on_some_paths(key, steps) or _kept_inside(key, steps) or hint
            yield Fault(whole, [key], problem, [available, hint], stock_refuses=True)


def _unknown_key(
    key: str, sources: Mapping[str, str], steps: Sequence[tuple[str, Shape]], index: int
) -> Fault:
    step, later = steps[index][0], steps[index + 1 :]
    available, hint = _alternatives(key, sources)
    if writer := next((name for name, part in later if key in part.outputs), None):
        hint = f"A later step gives it, {writer}: move that one up."
    hint = on_some_paths(key, steps[:index]) or _kept_inside(key, steps[:index]) or hint
    hint = hint or "Add it to input_variables, or add a step that writes it."
    problem = f"reads {quoted([key])}, which no earlier step gives."
    return Fault(step, [key], problem, [available, hint], stock_refuses=True)


def _kept_inside(key: str, steps: Sequence[tuple[str, Shape]]) -> Optional[str]:
    for step, part in steps:
        if part.kind == "sequence" and any(key in inner.outputs for _, inner in part.parts):
            return f"It is written inside {step}: add it to that one's output_variables."
    return None


def _alternatives(key: str, sources: Mapping[str, str]) -> tuple[str, Optional[str]]:
    near = nearest(key, sources)
    hint = None if near is None else f"Did you mean {quoted([near])}, from {sources[near]}?"
    return f"Available here: {listed(sources)}", hint


def _model_writes_stop(shape: Shape) -> bool:
    if "stop" not in shape.outputs:
        return False
    if shape.kind == "simple_sequence":
        return any(part.kind == "model" for _, part in shape.parts[-1:])
    is_model = shape.kind == "model" or shape.ends_in_model
    return is_model or any(_model_writes_stop(part) for _, part in shape.parts)


def _simple_sequence_faults(shape: Shape, path: str) -> Iterator[Fault]:
    yield from _no_steps(shape, shape.where(path))
    for place, part in shape.parts:
        for verb, keys in [("reads", part.inputs), ("writes", part.outputs)]:
            if len(keys) != 1:
                problem = (
                    f"{verb} {quoted(keys) or 'no key'}, but {shape.title} passes on one value."
                )
                advice = ["Use SequentialChain, which passes values by name."]
                step = path_to(path, place, part.label)
                yield Fault(step, keys, problem, advice, stock_refuses=True)


def _no_steps(shape: Shape, step: str) -> Iterator[Fault]:
    if not shape.parts:
        yield Fault(step, [], "has no steps.", ["Put at least one chain in `chains`."])


def _router_faults(shape: Shape, path: str) -> Iterator[Fault]:
    if not shape.inputs:
        problem = "has a prompt with no input variable, so the model never sees the request."
        advice = ["Add {input}. A template that goes through str.format first needs {{input}}."]
        yield Fault(shape.where(path), [], problem, advice)


def _switch_faults(shape: Shape, path: str) -> Iterator[Fault]:
    step = shape.where(path)
    for name, count in Counter(shape.routes).items():
        if count > 1:
            problem = f"has {count} routes named {quoted([name])}, and only the last can be taken."
            yield Fault(step, [name], problem, ["Give each route its own name."])
        if shape.default_name and name.strip().lower() == shape.default_name.lower():
            problem = f"has a route named {quoted([name])}, the reply that means default_chain."
            yield Fault(step, [name], problem, ["Rename it, or pass it as default_chain."])
    answers = shape.turn_outputs or shape.outputs
    for place, part in shape.parts:
        if place != "router" and len(part.outputs) > 1 and not set(answers) <= set(part.outputs):
            problem = f"writes {quoted(part.outputs)}, and none is a key that every route writes."
            advice = [f"Name the one that is its answer {quoted(answers)}."]
            yield Fault(path_to(path, place, part.label), part.outputs, problem, advice)


RULES: Mapping[str, Callable[[Shape, str], Iterator[Fault]]] = {
    "model": _model_faults,
    "sequence": _sequence_faults,
    "simple_sequence": _simple_sequence_faults,
    "router": _router_faults,
    "switch": _switch_faults,
    **FLOW_RULES,
}
