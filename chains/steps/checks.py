"""The checks that a checked step makes on the values that come in and go out."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...callbacks.secrets import scrub
from ...callbacks.text import shorten
from .._compat import field_names, is_model_class, json_schema, validated
from ..contract.error import did_you_mean, kind_of, listed, nearest, quoted
from . import memory
from .run import Answer, Place, Run, Values, Want

LATER: Any = object()  # stands for a value that an earlier step has yet to write
FENCED = re.compile(r"\s*```\w*(.*)```\s*", re.S)
MOST_REASONS = 5


def require_as_stock(side: str, keys: Sequence[str], values: Values) -> None:
    if missing := set(keys).difference(values):
        raise ValueError(f"Missing some {side} keys: {missing}")


def enter(inputs: Values, run: Run) -> Values:
    """Check a step's inputs; for the outermost checked step, those of all steps below too."""
    step = run.step
    if step.forbid_extra_inputs and run.parent is None:
        _refuse_extras(inputs, run)
    if run.parent is None or not run.parent.step.checked:
        step.foresee(inputs, run)
    inputs = admit(inputs, run)
    if step.output_model:
        # Validation may change a value, so it cannot be streamed.
        run.wants = [*reviews(run), *(want for want in run.wants if want.review)]
    return inputs


def admit(inputs: Values, place: Place) -> Values:
    """Return the inputs as the step's `input_model` gives them, or raise."""
    step = place.step
    model = step.input_model
    names = field_names(model) if model else []
    missing = [key for key in step.needs if key not in inputs and key not in names]
    if missing and memory.loads_only_declared(step.memory):  # or else checked once it has loaded
        raise not_given(missing, inputs, place)
    given = {key: inputs[key] for key in names if key in inputs}
    if model and not any(value is LATER for value in given.values()):
        inputs = {**inputs, **_fields(_valid(model, given, place, "was given"), names)}
    if step.memory is not None and step.shows_memory_its_keys:
        _match_memory(inputs, place)
    return inputs


def _match_memory(inputs: Values, place: Place) -> None:
    """Refuse inputs in which a chat memory would not find what the caller said."""
    step = place.step
    for key in memory.input_keys(step.memory):
        if key not in inputs and key not in step.memory_keys:
            problem = f"has a memory whose input_key {quoted([key])} is not among its inputs."
            hint = did_you_mean(key, inputs)
            raise place.violation([key], problem, f"Given: {listed(inputs)}", hint)
    if not step.turn_inputs and memory.guesses_input(step.memory):
        said = [key for key in inputs if key not in (*step.memory_keys, "stop")]
        if len(said) != 1:
            problem = "has a memory that cannot tell which input to record."
            advice = "Set the memory's input_key to a key that is given."
            raise place.violation(said, problem, f"Given: {listed(inputs)}", advice)


def leave(outputs: Any, run: Run) -> Values:
    """Return the outputs as the step's `output_model` gives them, or raise."""
    step = run.step
    keys = step.output_keys
    if not isinstance(outputs, Mapping):
        got = kind_of(outputs)
        raise run.violation(keys, f"returned {got}, not a dict.", f"Return {quoted(keys)} in one.")
    if missing := [key for key in keys if key not in outputs]:
        near = nearest(missing[0], outputs.keys() - set(keys))
        hint = near and f"Did it mean that by {quoted([near])}?"
        problem = f"did not return {quoted(missing)}, which it declares as an output."
        raise run.violation(missing, problem, f"It returned: {listed(outputs)}", hint)
    if not (model := step.output_model):
        return outputs  # type: ignore[return-value]
    if _describes_one_value(step):
        return {**outputs, keys[0]: _valid(model, _decoded(outputs[keys[0]]), run, "wrote", keys)}
    names = field_names(model)
    checked = _valid(model, {key: outputs[key] for key in names}, run, "wrote")
    return {**outputs, **_fields(checked, names)}


def reviews(place: Place) -> list[Want]:
    """Return reviewers that send each output back to its model once if it fails the model."""
    step = place.step
    model, whole = step.output_model, _describes_one_value(step)
    seen: Values = {}

    def want(key: str) -> Want:
        async def review(answer: Answer) -> str | None:
            is_second = key in seen
            seen[key] = answer.value
            errors = _errors(model, _decoded(answer.value) if whole else seen)
            # Fields that later steps have yet to write are not this answer's fault.
            own = [e for e in errors if whole or e["loc"][:1] in ((), (key,), ("__root__",))]
            if is_second or not own or (len(own) < len(errors) and own[0]["loc"][:1] != (key,)):
                return None
            schema = json.dumps(json_schema(model), ensure_ascii=False) if whole else ""
            form = f" as JSON that fits this schema: {schema}" if whole else "."
            return f"That answer was not valid ({_reasons(own)}). Answer again{form}"

        return Want(key, review)

    return [want(key) for key in (step.output_keys if whole else field_names(model))]


def match_models(place: Place) -> None:
    """Refuse what is no model, and an `output_model` with a field that can never be filled."""
    step = place.step
    for option in ("input_model", "output_model"):
        model = getattr(step, option)
        if model is not None and not is_model_class(model):
            raise TypeError(f"The {option} of {place.where} must be a pydantic model class.")
    if step.output_model and not _describes_one_value(step):
        keys = step.output_keys
        if unknown := [name for name in field_names(step.output_model) if name not in keys]:
            problem = f"has an output_model with {quoted(unknown)}, which it does not return."
            hint = did_you_mean(unknown[0], keys)
            raise place.violation(unknown, problem, f"Its outputs: {listed(keys)}", hint)


def _describes_one_value(step: Any) -> bool:
    keys = step.output_keys
    return len(keys) == 1 and keys[0] not in field_names(step.output_model)


def _decoded(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    fenced = FENCED.fullmatch(value)
    try:
        return json.loads(fenced[1] if fenced else value)
    except (ValueError, RecursionError):
        return value  # the model then says that it is no object


def _fields(instance: Any, names: Sequence[str]) -> Values:
    return {name: getattr(instance, name) for name in names}


def _errors(model: Any, values: Any) -> list[Values]:
    try:
        validated(model, values)
    except ValueError as error:
        return list(error.errors())  # type: ignore[attr-defined]
    return []


def _valid(model: Any, values: Any, place: Place, verb: str, keys: Sequence[str] = ()) -> Any:
    try:
        return validated(model, values)
    except ValueError as error:
        errors = error.errors()  # type: ignore[attr-defined]
    # Raised out here, since pydantic's own error prints the values.
    keys = keys or list(dict.fromkeys(str(e["loc"][0]) for e in errors if e["loc"]))
    problem = f"{verb} {quoted(keys) or 'values'}, which {model.__name__} refuses."
    hint = None
    if not isinstance(values, Mapping):
        hint = f"No field is named {quoted(keys)}, so the whole value was read as a JSON object."
    raise place.violation(keys, problem, _reasons(errors), hint)


def _reasons(errors: Sequence[Values]) -> str:
    told = [": ".join([*map(str, e["loc"]), e["msg"]]) for e in errors[:MOST_REASONS]]
    return "; ".join(shorten(scrub(reason), 200) for reason in told)


def _refuse_extras(inputs: Values, place: Place) -> None:
    step = place.step
    declared = [*step.reads, *(field_names(step.input_model) if step.input_model else ())]
    declared += memory.input_keys(step.memory)
    if extra := [key for key in inputs if key not in declared and key != "stop"]:
        problem = f"was given {quoted(extra)}, which it does not declare."
        hint = did_you_mean(str(extra[0]), declared)
        raise place.violation(extra, problem, f"It takes: {listed(declared)}", hint)


def not_given(missing: list[str], inputs: Values, place: Place) -> Exception:
    readers = [
        path
        for path, part in place.step.shape().walk(place.path)
        if not part.parts and missing[0] in part.needs and path != place.path
    ]
    reader = f", which {readers[0]} reads" if readers else ""
    near = nearest(missing[0], inputs.keys() - set(place.step.needs))
    hint = near and f"Did you mean {quoted(missing[:1])} by {quoted([near])}?"
    problem = f"is missing some input keys: {quoted(missing)}{reader}."
    return place.violation(missing, problem, f"Given: {listed(inputs)}", hint)
