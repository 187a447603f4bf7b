"""Find the routers in a chain, and which of their routes the inputs never took."""

import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Callable, Optional

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable
from langchain_core.runnables.config import ensure_config, merge_configs

from .hooks import hooked

DEFAULT = "(default)"


@dataclass
class _Router:
    chain: Any
    label: str
    taken: set[str] = field(default_factory=set)

    def took(self, name: Optional[str]) -> None:
        self.taken.add(str(name) if name in self.chain.destination_chains else DEFAULT)


class Routes:
    def __init__(self, chain: Any) -> None:
        self._routers: dict[Any, _Router] = {}
        for path, router in _routers_in(chain):
            name = getattr(router, "name", None) or type(router).__name__
            label = f"{name} at {path.lstrip('.')}" if path else name
            self._routers.setdefault(_identity(router), _Router(router, label))

    def untaken(self) -> dict[str, list[str]]:
        found = {}
        for router in self._routers.values():
            default = [DEFAULT] * (router.chain.default_chain is not None)
            routes = [*map(str, router.chain.destination_chains), *default]
            found[router.label] = [route for route in routes if route not in router.taken]
        return {label: routes for label, routes in found.items() if routes}

    @contextmanager
    def watching(self) -> Iterator[None]:
        with ExitStack() as hooks:
            # Unless it has been imported, none of our routers exists.
            if ours := sys.modules.get("chainkeep.chains.steps.switch"):
                hooks.enter_context(hooked(ours.BaseSwitch, {"choose"}, self._watch_choice))
            for cls in {type(router.chain) for router in self._routers.values()}:
                if not hasattr(cls, "choose") and not hasattr(cls, "_step_class"):
                    hooks.enter_context(hooked(cls, {"invoke"}, self._watch_stock))
            yield

    def _watch_choice(self, switch: Any, name: str, read: Callable[[], Any]) -> Any:
        """Our wrappers and builders all choose here, however they were started."""
        choose, router = read(), self._routers.get(_identity(switch))

        async def watched(*args: Any) -> Any:
            choice = await choose(*args)
            if router:
                router.took(choice[0])
            return choice

        return watched

    def _watch_stock(self, chain: Any, name: str, read: Callable[[], Any]) -> Any:
        invoke, router = read(), self._routers.get(_identity(chain))

        def watched(input: Any, config: Any = None, **kwargs: Any) -> Any:
            listener = _Listener()
            config = merge_configs(ensure_config(config), {"callbacks": [listener]})
            try:
                return invoke(input, config, **kwargs)
            finally:
                if router and listener.children > 1:  # an unknown name starts no second child
                    router.took(listener.choice)

        return watched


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


def _identity(router: Any) -> tuple[int, int]:
    """Before 0.3 a parent holds a shallow copy of each child, so one router may be several."""
    return id(router.destination_chains), id(getattr(router, "default_chain", None))


def _routers_in(chain: Any) -> Iterator[tuple[str, Any]]:
    pending, seen = deque([("", chain)]), set()
    while pending:
        path, value = pending.popleft()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, Mapping):
            pending.extend((f"{path}[{key!r}]", item) for key, item in value.items())
        elif isinstance(value, (list, tuple)):
            pending.extend((f"{path}[{index}]", item) for index, item in enumerate(value))
        elif isinstance(value, Runnable) and not isinstance(value, BaseLanguageModel):
            if hasattr(value, "destination_chains") and hasattr(value, "default_chain"):
                yield path, value
            pending.extend((f"{path}.{name}", item) for name, item in vars(value).items())
