import asyncio
import json

import pytest

from chainkeep.callbacks import ChainLogger


class Log:
    """A log file, read back without chainkeep's own reader."""

    def __init__(self, path):
        self.path = path
        self.logger = ChainLogger(path)
        self.config = {"callbacks": [self.logger]}

    @property
    def text(self):
        return self.path.read_text(encoding="utf-8")

    def events(self, name=""):
        lines = map(json.loads, self.path.read_bytes().splitlines())
        return [line for line in lines if line["event"].startswith(name)]

    def one(self, name):
        (event,) = self.events(name)
        return event

    def names(self, event="chain.start"):
        return [line["name"] for line in self.events(event)]

    def trees(self):
        """Each trace's events, after checking that every run starts once, ends once and nests."""
        traces, running = {}, {}
        for event in self.events():
            traces.setdefault(event["trace_id"], []).append(event)
            run_id, parent = event["run_id"], event["parent_run_id"]
            if event["event"].endswith(".start"):
                assert run_id not in running
                assert event["trace_id"] == (running[parent] if parent else run_id)
                running[run_id] = event["trace_id"]
            elif event["event"].endswith((".end", ".error")):
                assert running.pop(run_id) == event["trace_id"]
        assert not running
        return list(traces.values())


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "run.jsonl")


@pytest.fixture(params=["invoke", "ainvoke"])
def call(request, log):
    def run(chain, inputs, config=log.config):
        result = getattr(chain, request.param)(inputs, config)
        return asyncio.run(result) if request.param == "ainvoke" else result

    return run
