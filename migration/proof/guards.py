"""Close the ways to a model that go round a tape: child processes, clients and plain HTTP.

Every Python child loads this at its start, so it imports no LangChain.
"""

import os
import re
import sys
from contextlib import ExitStack, suppress
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any, Callable, NoReturn

from .hooks import EMBEDDING_METHODS, MODEL_METHODS, TEXT_MODEL_METHODS, hooked

CHILD_CALL = "a child process called a model, and only the program's own process can be recorded"
_BASES = {
    "langchain_core.language_models.chat_models": ("BaseChatModel", MODEL_METHODS),
    "langchain_core.language_models.llms": ("BaseLLM", TEXT_MODEL_METHODS),
    "langchain_core.embeddings": ("Embeddings", EMBEDDING_METHODS),
}
_CLIENTS = ("openai", "anthropic", "groq")
_MODEL_URL = re.compile(
    r"(?:/chat/completions|/v\d/(?:completions|embeddings|messages|responses)"
    r"|:(?:stream)?generateContent|:11434/api/(?:chat|generate|embed\w*))/?(?:\?|$)",
    re.I,
)
_HTTPX = {
    ("HTTPTransport", "handle_request"): lambda _, request: request.url,
    ("AsyncHTTPTransport", "handle_async_request"): lambda _, request: request.url,
}
# The methods by which each HTTP library sends a request, and where they have its URL.
_SENDERS: dict[str, dict[tuple[str, str], Any]] = {
    "http.client": {("HTTPConnection", "putrequest"): lambda to, _, path, *__: f":{to.port}{path}"},
    "aiohttp.client_reqrep": {("ClientRequest", "send"): lambda request, *_: request.url},
    "httpx": _HTTPX,
    "httpx2": _HTTPX,
}
_SITE = """\
try:
    from {module} import start_child
except ImportError:  # another environment's Python
    pass
else:
    start_child(__file__, {is_replay})
"""
_MARK = "called"
_for_good = ExitStack()


def guard_children(folder: Path, *, is_replay: bool) -> Callable[[], bool]:
    """Make child processes refuse model calls. Return a function that says whether one tried."""
    (folder / "sitecustomize.py").write_text(_SITE.format(module=__name__, is_replay=is_replay))
    inherited = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), inherited]))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: _refuse_models(folder, is_replay))
    return (folder / _MARK).exists


def start_child(site_file: str, is_replay: bool) -> None:
    folder = Path(site_file).parent
    _refuse_models(folder, is_replay)
    hidden = PathFinder.find_spec("sitecustomize", [p for p in sys.path if Path(p) != folder])
    if hidden and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))


def refuse_clients(refuse: Callable[[str], NoReturn]) -> None:
    """Call `refuse` in place of any request by a provider's client, or to a model's address.

    It is given the name of the provider's package, or "HTTP".
    """

    def close(module: Any) -> None:
        package = module.__name__.partition(".")[0]
        for client in module.SyncAPIClient, module.AsyncAPIClient:
            client.request = lambda *args, **kwargs: refuse(package)

    for package in _CLIENTS:
        _when_imported(f"{package}._base_client", close)
    for name in _SENDERS:
        _when_imported(name, partial(_refuse_model_urls, refuse))


def _refuse_model_urls(refuse: Callable[[str], NoReturn], module: Any) -> None:
    def guarded(send: Any, url_of: Any) -> Any:
        def send_or_refuse(*args: Any, **kwargs: Any) -> Any:
            if _MODEL_URL.search(str(url_of(*args))):
                refuse("HTTP")
            return send(*args, **kwargs)

        return send_or_refuse

    for (name, method), url_of in _SENDERS[module.__name__].items():
        cls = getattr(module, name)
        setattr(cls, method, guarded(getattr(cls, method), url_of))


def _refuse_models(folder: Path, is_replay: bool) -> None:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        with suppress(OSError):  # the parent is gone
            (folder / _MARK).touch()
        raise RuntimeError(f"chainkeep: {CHILD_CALL}")  # a pool would hang on a BaseException

    def close(module: Any) -> None:
        base, methods = _BASES[module.__name__]
        _for_good.enter_context(hooked(getattr(module, base), methods, lambda *_: refuse))

    for name in _BASES:
        _when_imported(name, close)
    if is_replay:
        refuse_clients(refuse)


def _when_imported(name: str, act: Callable[[Any], None]) -> None:
    if name in sys.modules:
        act(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Watcher(name, act))


class _Watcher:
    def __init__(self, name: str, act: Callable[[Any], None]) -> None:
        self._name, self._act = name, act

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == self._name else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_act(module: Any) -> None:
                execute(module)
                self._act(module)

            spec.loader.exec_module = execute_and_act
        return spec
