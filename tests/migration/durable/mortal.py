"""Runs the examples in a process that the tests can kill.

    mortal.py graph FOLDER EXAMPLE start|resume|approve [CALL_TO_DIE_IN]
    mortal.py worker FOLDER ADDRESS [NOTIFICATION_TO_DIE_AFTER]

Checkpoints go to SQLite in FOLDER, or to the PostgreSQL that CHAINKEEP_TEST_POSTGRES names.
"""

import asyncio
import itertools
import json
import os
import runpy
import signal
import sys
import time
from pathlib import Path

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableLambda

from chainkeep.chains import MapChain, TransformChain, idempotency_key
from chainkeep.migration import to_langgraph, to_temporal

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


def note(path, line):
    with open(path, "a") as file:
        file.write(line + "\n")


def die():
    os.kill(os.getpid(), signal.SIGKILL)


class Witness(BaseCallbackHandler):
    """Notes each step that has done its work, and kills the process before a chosen one returns."""

    def __init__(self, folder, fatal):
        self.journal, self.fatal, self.rounds = folder / "journal", fatal, {}

    def on_chain_start(self, serialized, inputs, *, run_id, name=None, **details):
        if name in ("LLMStep", "Transform"):
            self.rounds[run_id] = inputs.get("rounds", "")

    def on_chain_end(self, outputs, *, run_id, **details):
        if run_id in self.rounds:
            step = f"{next(iter(outputs))}{self.rounds[run_id]}"
            note(self.journal, step)
            if step == self.fatal:
                if step in ("entities", "emotion"):
                    time.sleep(1)  # for the branch beside it to finish
                die()


def build(name, folder):
    if name == "map":
        step = TransformChain(
            input_variables=["rounds"], output_variables=["item"], transform=lambda v: {"item": 0}
        )
        return MapChain(chain=step), {"items": [1, 2, 3]}
    example = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    model = RunnableLambda(lambda prompt, **_: example["scripted_reply"](prompt.to_string()))
    if name == "escalation":
        return example["build"](model), example["COMPLAINT"]
    return example["build"](model, example["Outbox"](folder / "outbox.db")), example["TICKET"]


def open_saver(folder):
    if address := os.environ.get("CHAINKEEP_TEST_POSTGRES"):
        from langgraph.checkpoint.postgres import PostgresSaver

        return PostgresSaver.from_conn_string(address)
    from langgraph.checkpoint.sqlite import SqliteSaver

    return SqliteSaver.from_conn_string(str(folder / "runs.db"))


def graph(folder, name, action, fatal=None):
    from langgraph.types import Command

    chain, inputs = build(name, folder)
    given = {"start": inputs, "resume": None, "approve": Command(resume=True)}[action]
    config = {"configurable": {"thread_id": str(folder)}, "callbacks": [Witness(folder, fatal)]}
    with open_saver(folder) as saver:
        saver.setup()
        result = to_langgraph(chain, checkpointer=saver).invoke(given, config)
    print(json.dumps("paused" if "__interrupt__" in result else result))


def worker(folder, address, fatal=0):
    from temporalio.client import Client

    example, count = runpy.run_path(str(EXAMPLES / "refunds.py")), itertools.count(1)

    class Outbox(example["Outbox"]):
        def send(self, text, key):
            super().send(text, key)
            note(folder / "attempts", f"{os.getpid()} {idempotency_key()}")
            if next(count) == int(fatal):
                die()  # it has been sent, and Temporal will never hear of that

    async def serve():
        chain = example["build"](example["scripted_model"], Outbox(folder / "outbox.db"))
        durable = to_temporal(chain, "refunds", heartbeat_timeout=3)
        async with durable.worker(await Client.connect(address)):
            note(folder / "workers", "ready")
            await asyncio.Event().wait()

    asyncio.run(serve())


if __name__ == "__main__":
    {"graph": graph, "worker": worker}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
