"""How chains tell a handler what they decided, on every LangChain line."""

from typing import Any

# The version of the log format, written on every line.
SCHEMA = 1

Event = dict[str, Any]

# What can start, end and fail. Any other event was announced by one of these.
PHASES = {
    f"{kind}.{phase}": (kind, phase)
    for kind in ("chain", "llm", "tool", "retriever")
    for phase in ("start", "end", "error")
}

# On every line.
ENVELOPE = frozenset(
    ["schema", "event", "timestamp", "level", "trace_id", "run_id", "parent_run_id", "name"]
)

# On the start or end of a run. Any other field there is context that the application bound.
RUN_FIELDS = frozenset(
    {
        *("reads", "writes", "unread", "hidden", "inputs", "outputs", "duration_ms"),
        *("model", "settings", "prompts", "messages", "tool_calls", "empty", "finish_reason"),
        *("input_tokens", "output_tokens", "status", "error_type", "error_message"),
    }
)

# The finish reasons by which providers say that a reply hit the token limit.
TOKEN_LIMIT = ("length", "max_tokens", "max_output_tokens")

# LangChain 0.1 has no custom events, but passes `on_text`'s keywords to handlers unchanged.
EVENT_KEYWORD = "chainkeep_event"


def announce(run_manager: Any, event: str, **fields: Any) -> Any:
    """Send an event such as `route.retry`. An async run manager's result must be awaited."""
    return run_manager.on_text("", **{EVENT_KEYWORD: {"event": event, **fields}})
