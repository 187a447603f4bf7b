"""How chains tell a handler what they decided, on every LangChain line."""

from typing import Any

# The version of the log format, written on every line.
SCHEMA = 1

Event = dict[str, Any]

# What can start, end and fail. Any other event was announced by one of these.
RUN_KINDS = ("chain", "llm", "tool", "retriever")

# LangChain 0.1 has no custom events, but passes `on_text`'s keywords to handlers unchanged.
EVENT_KEYWORD = "chainkeep_event"

# A keyword of `on_chain_start`: {"label": str, "reads": [...], "writes": [...]}.
STEP_KEYWORD = "chainkeep_step"


def announce(run_manager: Any, event: str, **fields: Any) -> Any:
    """Send an event such as `route.retry`. An async run manager's result must be awaited."""
    return run_manager.on_text("", **{EVENT_KEYWORD: {"event": event, **fields}})
