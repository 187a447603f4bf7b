"""Send the same events to OpenTelemetry, as spans."""

import json
from typing import Any, Callable, Optional

from .events import PHASES, Event
from .logger import ChainLogger
from .recorder import Run
from .sinks import Sink

# OpenTelemetry's names for these. The other fields go under `chainkeep.`.
_CONVENTIONS = {
    "model": "gen_ai.request.model",
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "error_type": "error.type",
}


class SpanLogger(ChainLogger):
    """A ChainLogger that makes a span of each run, under the caller's current span.

    Args:
        tracer_provider: By default, the one that the application has set globally.
    """

    def __init__(
        self,
        *,
        tracer_provider: Any = None,
        content: bool = True,
        redact: Optional[Callable[[str], str]] = None,
    ) -> None:
        self._provider = tracer_provider
        super().__init__(content=content, redact=redact)

    def _sink(self) -> Sink:
        return _SpanSink(self._provider)


class _SpanSink(Sink):
    def __init__(self, provider: Any) -> None:
        super().__init__()
        try:
            from opentelemetry import trace
        except ImportError:
            raise ImportError("SpanLogger needs: pip install 'chainkeep[otel]'") from None
        self._api = trace
        self._tracer = trace.get_tracer("chainkeep", tracer_provider=provider)

    def write(self, run: Run, event: str, level: str, fields: Event) -> None:
        if event not in PHASES:
            run.span.add_event(event, _attributes(fields))
            return
        kind, phase = PHASES[event]
        if phase == "start":
            run.span = self._tracer.start_span(
                run.name,
                self._api.set_span_in_context(run.parent.span) if run.parent else None,
                self._api.SpanKind.CLIENT if kind == "llm" else self._api.SpanKind.INTERNAL,
                _attributes({"kind": kind, "trace_id": run.trace_id, "run_id": run.id, **fields}),
            )
            return
        if model := fields.pop("model", None):
            run.span.set_attribute("gen_ai.response.model", model)
        if reason := fields.pop("finish_reason", None):
            run.span.set_attribute("gen_ai.response.finish_reasons", [reason])
        run.span.set_attributes(_attributes(fields))
        if level == "error":
            run.span.set_status(self._api.StatusCode.ERROR, fields.get("error_message"))
        run.span.end()


def _attributes(fields: Event) -> dict[str, Any]:
    return {
        _CONVENTIONS.get(name, f"chainkeep.{name}"): _attribute(value)
        for name, value in fields.items()
        if value is not None
    }


def _attribute(value: Any) -> Any:
    """Attributes are flat, and exporters drop a whole batch that is not valid UTF-8."""
    if isinstance(value, (int, float)):
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()
