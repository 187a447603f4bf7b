import asyncio
import os
from functools import partial
from importlib.metadata import version

import pytest
from hypothesis import settings

from support import flows
from support.server import OpenAIServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A developer's own tracing and keys must not send the tests' runs anywhere.
for name in list(os.environ):
    if name.startswith(("LANGCHAIN_", "LANGSMITH_", "OPENAI_")):
        del os.environ[name]


def pytest_report_header():
    return ", ".join(f"{name} {version(name)}" for name in ("langchain", "pydantic"))


@pytest.fixture
def server():
    with OpenAIServer() as running:
        yield running


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    """Call a runnable, once each way."""

    def call(chain, *args, **kwargs):
        if request.param == "sync":
            return chain.invoke(*args, **kwargs)
        return asyncio.run(chain.ainvoke(*args, **kwargs))

    return call


@pytest.fixture(params=["ours", "stock"])
def kit(request):
    """Builds a container's children, once from each library."""
    from support.wiring import LIBRARIES, Kit

    return Kit(LIBRARIES[request.param])


@pytest.fixture(scope="session")
def temporal():
    """The address of a Temporal server of the tests' own."""
    with flows.temporal_server() as address:
        yield address


@pytest.fixture(params=flows.ENGINES)
def engine(request):
    """`engine(chain, inputs)`, once for each way in which a chain can run."""
    address = request.getfixturevalue("temporal") if request.param == "temporal" else None
    return partial(flows.run_on, request.param, address=address)
