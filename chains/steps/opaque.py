"""A legacy chain that runs its own code, as a step of one of our containers."""

from __future__ import annotations

import traceback
from dataclasses import replace
from typing import Any

from .._compat import legacy_path
from ..contract import Shape
from . import adoption, checks, memory
from .base import Step
from .guard import Guard
from .run import Run, Values

# The stock chains that end in a model's answer, and return no key that they do not declare.
ANSWERING = (
    "chains.combine_documents.",
    "chains.conversational_retrieval.",
    "chains.qa_with_sources.",
    "chains.retrieval_qa.",
)


class Opaque(Step):
    """Runs `chain` as it is. Under a checked container, its keys are checked from outside."""

    chain: Any

    @classmethod
    def over(cls, chain: Any) -> Opaque:
        step = cls.__new__(cls)
        step.chain = step.source = chain
        step.name = getattr(chain, "name", None)  # a mock may have none
        step.memory, step.origin = chain.memory, type(chain).__name__
        return step

    @property
    def input_keys(self) -> list[str]:
        return list(self.chain.input_keys)

    @property
    def output_keys(self) -> list[str]:
        return list(self.chain.output_keys)

    @property
    def shows_memory_its_keys(self) -> bool:
        hooks = ("prep_inputs", "aprep_inputs", "prep_outputs", "aprep_outputs")
        return not any(map(self._defines, hooks))

    def particulars(self) -> Values:
        return {"ends_in_model": (legacy_path(type(self.chain)) or "").startswith(ANSWERING)}

    def shape(self) -> Shape:
        known = adoption.ancestor_of(self.chain)
        if known and hasattr(self.chain, "_step_class"):  # a subclass of a wrapper
            shape = known.step_class.over(self.chain).but(checked=True).shape()
            shape = replace(shape, inputs=self.input_keys, outputs=self.output_keys)
        else:
            shape = super().shape()
        if not self.shows_memory_its_keys:
            free = [replace(m, picks_input=False, picks_output=False) for m in shape.memories]
            return replace(shape, memories=free)
        return shape

    async def perform(self, given: Any, run: Run) -> Values:
        result = await (self._call_checked if self.checked else self._call)(given, run)
        if run.before_saving:
            await run.before_saving(result)
        return result

    async def _call_checked(self, given: Any, run: Run) -> Values:
        if not isinstance(given, dict):
            return await self._call_explained(given, run)
        checks.admit(given, run)
        inputs = self._without_strays(given)
        guard = Guard(inputs, self.needs, run)
        result = await self._call_explained(inputs, run)
        if hasattr(self.chain, "destination_chains"):  # a router hands back its rewritten input
            stale = given.keys() - set(self.output_keys) if run.only_outputs else ()
            return {key: value for key, value in result.items() if key not in stale}
        remembered = self.memory_keys
        guard.check({key: value for key, value in result.items() if key not in remembered})
        return result

    def _without_strays(self, given: Values) -> Values:
        """Keep a container's other keys from a chain that they would make fail."""
        confuse_memory = (
            self.needs and memory.guesses_input(self.memory) and self.shows_memory_its_keys
        )
        if not (confuse_memory or getattr(self.chain, "forbid_extra_inputs", False)):
            return given
        kept = {*self.needs, *memory.input_keys(self.memory), "stop"}
        return {key: value for key, value in given.items() if key in kept}

    async def _call_explained(self, given: Any, run: Run) -> Values:
        """Where stock refuses this chain's outputs, and names no step, raise our error instead."""
        try:
            return await self._call(given, run)
        except (ValueError, TypeError) as error:
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            scope = frame.f_locals
            if frame.f_code.co_name == "_validate_outputs" and scope.get("self") is self.chain:
                checks.leave(scope.get("outputs", dict.fromkeys(self.output_keys)), run)
            raise

    async def _call(self, given: Any, run: Run) -> Values:
        """Go in by the door that a legacy container uses, if the class has changed that door."""
        chain = self.chain
        config = run.parent.child_config(run.tag) if run.parent else run.config
        callbacks = config.get("callbacks")
        prefix = "a" if run.is_async else ""
        if run.place == "router" and self._defines(f"{prefix}route"):
            route = await run.call(chain, "route", given, callbacks=callbacks)
            return {"destination": route.destination, "next_inputs": route.next_inputs}
        if run.place == "model" and self._defines(f"{prefix}predict"):
            return {chain.output_key: await run.call(chain, "predict", callbacks, **given)}
        if run.takes_bare_value and self._defines(f"{prefix}run"):
            return {self.output_keys[0]: await run.call(chain, "run", given, callbacks=callbacks)}
        options = {"return_only_outputs": True} if run.only_outputs else {}
        if not self._defines("acall" if run.is_async else "__call__"):
            result = await run.call(chain, "invoke", given, config, **options)
        elif run.is_async:
            result = await chain.acall(given, callbacks=callbacks, **options)
        else:
            result = chain(given, callbacks=callbacks, **options)
        return result  # type: ignore[no-any-return]

    def _defines(self, method: str) -> bool:
        """Whether the chain has this method from the user's own class, or from a patch."""
        if adoption.ancestor_of(self.chain):
            return method in adoption.overridden(self.chain)
        owner = next((cls for cls in type(self.chain).__mro__ if method in vars(cls)), None)
        return not (owner is None or legacy_path(owner) or adoption.is_ours(owner))
