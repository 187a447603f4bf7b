"""SequentialChain and SimpleSequentialChain."""

from collections.abc import Iterable
from typing import Any, Callable, ClassVar

from . import _compat as stock
from .runnable import fitted, fitted_to_one_value
from .steps import Pipeline, SimplePipeline, Step, Values
from .wrapper import Wrapper


class SequentialChain(Wrapper, stock.SequentialChain):
    """Stock's SequentialChain, with a key contract. A step may be any runnable."""

    # Above 1, steps whose keys and memories show them to be independent run at the same time.
    max_concurrency: int = 1

    _step_class: ClassVar[type[Step]] = Pipeline

    def __init__(self, **fields: Any) -> None:
        super().__init__(**_with_steps(fields, fitted))


class SimpleSequentialChain(Wrapper, stock.SimpleSequentialChain):
    """Stock's SimpleSequentialChain, with a key contract. A step may be any runnable."""

    _step_class: ClassVar[type[Step]] = SimplePipeline

    def __init__(self, **fields: Any) -> None:
        super().__init__(**_with_steps(fields, fitted_to_one_value))


def _with_steps(fields: Values, fit: Callable[[Any, str], Any]) -> Values:
    if isinstance(steps := fields.get("chains"), Iterable):
        fields["chains"] = [fit(step, f"step {number}") for number, step in enumerate(steps, 1)]
    return fields
