"""Log routes, retries, fallbacks and violations, whether a step announces them or not."""

from typing import Any

from .events import Event
from .recorder import Recorder, Run
from .steps import fields_of, has_base, has_fallbacks, is_ours, users_chain


def note_announcement(log: Recorder, run: Run, event: str, fields: Event) -> None:
    if event.startswith("route."):
        _note_routing(log, run, event, fields)
        return
    if event == "branch.selected":
        run.route = str(fields.get("branch")).removeprefix("branch ").strip("'")
    elif event == "step.fallback":
        run.route = "fallback"
    log.announce(run, event, fields)


def note_retry(log: Recorder, run: Run, failed_attempt: int) -> None:
    error_type = (run.child_error or {}).get("error_type")
    log.announce(run, "step.retry", {"attempt": failed_attempt, "error_type": error_type})


def note_fallback(log: Recorder, run: Run) -> None:
    """Called as a child of `run` starts after another has failed."""
    if run.child_error and has_fallbacks(run.runnable):
        log.announce(run, "step.fallback", {"error_type": run.child_error["error_type"]})
        run.child_error = None


def note_violation(log: Recorder, run: Run, error: Any) -> None:
    """Log a ContractError for the step that raised it, and not for the containers around it."""
    if not has_base(error, "chainkeep.chains.contract.error"):
        return
    if id(error) not in run.announced:
        log.announce(run, "contract.violation", {"step": error.step, "keys": error.keys})
    if run.parent:
        run.parent.announced[id(error)] = error


def note_stock_route(log: Recorder, run: Run, child: Run, outputs: Any) -> None:
    """Called as a child of `run` ends, in case it is a stock MultiRouteChain's router."""
    fields = fields_of(run.runnable)
    if "router_chain" not in fields or _announces_routes(run.runnable):
        return
    if fields["router_chain"] is not users_chain(child.runnable):
        return
    named = outputs.get("destination")
    known = isinstance(named, str) and named in fields.get("destination_chains", ())
    if known or not named:
        _note_routing(log, run, "route.selected", {"destination": named or "DEFAULT"})
    elif fields.get("silent_errors"):
        decision = {"destination": "DEFAULT", "reason": f"no route is called {named!r}"}
        _note_routing(log, run, "route.fallback", decision)


def _note_routing(log: Recorder, run: Run, event: str, fields: Event) -> None:
    """A router inside a switch only proposes a route, and its retries count as the switch's."""
    switch = run.parent
    if switch and switch.route is None and _is_switch(switch) and not _is_switch(run):
        if event == "route.retry":
            log.announce(switch, event, fields)
        else:
            switch.proposal = fields
        return
    if event != "route.retry":
        run.route = fields.get("destination")
        said = run.proposal or {}
        fields = {"destination": None, "attempt": 1, **said, **fields, "raw_output": run.reply}
        fields["attempt"] = said.get("attempt", fields["attempt"])  # only the router has counted
        fields.pop("fell_back", None)  # the event's name says that
    log.announce(run, event, fields)


def _is_switch(run: Run) -> bool:
    return "destination_chains" in fields_of(run.runnable)


def _announces_routes(switch: Any) -> bool:
    return is_ours(switch) or hasattr(switch, "_step_class")  # a subclass of a wrapper
