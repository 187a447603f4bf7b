"""Find the routers in a chain, and which of their routes the inputs never took."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Callable, Optional

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable
from langchain_core.runnables.config import ensure_config, merge_configs

from ...callbacks.events import EVENT_KEYWORD
from .hooks import hooked

DEFAULT = "(default)"


@dataclass
class _Router:
    chain: Any
    label: str
    taken: set[str] = field(default_factory=set)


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
            for cls in {type(router.chain) for router in self._routers.values()}:
                hooks.enter_context(hooked(cls, {"invoke"}, self._watched))
            yield

    def _watched(self, chain: Any, name: str, read: Callable[[], Any]) -> Any:
        invoke, router = read(), self._routers.get(_identity(chain))
        if router is None:
            return invoke

        def watched(input: Any, config: Any = None, **kwargs: Any) -> Any:
            listener = _Listener()
            config = merge_configs(ensure_config(config), {"callbacks": [listener]})
            try:
                return invoke(input, config, **kwargs)
            finally:
                if listener.followed:
                    known = listener.choice in router.chain.destination_chains
                    router.taken.add(str(listener.choice) if known else DEFAULT)

        return watched


class _Listener(BaseCallbackHandler):
    """Hears one run of a router. Ours announce their choice; stock's is a child's output."""

    run_inline = True

    def __init__(self) -> None:
        self.choice: Optional[str] = None
        self.followed = False  # whether a chain was then started, which an unknown name prevents
        self._chosen = False
        self._run: Any = None

    def on_chain_start(self, serialized: Any, inputs: Any, **run: Any) -> None:
        self._run = self._run or run["run_id"]
        self.followed |= self._chosen and run.get("parent_run_id") == self._run

    def on_chain_end(self, outputs: Any, **run: Any) -> None:
        is_choice = isinstance(outputs, Mapping) and "destination" in outputs
        if is_choice and run.get("parent_run_id") == self._run:
            self._choose(outputs["destination"])

    def on_text(self, text: str, **run: Any) -> None:
        event = run.get(EVENT_KEYWORD, {})
        is_own = self._run in (run["run_id"], run.get("parent_run_id"))
        if is_own and event.get("event") == "route.selected":
            self._choose(event.get("destination"))

    def _choose(self, destination: Any) -> None:
        if not self.followed:
            self.choice, self._chosen = destination if isinstance(destination, str) else None, True


def _identity(router: Any) -> tuple[int, int]:
    """Before 0.3 a parent holds a shallow copy of each child, so one router may be several."""
    return id(router.destination_chains), id(router.default_chain)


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
