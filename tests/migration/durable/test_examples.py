"""The examples give one result as a chain, as LCEL, as a graph and on Temporal."""

import pytest

from support.flows import GRAPHS, IN_PROCESS, example, run_on, saved_graph, thread
from support.models import FakeLLM


@pytest.mark.parametrize(
    ("message", "emotion", "plan"),
    [("Late!", "angry", "Send a new one today."), ("When?", "calm", "Give the delivery date.")],
)
def test_escalation(engine, message, emotion, plan):
    escalation, inputs = example("escalation"), {"order_id": "A-1001", "message": message}
    result = engine(escalation.build(FakeLLM(answer=escalation.scripted_reply)), inputs)
    reply = f"We are sorry. Our plan: {plan}"
    assert result == {**inputs, "emotion": emotion, "plan": plan, "reply": reply, "rounds": 2}


def test_escalation_gives_up_after_three_rounds():
    escalation = example("escalation")
    assert escalation.build(FakeLLM(["no"])).invoke(escalation.COMPLAINT)["rounds"] == 3


@pytest.mark.parametrize(
    ("ticket", "category", "reply"),
    [
        ("refund me", "refund", "Your refund of 1000 was approved."),
        ("lost password", "account", "We have sent you a link."),
        ("hours?", "general", "We open at nine."),
    ],
)
def test_tickets_that_need_no_approval(engine, tmp_path, ticket, category, reply):
    refunds, inputs = example("refunds"), {"ticket": ticket, "amount": 1000}
    outbox = refunds.Outbox(tmp_path / "outbox.db")
    result = engine(refunds.build(refunds.scripted_model, outbox), inputs)
    assert result == {**inputs, "category": category, "reply": reply, "notified": True}
    assert outbox.sent() == [reply]


@pytest.mark.parametrize("way", [*IN_PROCESS, GRAPHS[0]])
@pytest.mark.parametrize(("approved", "verdict"), [(True, "approved"), (False, "declined")])
def test_a_large_refund_follows_the_decision(way, tmp_path, approved, verdict):
    refunds = example("refunds")
    outbox = refunds.Outbox(tmp_path / "outbox.db")
    chain = refunds.build(refunds.scripted_model, outbox, ask=lambda request: approved)
    if way == "graph":
        from langgraph.types import Command

        graph, config = saved_graph(chain), thread()
        graph.invoke(refunds.TICKET, config)
        assert outbox.sent() == []
        result = graph.invoke(Command(resume=approved), config)
    else:
        result = run_on(way, chain, refunds.TICKET)
    reply = f"Your refund of 1800 was {verdict}."
    assert result == {**refunds.TICKET, "category": "refund", "reply": reply, "notified": True}
    assert outbox.sent() == [reply]
