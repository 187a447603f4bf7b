"""Real processes, killed with SIGKILL after a step's work and before its result is saved."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.flows import example, needs_graph

pytestmark = needs_graph

MORTAL = Path(__file__).with_name("mortal.py")


@pytest.fixture
def process(tmp_path):
    def run(*arguments):
        command = [sys.executable, MORTAL, "graph", tmp_path, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode == -signal.SIGKILL:
            return "killed"
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_a_run_killed_in_each_step_in_turn_repeats_only_that_step(process, tmp_path):
    steps = ["order", "entities", "plan", "reply1", "review1", "reply2", "review2"]
    for step in steps:
        assert process("escalation", "start" if step == "order" else "resume", step) == "killed"
    result = process("escalation", "resume")
    assert (result["reply"], result["rounds"]) == (
        "We are sorry. Our plan: Send a new one today.",
        2,
    )
    assert sorted((tmp_path / "journal").read_text().split()) == sorted([*steps, *steps, "emotion"])


def test_a_branch_that_finished_beside_a_killed_one_is_kept(process, tmp_path):
    assert process("escalation", "start", "emotion") == "killed"
    assert process("escalation", "resume")["rounds"] == 2
    journal = (tmp_path / "journal").read_text().split()
    assert (journal.count("entities"), journal.count("emotion")) == (1, 2)


def test_a_map_keeps_the_items_that_finished_before_the_kill(process, tmp_path):
    assert process("map", "start", "item3") == "killed"
    assert process("map", "resume")["results"] == [0, 0, 0]
    assert (tmp_path / "journal").read_text().split() == ["item1", "item2", "item3", "item3"]


def test_an_approval_survives_restarts_and_the_customer_is_told_once(process, tmp_path):
    assert process("refunds", "start", "category") == "killed"
    assert process("refunds", "resume") == "paused"
    assert process("refunds", "approve", "reply") == "killed"
    assert process("refunds", "resume", "notified") == "killed"
    assert process("refunds", "resume")["notified"] is True
    journal = (tmp_path / "journal").read_text().split()
    assert journal == ["category", "category", "reply", "reply", "notified", "notified"]
    outbox = example("refunds").Outbox(tmp_path / "outbox.db")
    assert outbox.sent() == ["Your refund of 1800 was approved."]
