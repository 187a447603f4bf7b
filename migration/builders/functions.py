"""A step as a plain function, for code that was handed `chain.run` or `chain.predict`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.runnables import RunnableConfig

from ...chains.steps import Step


def as_function(step: Step) -> Callable[..., Any]:
    """Return a function that takes one value, one dict or keywords, and gives the main output."""

    def run(*values: Any, callbacks: Any = None, **inputs: Any) -> Any:
        return step.invoke(*_arguments(step, values, callbacks, inputs))[step.output_keys[0]]

    return run


def as_async_function(step: Step) -> Callable[..., Awaitable[Any]]:
    """Return the coroutine function that matches `as_function`."""

    async def arun(*values: Any, callbacks: Any = None, **inputs: Any) -> Any:
        result = await step.ainvoke(*_arguments(step, values, callbacks, inputs))
        return result[step.output_keys[0]]

    return arun


def _arguments(
    step: Step, values: tuple[Any, ...], callbacks: Any, inputs: dict[str, Any]
) -> tuple[Any, RunnableConfig]:
    config = RunnableConfig(callbacks=callbacks)
    for name in "tags", "metadata":
        if name in inputs and name not in step.input_keys:
            config[name] = inputs.pop(name)
    if len(values) + bool(inputs) > 1:
        raise ValueError(f"{step!r} takes one value, one dict or keywords, but not several")
    return values[0] if values else inputs, config
