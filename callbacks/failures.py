"""Describe an exception, after learning the keys that its message could repeat."""

from traceback import walk_tb
from typing import Optional

from langchain_core.runnables import Runnable

from .events import Event
from .secrets import Scrubber


def failure_fields(error: BaseException) -> Event:
    fields: Event = {"error_type": type(error).__name__}
    try:
        fields["error_message"] = str(error)
    except Exception:
        fields["error_message"] = "<unprintable>"
    if not isinstance(error, (Exception, SystemExit)):
        fields["status"] = "cancelled"
    elif is_pause(error):
        fields["status"] = "paused"
    return fields


def is_pause(error: BaseException) -> bool:
    """LangGraph interrupts a node by raising."""
    return any(base.__name__ == "GraphBubbleUp" for base in type(error).__mro__)


def learn_secrets(error: BaseException, secrets: Scrubber) -> None:
    """A 401 may quote a key of any shape: find it in the request and the model that failed."""
    seen = set()
    cause: Optional[BaseException] = error
    while cause is not None and id(cause) not in seen:
        seen.add(id(cause))
        # openai, anthropic, httpx and requests all attach the request that failed.
        request = vars(cause).get("request") or vars(cause).get("_request")
        secrets.learn(getattr(request, "headers", None), "headers")
        secrets.learn(str(getattr(request, "url", "")))
        for frame, _ in walk_tb(cause.__traceback__):
            owner = frame.f_locals.get("self")
            if isinstance(owner, Runnable) and id(owner) not in seen:
                seen.add(id(owner))
                secrets.learn(vars(owner))
        cause = cause.__cause__ or cause.__context__
