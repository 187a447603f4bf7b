"""Announce the routes, retries and fallbacks that stock LangChain takes in silence."""

from typing import Any

from .recorder import Recorder, Run
from .steps import has_fallbacks


def note_retry(log: Recorder, run: Run, failed_attempt: int) -> None:
    reason = (run.child_error or {}).get("error_type")
    log.announce(run, "step.retry", {"attempt": failed_attempt, "reason": reason})


def note_fallback(log: Recorder, run: Run) -> None:
    """Called as a child of `run` starts after another has failed."""
    if run.child_error and has_fallbacks(run.runnable):
        log.announce(run, "step.fallback", {"reason": run.child_error["error_type"]})
        run.child_error = None


def note_route(log: Recorder, run: Run, child: Any, outputs: Any) -> None:
    """Called as a child of `run` ends, in case it is a MultiRouteChain's router."""
    fields = getattr(run.runnable, "__dict__", {})
    if child is None or fields.get("router_chain") is not child:
        return
    named = outputs.get("destination")
    known = isinstance(named, str) and named in fields.get("destination_chains", ())
    run.route = named if known else "DEFAULT"
    if known or not named:
        log.announce(run, "route.selected", {"destination": run.route})
    elif fields.get("silent_errors"):
        reason = f"no destination is called {named!r}"
        log.announce(run, "route.fallback", {"destination": run.route, "reason": reason})
