"""What is particular to Temporal. The flows' own tests also run on it."""

import asyncio
import datetime
import decimal
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
from langchain_core.documents import Document

from chainkeep.chains import Approval, ParallelChain, StepPolicy
from chainkeep.migration import to_temporal
from support.flows import (
    ask,
    code,
    example,
    fail,
    needs_temporal,
    on_temporal,
    row,
    run_on,
    wait_until,
)
from support.models import FakeLLM

pytestmark = needs_temporal


async def requests(durable, client, id, count=1):
    while len(pending := await durable.pending(client, id)) < count:
        await asyncio.sleep(0.05)
    return pending


@pytest.mark.parametrize("approved", [True, False])
def test_a_large_refund_waits_and_ends_as_the_chain_does(temporal, tmp_path, approved):
    refunds = example("refunds")
    outbox = refunds.Outbox(tmp_path / "outbox.db")
    chain = refunds.build(refunds.scripted_model, outbox, ask=lambda request: approved)

    async def scenario(durable, client, id):
        await durable.start(client, refunds.TICKET, id=id)
        (request,) = (await requests(durable, client, id)).values()
        assert (request["values"], outbox.sent()) == (refunds.TICKET, [])
        with pytest.raises(ValueError, match="True or False"):
            await durable.decide(client, id, "no")
        await durable.decide(client, id, approved)
        result = await durable.result(client, id)
        history = await client.get_workflow_handle(id).fetch_history()
        kinds = [event.WhichOneof("attributes") for event in history.events]
        assert kinds.count("activity_task_completed_event_attributes") == 5  # two are conditions
        return result

    assert on_temporal(temporal, chain, scenario) == chain.invoke(refunds.TICKET)


def test_an_unanswered_approval_takes_its_default(temporal):
    result = run_on("temporal", Approval(timeout=0.1), {}, address=temporal)
    assert result == {"approved": False}


def test_one_of_several_approvals_must_be_named(temporal):
    async def scenario(durable, client, id):
        await durable.start(client, {}, id=id)
        legal, money = sorted(await requests(durable, client, id, 2))
        with pytest.raises(ValueError, match="Name one of the steps"):
            await durable.decide(client, id, True)
        await durable.decide(client, id, True, step=legal)
        await durable.decide(client, id, False, step=money)
        return await durable.result(client, id)

    chain = ParallelChain(chains=[Approval(output_key="legal"), Approval(output_key="money")])
    assert on_temporal(temporal, chain, scenario) == {"legal": True, "money": False}


def test_a_cancelled_run_is_compensated(temporal):
    from temporalio.client import WorkflowFailureError

    async def scenario(durable, client, id):
        await durable.start(client, {"x": 1}, id=id)
        await requests(durable, client, id)
        await client.get_workflow_handle(id).cancel()
        with pytest.raises(WorkflowFailureError):
            await durable.result(client, id)

    undone = []
    chain = row("x", StepPolicy(chain=code("x", "a", str), compensate=undone.append), Approval())
    on_temporal(temporal, chain, scenario)
    assert undone == [{"x": 1, "a": "1"}]


def test_values_keep_their_types_and_their_order(temporal):
    value = {
        "z": (1, decimal.Decimal("0.10"), float("inf")),
        "a": [Document(page_content="text"), datetime.date(2024, 2, 29), {3: b"bytes"}],
        "m": {"__chainkeep__": "the user's"},
    }
    chain = row("x", code("x", "y", lambda x: x), code("y", "shown", repr))
    assert run_on("temporal", chain, {"x": value}, address=temporal)["shown"] == repr(value)


def test_a_result_too_large_for_temporal_is_not_paid_for_again(temporal):
    llm = FakeLLM(["word " * 600_000])
    with pytest.raises(RuntimeError, match="No worker could finish"):
        run_on("temporal", ask(llm, "{x}", "y"), {"x": 1}, address=temporal)
    assert len(llm.prompts) == 1


@pytest.mark.parametrize("text", ["w" * 1_200_000, "字" * 200_000], ids=["ASCII", "Chinese"])
def test_values_too_large_together_fail_the_step_and_are_compensated(temporal, text):
    undone = []
    chain = row(
        "x",
        StepPolicy(chain=code("x", "a", lambda x: text), compensate=undone.append),
        code("x", "b", lambda x: text),
        code("a b", "c", max),
    )
    with pytest.raises(ValueError, match=r"The input of step 3.* takes 2,400,\d+ bytes"):
        run_on("temporal", chain, {"x": 1}, address=temporal)
    assert len(undone) == 1


def test_outputs_too_large_together_fail_the_run(temporal):
    steps = [code("x", key, lambda x: "w" * 1_200_000) for key in "ab"]
    with pytest.raises(ValueError, match=r"The result of .* takes 2,400,\d+ bytes"):
        run_on("temporal", row("x", *steps, return_all=True), {"x": 1}, address=temporal)


def test_an_error_loses_its_secrets_on_the_way(temporal):
    secret = "sk-" + "a1B2" * 10
    with pytest.raises(PermissionError, match="bad key") as caught:
        chain = code("x", "y", fail(PermissionError(f"bad key {secret}")))
        run_on("temporal", chain, {"x": 1}, address=temporal)
    assert secret not in str(caught.value) + str(caught.value.__cause__.cause)


def test_100_runs_finish_and_notify_once_though_one_of_two_workers_is_killed(temporal, tmp_path):
    from temporalio.client import Client

    refunds = example("refunds")
    outbox = refunds.Outbox(tmp_path / "outbox.db")
    durable = to_temporal(refunds.build(refunds.scripted_model, outbox), "refunds")
    amounts = range(911, 1011)  # ten of them need approval

    async def one(client, amount):
        id = f"refund-{amount}"
        await durable.start(client, {**refunds.TICKET, "amount": amount}, id=id)
        if amount > 1000:
            await requests(durable, client, id)
            await durable.decide(client, id, True)
        return await durable.result(client, id)

    async def main():
        client = await Client.connect(temporal)
        return await asyncio.wait_for(asyncio.gather(*(one(client, n) for n in amounts)), 300)

    command = [sys.executable, Path(__file__).with_name("mortal.py"), "worker", tmp_path, temporal]
    ready = tmp_path / "workers"
    with ExitStack() as stack:
        doomed, survivor = [
            stack.enter_context(subprocess.Popen([*command, n])) for n in ("15", "0")
        ]
        stack.callback(doomed.kill)
        stack.callback(survivor.kill)
        wait_until(lambda: ready.exists() and ready.read_text().count("ready") == 2)
        results = asyncio.run(main())
        assert doomed.poll() == -signal.SIGKILL

    expected = [f"Your refund of {amount} was approved." for amount in amounts]
    assert [result["reply"] for result in results] == expected
    assert Counter(outbox.sent()) == Counter(expected)
    attempts = [line.split() for line in (tmp_path / "attempts").read_text().splitlines()]
    assert len(attempts) > len({key for _, key in attempts}) == 100
