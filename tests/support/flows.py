"""Small steps for flow tests, and every way in which a chain can be run."""

import asyncio
import json
import runpy
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
from langchain_core.prompts import PromptTemplate

from chainkeep.chains import LLMChain, SequentialChain, TransformChain
from chainkeep.migration import to_langgraph, to_lcel, to_temporal

from .lines import ROOT

PATIENCE = 30  # seconds to wait for what should happen at once

needs_graph = pytest.mark.skipif(not find_spec("langgraph"), reason="needs langgraph")
needs_temporal = pytest.mark.skipif(
    not (find_spec("temporalio") and shutil.which("temporal")),
    reason="needs temporalio, and `temporal` on PATH",
)


def code(reads, writes, function, **fields):
    """A transform that writes `function(*values)`."""
    return TransformChain(
        input_variables=reads.split(),
        output_variables=[writes],
        transform=lambda inputs: {writes: function(*(inputs[key] for key in reads.split()))},
        **fields,
    )


def ask(llm, template, writes, **fields):
    prompt = PromptTemplate.from_template(template)
    return LLMChain(llm=llm, prompt=prompt, output_key=writes, **fields)


def row(reads, *chains, **fields):
    return SequentialChain(chains=list(chains), input_variables=reads.split(), **fields)


def fail(error):
    def raising(*values):
        raise error

    return raising


def example(name):
    return SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / f"{name}.py")))


def events(log, *prefixes):
    lines = map(json.loads, log.read_text().splitlines())
    return [line for line in lines if line["event"].startswith(prefixes)]


def thread(name=None):
    return {"configurable": {"thread_id": name or uuid.uuid4().hex}}


def saved_graph(chain):
    from langgraph.checkpoint.memory import MemorySaver

    return to_langgraph(chain, checkpointer=MemorySaver())


def wait_until(condition):
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.01)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def temporal_server():
    port = free_port()
    command = f"temporal server start-dev --ip 127.0.0.1 --port {port} --headless"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    health = f"temporal operator namespace describe -n default --address 127.0.0.1:{port}".split()
    with subprocess.Popen(command.split(), **quiet) as server:
        try:
            wait_until(lambda: subprocess.run(health, **quiet).returncode == 0)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


def on_temporal(address, chain, scenario, callbacks=None, **options):
    """Return what `scenario(durable, client, id)` gives while a worker for `chain` runs."""
    from temporalio.client import Client

    async def main():
        client, name = await Client.connect(address), uuid.uuid4().hex
        durable = to_temporal(chain, name, heartbeat_timeout=4)
        async with durable.worker(client, callbacks=callbacks, **options):
            return await asyncio.wait_for(scenario(durable, client, name), PATIENCE)

    return asyncio.run(main())


def run_on(engine, chain, inputs, callbacks=None, address=None):
    config = {"callbacks": callbacks, **thread()}
    if engine == "temporal":

        async def scenario(durable, client, id):
            await durable.start(client, inputs, id=id)
            return await durable.result(client, id)

        # With no cache, the workflow is replayed from its history at every step.
        return on_temporal(address, chain, scenario, callbacks, max_cached_workflows=0)
    convert = {"chain": lambda chain: chain, "lcel": to_lcel, "graph": saved_graph}
    runnable = convert[engine.removeprefix("async ")](chain)
    if engine.startswith("async"):
        return asyncio.run(runnable.ainvoke(inputs, config))
    return runnable.invoke(inputs, config)


IN_PROCESS = ["chain", "async chain", "lcel"]
GRAPHS = [pytest.param(name, marks=needs_graph) for name in ("graph", "async graph")]
ENGINES = [*IN_PROCESS, *GRAPHS, pytest.param("temporal", marks=needs_temporal)]
