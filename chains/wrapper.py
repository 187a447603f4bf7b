"""What makes a stock chain class a wrapper: its calls run as a checked step."""

from __future__ import annotations

import builtins
import contextlib
import inspect
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar

from langchain_core.runnables import RunnableConfig, ensure_config

from ._compat import Chain, ChainModel, unvalidated
from .steps import Opaque, Run, Step, Values, adopt, checks, finish, step_class_for
from .steps.adoption import ancestor
from .steps.run import with_loggers

if TYPE_CHECKING:
    from .contract.report import Contract

    Mixin = Chain
else:
    Mixin = ChainModel  # as a Chain, it would hide the defaults of the class that it is mixed into

OPTIONS = ("input_model", "output_model", "forbid_extra_inputs")


def _without_warning(name: str) -> Any:
    """Return stock's method without its deprecation warning. A patch on stock's class wins."""
    deprecated = getattr(Chain, name)
    bare = inspect.unwrap(deprecated)

    @wraps(bare)
    def method(self: Wrapper, /, *args: Any, **kwargs: Any) -> Any:
        inherited = getattr(super(Wrapper, self), name)
        if getattr(inherited, "__func__", None) is deprecated:
            return bare(self, *args, **kwargs)
        return inherited(*args, **kwargs)

    @wraps(bare)
    async def async_method(self: Wrapper, /, *args: Any, **kwargs: Any) -> Any:
        return await method(self, *args, **kwargs)

    return async_method if inspect.iscoroutinefunction(bare) else method


class Wrapper(Mixin):
    """Mixed into a stock class. A subclass that overrides behaviour runs stock's way, checked."""

    input_model: Any = None
    output_model: Any = None
    forbid_extra_inputs: bool = False

    _step_class: ClassVar[type[Step]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_step_class" in vars(cls):
            # Note the methods now, so that a later patch, such as a test's mock, is noticed.
            for known in (cls, *cls.__bases__):
                ancestor(known)

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except (ValueError, LookupError):
            self._explain_refusal(fields)
            raise
        adopt(self, checked=True).refuse_faults()

    @property
    def contract(self) -> Contract:
        """Who reads and who writes each key."""
        return contract_of(self)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Values:
        if step_class_for(self):
            return Step.invoke(self._step(), input, config, **kwargs)
        return super().invoke(self._copied(input), self._with_loggers(config), **kwargs)

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Values:
        if step_class_for(self):
            return await Step.ainvoke(self._step(), input, config, **kwargs)
        return await super().ainvoke(self._copied(input), self._with_loggers(config), **kwargs)

    if not TYPE_CHECKING:
        __call__ = _without_warning("__call__")
        acall = _without_warning("acall")
        run = _without_warning("run")
        arun = _without_warning("arun")
        apply = _without_warning("apply")

    def dict(self, **kwargs: Any) -> Values:
        """Leave out our options where they are unset, so that stock can load what `save` wrote."""
        return _without_unset(super().dict(**kwargs))

    def model_dump(self, **kwargs: Any) -> Values:
        return _without_unset(super().model_dump(**kwargs))

    def _step(self) -> Any:
        step = self._step_class.over(self)
        step.checked = True
        return step

    @classmethod
    def _explain_refusal(cls, fields: Values) -> None:
        """Raise our error for a wiring that stock refused, since stock's names no step."""
        with contextlib.suppress(AttributeError, TypeError, LookupError):  # not a wiring fault
            unvalidated(cls, **fields)._step()._built()

    # Stock's `invoke` calls the rest, for a subclass that overrides behaviour.

    def _copied(self, given: Any) -> Any:
        """Copy the inputs if `_validate_inputs` may convert them."""
        return {**given} if self.input_model and isinstance(given, builtins.dict) else given

    def _with_loggers(self, config: RunnableConfig | None) -> RunnableConfig:
        config = ensure_config(config)
        return {**config, "callbacks": with_loggers(config.get("callbacks"), self.callbacks)}

    def _from_outside(self, *, is_async: bool = False) -> Run:
        options = {name: getattr(self, name) for name in OPTIONS}
        return Run(Opaque.over(self).but(checked=True, **options), {}, is_async=is_async)

    def _validate_inputs(self, inputs: Values) -> None:
        inputs.update(checks.enter(inputs, self._from_outside()))

    def _call(self, inputs: Values, run_manager: Any = None) -> Values:
        return finish(self._work(inputs, run_manager, is_async=False))

    async def _acall(self, inputs: Values, run_manager: Any = None) -> Values:
        return await self._work(inputs, run_manager, is_async=True)

    async def _work(self, inputs: Values, manager: Any, *, is_async: bool) -> Values:
        run = Run(self._step(), {}, is_async=is_async)
        run.manager = manager
        if run.step.parts():
            run.step.but(input_model=None).foresee(inputs, run)  # they are converted by now
        return await run.step.work(inputs, run)

    def prep_outputs(
        self, inputs: Values, outputs: Values, return_only_outputs: bool = False
    ) -> Values:
        return finish(self._conclude(inputs, outputs, return_only_outputs, is_async=False))

    async def aprep_outputs(
        self, inputs: Values, outputs: Values, return_only_outputs: bool = False
    ) -> Values:
        return await self._conclude(inputs, outputs, return_only_outputs, is_async=True)

    async def _conclude(
        self, inputs: Values, outputs: Values, only_outputs: bool, *, is_async: bool
    ) -> Values:
        run = self._from_outside(is_async=is_async)
        self._validate_outputs(checks.leave(outputs, run))
        outputs = await run.step.conclude(inputs, outputs, run)
        return outputs if only_outputs else {**inputs, **outputs}


def contract_of(chain: Any) -> Contract:
    """Return who reads and who writes each key of any chain, a stock one included."""
    return adopt(chain, checked=True).contract


def _without_unset(fields: Values) -> Values:
    if fields.get("max_concurrency") == 1:
        del fields["max_concurrency"]
    return {name: value for name, value in fields.items() if value or name not in OPTIONS}
