import sys

import pytest
from langchain_core.prompts import PromptTemplate
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

from chainkeep.callbacks import SpanLogger
from support import stock

KEY = "wombat7madeup3value9"


@pytest.fixture
def exporter():
    return InMemorySpanExporter()


@pytest.fixture
def provider(exporter):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider


def test_runs_become_spans_under_the_callers(server, provider, exporter):
    prompt = PromptTemplate.from_template("Answer {question}")
    chain = stock.LLMChain(llm=server.chat_model(), prompt=prompt, output_key="answer")
    with provider.get_tracer("app").start_as_current_span("request"):
        chain.invoke("why", {"callbacks": [SpanLogger(tracer_provider=provider)]})

    model, step, request = exporter.get_finished_spans()
    assert (model.name, step.name) == ("ChatOpenAI", "LLMChain(answer)")
    assert (model.parent, step.parent) == (step.context, request.context)
    assert model.attributes["gen_ai.usage.input_tokens"] == 11
    assert model.attributes["gen_ai.response.finish_reasons"] == ("stop",)
    assert "Answer why" in model.attributes["chainkeep.messages"]


def test_errors_and_announcements_reach_spans_and_keys_do_not(server, provider, exporter):
    server.faults = [401]
    model = server.chat_model(api_key=KEY, max_retries=0)
    with SpanLogger(tracer_provider=provider):
        model.with_fallbacks([model]).invoke("hi")

    failed, _, outer = spans = exporter.get_finished_spans()
    assert (failed.status.status_code, outer.status.is_ok) == (StatusCode.ERROR, True)
    assert [event.name for event in outer.events] == ["step.fallback"]
    assert not any(KEY in span.to_json() for span in spans)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry", None)
    with pytest.raises(ImportError, match=r"chainkeep\[otel\]"):
        SpanLogger()
