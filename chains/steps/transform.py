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
        named = keys_read_by(function)
        # Code that names no key hands its whole input on, so it may reach any value.
        return Guard(inputs, [*self.input_variables, *named] if named else inputs, run)


def keys_read_by(function: Any) -> Sequence[str]:
    code = getattr(function, "__code__", None)
    return _keys_read(code, hasattr(function, "__self__")) if isinstance(code, CodeType) else ()


@lru_cache(maxsize=1024)
def _keys_read(code: CodeType, position: int) -> tuple[str, ...]:
    """Find `inputs["key"]` and `inputs.get("key")` in bytecode, as source may not be at hand."""
    argument = code.co_varnames[position : position + 1]
    ops = [op for op in dis.get_instructions(code) if op.argval != "get" or "CONST" in op.opname]
    keys = [
        key.argval
        for load, key, use in zip(ops, ops[1:], ops[2:])
        if load.opname.startswith(("LOAD_FAST", "LOAD_DEREF", "STORE_FAST_LOAD"))
        and (load.argval if isinstance(load.argval, tuple) else (load.argval,))[-1:] == argument
        and key.opname == "LOAD_CONST"
        and isinstance(key.argval, str)
        and use.opname != "STORE_SUBSCR"
    ]
    return tuple(dict.fromkeys(keys))
