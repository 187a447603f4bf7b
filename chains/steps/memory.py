"""Load and save a step's memory, which stays the user's own object."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from langchain_core.runnables.config import run_in_executor

from .._compat import LEGACY_PACKAGE, legacy_path
from ..contract import Memory
from ..contract.error import listed, quoted
from .scope import abandoned

if TYPE_CHECKING:
    from .run import Run, Values


async def recall(inputs: Values, run: Run) -> Values:
    step = run.step
    if not step.checked:
        return {**inputs, **await run.call(step.memory, "load_memory_variables", inputs)}
    remembered: Values = {}
    run.memories = origins = dict(run.memories)
    for memory in leaves(step.memory):
        loaded = await _call(memory, "load_memory_variables", run, _said(inputs, memory, run))
        remembered.update(loaded)
        origins.update(dict.fromkeys(loaded, memory))
    inputs = {**inputs, **remembered}
    if missing := [key for key in step.input_keys if key not in inputs]:
        problem = f"is missing some input keys: {quoted(missing)}."
        raise run.violation(missing, problem, f"The caller and its memory gave: {listed(inputs)}")
    return inputs


async def save(inputs: Values, outputs: Values, run: Run) -> None:
    if abandoned():  # it timed out, so nobody has seen this turn
        return
    step = run.step
    if not step.checked:
        await run.call(step.memory, "save_context", inputs, outputs)
        return
    for memory in leaves(step.memory):
        answered, keys = outputs, step.turn_outputs
        if _guesses(memory, "output_key") and len(keys) == 1 and "output" not in outputs:
            answered = {keys[0]: outputs[keys[0]]}
        elif _picks(memory, "output_key") and memory.output_key not in (None, *outputs):
            key = memory.output_key
            problem = f"has a memory whose output_key {quoted([key])} is not among its outputs."
            raise run.violation([key], problem, f"It returned: {listed(outputs)}")
        await _call(memory, "save_context", run, _said(inputs, memory, run), answered)


async def _call(memory: Any, method: str, run: Run, *values: Values) -> Any:
    if run.is_async and memory is not run.step.memory:
        # As CombinedMemory does. It matters: a summary is updated by the sync method only.
        return await run_in_executor(None, getattr(memory, method), *values)
    return await run.call(memory, method, *values)


def _said(inputs: Values, memory: Any, run: Run) -> Values:
    """Hide the other keys from a memory that expects to find only one."""
    keys = [key for key in run.step.turn_inputs if key != "stop"]
    if not (_guesses(memory, "input_key") and len(keys) == 1):
        return inputs
    return {key: inputs[key] for key in (*keys, *memory.memory_variables) if key in inputs}


def leaves(memory: Any) -> list[Any]:
    if memory is None:
        return []
    if legacy_path(type(memory)) == "memory.combined.CombinedMemory":
        return [leaf for each in memory.memories for leaf in leaves(each)]
    return [memory]


def sources(memory: Any) -> dict[str, Any]:
    """Return the memory that each remembered key comes from."""
    return {key: leaf for leaf in leaves(memory) for key in leaf.memory_variables}


def guesses_input(memory: Any) -> bool:
    return any(_guesses(leaf, "input_key") for leaf in leaves(memory))


def loads_only_declared(memory: Any) -> bool:
    """The user's own code may load keys that `memory_variables` leaves out."""
    return all(
        str(leaf.load_memory_variables.__module__).startswith(f"{LEGACY_PACKAGE}.memory.")
        and not hasattr(leaf, "memory")  # a read-only view of any other
        for leaf in leaves(memory)
    )


def input_keys(memory: Any) -> list[str]:
    return [m.input_key for m in leaves(memory) if _picks(m, "input_key") and m.input_key]


def shapes(memory: Any) -> list[Memory]:
    return [
        Memory(
            keys=leaf.memory_variables,
            # Older lines copy a memory into each chain, and the copies share their messages.
            identity=id(getattr(leaf, "chat_memory", leaf)),
            picks_input=_picks(leaf, "input_key"),
            picks_output=_picks(leaf, "output_key"),
            input_key=getattr(leaf, "input_key", None),
            output_key=getattr(leaf, "output_key", None),
        )
        for leaf in leaves(memory)
    ]


def _picks(memory: Any, option: str) -> bool:
    """Whether it records one key by LangChain's rule. The user's own code may do anything."""
    methods = (memory.save_context, getattr(memory, "_get_input_output", memory.save_context))
    is_stock = all(str(getattr(m, "__module__", "")).startswith("langchain") for m in methods)
    return is_stock and hasattr(memory, option)


def _guesses(memory: Any, option: str) -> bool:
    return _picks(memory, option) and getattr(memory, option) is None
