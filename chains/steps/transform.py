"""The step that runs a function: TransformChain's behaviour."""

from __future__ import annotations

import dis
from collections.abc import Sequence
from functools import lru_cache
from types import CodeType
from typing import Any, ClassVar

from ..contract.shape import Kind
from .base import Step
from .guard import Guard
from .run import Run, Values
from .scope import SCOPE
from .waiting import off_the_loop

LOADS = ("LOAD_FAST", "LOAD_DEREF", "LOAD_CLOSURE", "STORE_FAST_LOAD")


class Transform(Step):
    """Calls `transform(inputs)`, or in an async run `atransform` if there is one."""

    input_variables: list[str]
    output_variables: list[str]
    # Under the names that the legacy class gives them, since `transform` is a Runnable's method.
    transform_cb: Any
    atransform_cb: Any = None

    kind: ClassVar[Kind] = "transform"
    replaces: ClassVar[Sequence[str]] = ("chains.transform.TransformChain",)

    def __init__(self, *, transform: Any, atransform: Any = None, **fields: Any) -> None:
        super().__init__(**{**fields, "transform_cb": transform, "atransform_cb": atransform})

    @property
    def input_keys(self) -> list[str]:
        return list(self.input_variables)

    @property
    def output_keys(self) -> list[str]:
        return list(self.output_variables)

    def particulars(self) -> Values:
        return {"code_reads": keys_read_by(self.transform_cb)}

    async def work(self, inputs: Values, run: Run) -> Values:
        guard = self._guard(inputs, run) if self.checked and not run.takes_bare_value else None
        if run.is_async and self.atransform_cb is not None:
            outputs = await self.atransform_cb(inputs)
        elif run.is_async and SCOPE.get():  # other steps, or a clock, are running beside it
            outputs = await off_the_loop(self.transform_cb, inputs)
        else:
            outputs = self.transform_cb(inputs)
        if guard:
            guard.check(outputs)
        return outputs  # type: ignore[no-any-return]  # the check of outputs explains any other

    def _guard(self, inputs: Values, run: Run) -> Guard:
        function = (run.is_async and self.atransform_cb) or self.transform_cb
        return Guard(inputs, inputs if may_read_any_key(function) else keys_read_by(function), run)


def keys_read_by(function: Any) -> Sequence[str]:
    return [key for key in _uses_by(function) if key is not None]


def may_read_any_key(function: Any) -> bool:
    """Whether it does more with its argument than to look up keys that its own code names."""
    return None in _uses_by(function)


def _uses_by(function: Any) -> Sequence[str | None]:
    code = getattr(function, "__code__", None)
    return _uses(code, hasattr(function, "__self__")) if isinstance(code, CodeType) else [None]


@lru_cache(maxsize=1024)
def _uses(code: CodeType, position: int) -> tuple[str | None, ...]:
    """Return the key of each `inputs["key"]` or `inputs.get("key")`, and None for any other use.

    It reads bytecode, as source may not be at hand.
    """
    argument = code.co_varnames[position : position + 1]
    ops = [op for op in dis.get_instructions(code) if op.argval != "get" or "CONST" in op.opname]
    uses: list[str | None] = [] if argument else [None]
    for load, key, use in zip(ops, ops[1:], [*ops[2:], *ops[-1:]]):
        names = load.argval if isinstance(load.argval, tuple) else (load.argval,)
        if load.opname.startswith(LOADS) and any(name in names for name in argument):
            is_key = key.opname == "LOAD_CONST" and isinstance(key.argval, str)
            is_read = is_key and names[-1:] == argument and use.opname != "STORE_SUBSCR"
            uses.append(key.argval if is_read else None)
    return tuple(dict.fromkeys(uses))
