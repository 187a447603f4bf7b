"""Find the routers in a chain, and which of their routes the inputs never took."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Callable, NamedTuple, Optional

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import ensure_config, merge_configs

from ...chains._compat import LEGACY_PACKAGE
from ...chains.steps import BaseSwitch
from .hooks import hooked
from .tree import runnables_in

DEFAULT = "(default)"
_STOCK = f"{LEGACY_PACKAGE}.chains.router.base.MultiRouteChain"
_CONDITIONAL = "chainkeep.chains.flows.conditional.Conditional"


class _Router(NamedTuple):
    label: str
    untaken: list[str]


class Routes:
    def __init__(self, chain: Any) -> None:
        self._routers: dict[Any, _Router] = {}
        for path, router in _routers_in(chain):
            label = f"{_name(router)} at {path.lstrip('.')}" if path else _name(router)
            self._routers.setdefault(_identity(router), _Router(label, _routes(router)))

    def untaken(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for label, routes in self._routers.values():
            if routes:
                found.setdefault(label, []).extend(routes)
        return found

    @contextmanager
    def watching(self) -> Iterator[None]:
        with ExitStack() as hooks:
            hooks.enter_context(hooked(BaseSwitch, {"choose"}, self._watch_switch))
            for cls in _loaded(_CONDITIONAL):
                hooks.enter_context(hooked(cls, {"hand_over", "settle"}, self._watch_branch))
            for cls in _loaded(_STOCK):
                hooks.enter_context(hooked(cls, {"invoke"}, self._watch_stock))
            yield

    def _took(self, router: Any, route: Optional[str]) -> None:
        routes = _routes(router)
        # One that only a function refers to is found now, and may be built anew for each input.
        known = self._routers.get(_identity(router)) or self._routers.setdefault(
            (_name(router), *routes), _Router(f"{_name(router)} in a function", routes[:])
        )
        taken = route if route in routes else DEFAULT
        known.untaken[:] = [other for other in known.untaken if other != taken]

    def _watch_switch(self, step: Any, name: str, read: Callable[[], Any]) -> Any:
        """Our wrappers and builders all choose in a step, however they were started."""
        choose = read()

        async def watched(*args: Any) -> Any:
            choice = await choose(*args)
            self._took(step, choice[0])
            return choice

        return watched

    def _watch_branch(self, step: Any, name: str, read: Callable[[], Any]) -> Any:
        method = read()

        def watched(choice: dict[str, str], *args: Any) -> Any:
            self._took(step, choice["place"])
            return method(choice, *args)

        return watched

    def _watch_stock(self, chain: Any, name: str, read: Callable[[], Any]) -> Any:
        invoke = read()

        def watched(input: Any, config: Any = None, **kwargs: Any) -> Any:
            listener = _Listener()
            config = merge_configs(ensure_config(config), {"callbacks": [listener]})
            try:
                return invoke(input, config, **kwargs)
            finally:
                if listener.children > 1:  # an unknown name starts no second child
                    self._took(chain, listener.choice)

        return invoke if hasattr(chain, "_step_class") else watched


class _Listener(BaseCallbackHandler):
    """Hears one run of a stock router, whose first child chooses the second."""

    def __init__(self) -> None:
        self.choice: Optional[str] = None
        self.children = 0
        self._run: Any = None

    def on_chain_start(self, serialized: Any, inputs: Any, **run: Any) -> None:
        self._run = self._run or run["run_id"]
        self.children += run.get("parent_run_id") == self._run

    def on_chain_end(self, outputs: Any, **run: Any) -> None:
        if self.children == 1 and run.get("parent_run_id") == self._run:
            self.choice = outputs.get("destination")


def _loaded(path: str) -> tuple[Any, ...]:
    """Return the class, or nothing if it has not been imported and so has no instances."""
    module, _, name = path.rpartition(".")
    return (getattr(sys.modules[module], name),) if module in sys.modules else ()


def _name(router: Any) -> str:
    return router.name or getattr(router, "origin", "") or type(router).__name__


def _routes(router: Any) -> list[str]:
    if isinstance(router, _loaded(_CONDITIONAL)):
        return list(router.paths())
    return [*router.destination_chains, *[DEFAULT] * (router.default_chain is not None)]


def _identity(router: Any) -> tuple[int, ...]:
    """A step, and before 0.3 a parent, holds a shallow copy, so one router may be several."""
    if isinstance(router, _loaded(_CONDITIONAL)):
        return id(router.condition), id(router.then), id(router.branches)
    return id(router.destination_chains), id(router.default_chain)


def _routers_in(chain: Any) -> Iterator[tuple[str, Any]]:
    for path, part in runnables_in(chain):
        router = part._step() if hasattr(part, "_step_class") else part
        if isinstance(router, (BaseSwitch, *_loaded(_CONDITIONAL), *_loaded(_STOCK))):
            yield path, router
