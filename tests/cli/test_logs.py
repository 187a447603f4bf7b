import codecs
import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnableLambda, RunnableParallel, RunnablePassthrough

from chainkeep.callbacks import ChainLogger
from chainkeep.callbacks.events import ENVELOPE, PHASES, RUN_FIELDS
from chainkeep.cli import main
from chainkeep.cli.tree import print_log
from support import stock
from support.models import FakeLLM

LOG = Path("chainkeep.jsonl")
ACTIONS = ["show", "stats", "diff", "html"]
template = PromptTemplate.from_template


@pytest.fixture
def logs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(*arguments, code=0):
        returned = main(["logs", *map(str, arguments)])
        out, command.err = capsys.readouterr()
        assert code is None or returned == code, command.err
        return out

    return command


def logged(chain, *inputs, path=LOG):
    for value in inputs:
        with ChainLogger(path), contextlib.suppress(RuntimeError):
            chain.invoke(value)


def pipeline(second=None, wording="Answer {summary}"):
    steps = [
        stock.LLMChain(
            llm=FakeLLM(["Jam"]), prompt=template("Summarise {ticket}"), output_key="summary"
        ),
        stock.LLMChain(
            llm=second or FakeLLM(["Sorry"]), prompt=template(wording), output_key="reply"
        ),
    ]
    return stock.SequentialChain(chains=steps, input_variables=["ticket"])


def event(kind, run_id="r", trace_id=None, **fields):
    common = {"schema": 1, "event": kind, "run_id": run_id, "trace_id": trace_id or run_id}
    return json.dumps({**common, "name": "step", **fields}) + "\n"


def trace_ids():
    return list(
        dict.fromkeys(json.loads(line)["trace_id"] for line in LOG.read_bytes().splitlines())
    )


class TestShow:
    def test_a_run_is_a_tree_of_steps_prompts_and_replies(self, logs):
        LOG.write_text(
            event("chain.start", name="support", inputs={"ticket": "坏了"}, request_id=7)
            + event("route.selected", destination="billing", request_id=7)
            + event("llm.start", "m", "r", parent_run_id="r", name="Chat", prompts=["One\ntwo"])
            + event("llm.end", "m", "r", name="Chat", outputs=["Hi"], input_tokens=3)
            + event("chain.end", name="support", outputs={"text": "Hi"}, duration_ms=1500)
        )
        assert logs("show").splitlines() == [
            "trace r  request_id=7",
            "support  reads ticket  writes text  1.50 s",
            "│  input     ticket: 坏了",
            "├─ route.selected  destination=billing",
            "└─ Chat  3 → ? tokens",
            "      prompt    One",
            "                two",
            "      reply     Hi",
            "output    text: Hi",
        ]

    def test_print_log_prints_the_same(self, logs, capsys):
        logged(pipeline(), "a", "b")
        print_log(LOG)
        assert capsys.readouterr().out == logs("show")

    def test_only_the_failing_step_is_marked(self, logs):
        logged(pipeline(FakeLLM([RuntimeError("overloaded")])), "a")
        before, after = logs("show").split("LLMChain(reply)  reads summary")
        assert "✗" not in before
        assert after.count("✗ failed here: RuntimeError: overloaded") == 1

    def test_a_note_stands_under_its_own_step(self, logs):
        LOG.write_text(
            event("chain.start")
            + event("llm.end", "m", "r", name="Chat")
            + event("chain.error", error_type="KeyError")
        )
        assert logs("show").splitlines()[1:] == [
            "step  failed",
            "│  ✗ failed here: KeyError",
            "└─ Chat",
        ]

    def test_blocks_are_shown_as_text_and_images_are_told_apart(self, logs, server):
        for image in ("QUJD" * 500, "REVG" * 500):
            blocks = [
                {"type": "text", "text": "What is\nthis?"},
                {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}},
            ]
            logged(server.chat_model(), [("user", blocks)])
        shown = logs("show")
        assert "user      What is\n             this?\n" in shown
        assert "base64,[2,000 characters, CRC " in shown
        assert "First difference: prompt" in logs("diff", code=1)

    def test_a_conversation_is_shown_as_a_transcript(self, logs):
        call = {"role": "assistant", "content": "", "tool_calls": [{"name": "find", "args": {}}]}
        messages = [{"role": "user", "content": "Hi"}, call]
        LOG.write_text(event("chain.end", outputs={"messages": messages}))
        assert "messages: [user] Hi\n             [calls] find {}\n" in logs("show")

    @pytest.mark.parametrize("later", [2, 300])
    def test_an_old_run_that_never_ended_is_not_the_last(self, logs, later):
        runs = [event("chain.end", f"new{n}") for n in range(later)]
        LOG.write_text(event("chain.start", "killed") + "".join(runs))

        assert logs("show").splitlines()[-2] == f"trace new{later - 1}"
        assert "killed" not in logs("show", "--last", 2)
        assert "No difference" in logs("diff")

    def test_plumbing_is_folded_away(self, logs):
        step = template("Summarise {ticket}") | FakeLLM() | StrOutputParser()
        logged(RunnablePassthrough.assign(summary=step), {"ticket": "a"})

        assert "RunnableSequence(summary)  reads ticket  writes summary" in logs("show")
        for plumbing in ("PromptTemplate", "StrOutputParser", "RunnableParallel"):
            assert plumbing not in logs("show")
            assert plumbing in logs("show", "--all")

    def test_plumbing_that_fails_is_shown(self, logs):
        with pytest.raises(KeyError):
            logged(template("{absent} {keys}") | FakeLLM(), {})
        assert "└─ PromptTemplate" in logs("show")

    def test_empty_and_cut_off_replies_are_pointed_out(self, logs, server):
        server.answer, server.finish_reason = lambda _: " ", "length"
        logged(server.chat_model(), "hi")
        assert "! reply cut off by the token limit\n   ! empty reply" in logs("show")

    def test_a_long_prompt_keeps_both_ends_until_full_is_asked_for(self, logs):
        logged(FakeLLM(), f"opening {'x' * 900} middle {'x' * 900} closing")
        shown = logs("show")
        assert "opening" in shown and "closing" in shown and "middle" not in shown
        assert "middle" in logs("show", "--full")

    def test_filters(self, logs):
        logged(pipeline(FakeLLM(["ok", RuntimeError(), "ok"])), "first", "second", "third")

        def tickets(*options):
            shown = logs("show", *options)
            return [word for word in ("first", "second", "third") if word in shown]

        assert tickets() == ["first", "second", "third"]
        assert tickets("--errors") == ["second"]
        assert tickets("--last", 2) == ["second", "third"]
        assert tickets("--trace", trace_ids()[0][-8:]) == ["first"]
        assert tickets("--name", "SUMMARY", "--last", 1) == ["third"]
        assert "Answer" not in logs("show", "--name", "summary")
        assert logs("show", "--name", "absent") == "No run matches.\n"
        logs("show", "--trace", "absent", code=2)

    @pytest.mark.parametrize("terminal", ["1", ""])
    def test_markup_and_escapes_stay_text(self, logs, monkeypatch, terminal):
        monkeypatch.setenv("FORCE_COLOR", terminal)
        for text in ("[red]a[/blue] :smile: \x1b]0;b\x07\x9b\u202e\ud800", "other"):
            logged(RunnableLambda(lambda _: 1, name=text), text)
        for action in ("show", "stats", "diff"):
            shown = logs(action, code=None)
            assert r"[red]a[/blue] :smile: \x1b]0;b\x07\x9b\u202e\ud800" in shown
            assert "\x1b]" not in shown

    def test_an_ascii_pipe_gets_ascii_branches(self, logs, monkeypatch):
        logged(pipeline(), "坏")
        monkeypatch.setenv("PYTHONIOENCODING", "ascii")
        shown = subprocess.check_output([sys.executable, "-m", "chainkeep.cli", "logs", "show"])
        assert b"|  input     ticket: \\u574f\n+- LLMChain(summary)" in shown


class TestStats:
    def test_percentiles_errors_and_unfinished_runs(self, logs):
        lines = [event("chain.start", str(n)) for n in range(25)]
        lines += [event("chain.end", str(n), duration_ms=n + 1) for n in range(15)]
        lines += [event("chain.error", str(n), duration_ms=n + 1) for n in range(15, 20)]
        LOG.write_text("".join(lines))

        (step,) = json.loads(logs("stats", "--json"))["steps"]
        assert (step["calls"], step["error_rate"], step["unfinished"]) == (25, 0.2, 5)
        assert (step["p50_ms"], step["p95_ms"], step["input_tokens"]) == (10, 19, None)
        row = " ".join(logs("stats").splitlines()[1].split())
        assert row == "step 25 20.0% 10 ms 19 ms - - 5 never ended"

    def test_a_steps_tokens_include_its_childrens(self, logs, server):
        logged(pipeline(server.chat_model()), "a", "b")
        steps = json.loads(logs("stats", "--format", "json"))["steps"]
        assert {step["name"]: step["input_tokens"] for step in steps} == {
            "SequentialChain": 22,
            "LLMChain(summary)": None,
            "FakeLLM": None,
            "LLMChain(reply)": 22,
            "ChatOpenAI": 22,
        }

    def test_route_shares(self, logs):
        LOG.write_text(
            event("route.selected", destination="billing") * 3
            + event("route.retry") * 2
            + event("route.fallback")
        )
        assert logs("stats").strip().splitlines() == [
            "step: decisions 4, retries 2, fallbacks 1",
            "  billing  3  75.0%",
            "  DEFAULT  1  25.0%",
        ]


class TestDiff:
    def test_equal_runs(self, logs):
        logged(pipeline(), "a", "a")
        assert "No difference" in logs("diff")
        assert not logs.err

    @pytest.mark.parametrize(
        ("changed", "finding"),
        [
            (
                {"wording": "Refuse {summary}"},
                "prompt in SequentialChain > LLMChain(reply) > FakeLLM\n"
                "- prompt: Answer Jam\n+ prompt: Refuse Jam",
            ),
            ({"second": FakeLLM(["No"])}, "reply in SequentialChain > LLMChain(reply) > FakeLLM"),
            ({"second": FakeLLM(["Sorry "])}, "white space differs.\n- 'Sorry'\n+ 'Sorry '"),
            ({"second": FakeLLM([RuntimeError("down")])}, "- ok\n+ RuntimeError: down"),
        ],
    )
    def test_the_cause_is_reported_and_not_its_effects(self, logs, changed, finding):
        logged(pipeline(), "a")
        logged(pipeline(**changed), "a", path="other.jsonl")
        assert finding in logs("diff", LOG, "other.jsonl", code=1)

    def test_two_traces_by_id(self, logs):
        logged(pipeline(), "a", "b", "a")
        first, second, third = trace_ids()
        logs("diff", "--trace", first, third)
        assert "input 'ticket'" in logs("diff", "--trace", first, second, code=1)

    def test_the_order_of_concurrent_work_does_not_count(self, logs):
        steps = {"x": FakeLLM(), "y": FakeLLM(["y"])}
        for path, order in [(LOG, "xy"), ("other.jsonl", "yx")]:
            parallel = RunnableParallel({key: steps[key] for key in order})
            logged(parallel.with_config(run_name="both", max_concurrency=1), *order, path=path)
        logs("diff", LOG, "other.jsonl")

    def test_an_extra_run(self, logs):
        logged(pipeline(), "a")
        logged(pipeline(), "a", "b", path="other.jsonl")
        assert "next run\n- (nothing)\n+ SequentialChain" in logs(
            "diff", LOG, "other.jsonl", code=1
        )

    def test_a_rewritten_chain_is_compared_by_its_model_calls(self, logs):
        logged(stock.LLMChain(llm=FakeLLM(), prompt=template("Old {x}")), {"x": 1})
        logged(template("New {x}") | FakeLLM(), {"x": 1})
        assert "- prompt: Old 1\n+ prompt: New 1" in logs("diff", code=1)
        assert "the last chain ran only once" in logs.err


class TestDamagedFiles:
    @pytest.mark.parametrize(
        ("damage", "skipped"),
        [
            (lambda data: data.replace(b"\n", b"\r\n"), False),
            (lambda data: codecs.BOM_UTF8 + data + b"\n\n", False),
            (lambda data: data.replace(b'{"schema"', b'INFO:chainkeep:{"schema"'), False),
            (lambda data: data + '{"schema": 1, "name": "坏'.encode()[:-1], True),
            (lambda data: b'plain\n[1]\n7\n{"event": "mine"}\n\xff\x00\n' + data, True),
            (lambda data: b"[" * 100_000 + b"\n" + data, True),
        ],
        ids=["crlf", "bom", "prefix", "torn", "foreign", "deep"],
    )
    def test_the_result_is_that_of_the_clean_file(self, logs, damage, skipped):
        logged(pipeline(), "坏了", "坏了")
        clean = [logs(action) for action in ACTIONS], LOG.with_suffix(".html").read_bytes()
        LOG.write_bytes(damage(LOG.read_bytes()))
        assert (
            [logs(action) for action in ACTIONS],
            LOG.with_suffix(".html").read_bytes(),
        ) == clean
        assert ("skipped" in logs.err) == skipped

    @pytest.mark.parametrize("action", ACTIONS)
    def test_a_file_without_events_gets_a_message(self, logs, action):
        logs(action, code=2)
        assert "no chainkeep.jsonl here: write one with `chainkeep run" in logs.err
        logs(action, "absent.jsonl", code=2)
        assert "cannot read absent.jsonl: No such file" in logs.err
        LOG.write_text("")
        logs(action, code=2 if action == "diff" else 0)
        assert "is empty" in logs.err or "fewer than two runs" in logs.err
        LOG.write_text("hello\n")
        logs(action, code=2)
        assert "holds no chainkeep events" in logs.err
        LOG.write_text(event("chain.start", schema=2))
        logs(action, code=2)
        assert "log format 2" in logs.err

    def test_a_log_that_lost_its_beginning(self, logs):
        logged(pipeline(), "a")
        LOG.write_bytes(b"".join(LOG.read_bytes().splitlines(True)[3:]))
        shown = logs("show")
        assert shown.count("trace ") == 1
        assert "Answer Jam" in shown

    def test_very_deep_nesting(self, logs):
        LOG.write_text(
            "".join(
                event("chain.start", str(n), "0", parent_run_id=str(n - 1)) for n in range(2000)
            )
        )
        assert logs("show").count("─ step") == 1999
        logs("html")
        logs("diff", LOG, LOG)

    values = st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.dictionaries(st.sampled_from(["role", "content", "tool_calls"]), inner)
        ),
        max_leaves=3,
    )
    names = sorted(RUN_FIELDS | ENVELOPE - {"schema", "event", "run_id", "trace_id", "name"})
    lines = st.builds(
        lambda kind, run_id, trace_id, fields: event(kind, run_id, trace_id, **fields),
        st.sampled_from([*PHASES, "route.selected", "loop.round"]),
        st.sampled_from("abc"),
        st.sampled_from("ab"),
        st.dictionaries(st.sampled_from(names), values, max_size=6),
    )

    @settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
    @given(st.lists(lines, min_size=1, max_size=6))
    def test_fields_of_any_type_can_be_read(self, logs, lines):
        LOG.write_text("".join(lines))
        assert "trace " in logs("show", "--full")
        json.loads(logs("stats", "--json"), parse_constant=pytest.fail)
        logs("stats")
        logs("html")
        logs("diff", LOG, LOG)


class TestSchema1:
    """A log that an earlier release wrote. Never write it again: users keep theirs."""

    path = Path(__file__).with_name("schema_1.jsonl")
    events = tuple(map(json.loads, path.read_bytes().splitlines()))
    steps = len({line["run_id"] for line in events})
    announcements = sum(line["event"] not in PHASES for line in events)

    def test_show(self, logs):
        shown = logs("show", self.path, "--all", "--full")
        assert not logs.err
        assert shown.count("trace ") + shown.count("─ ") == self.steps + self.announcements
        for expected in [
            "request_id=r-17",
            "ChatOpenAI  fake  11 → 7 tokens",
            "Billing: 扣了两次款",
            "route.selected  destination=billing  attempt=2",
            "! empty reply",
            "document  Open tray 2.",
            "failed here: LookupError: no such order",
            "contract.violation",
            "never ended: the run stopped here",
        ]:
            assert expected in shown

    def test_stats(self, logs):
        summary = json.loads(logs("stats", self.path, "--json"))
        assert not logs.err
        assert sum(step["calls"] for step in summary["steps"]) == self.steps
        assert summary["steps"][0]["input_tokens"] == 66
        (router,) = summary["routers"]
        assert (router["decisions"], router["retries"], router["fallbacks"]) == (2, 2, 1)

    def test_diff(self, logs):
        assert "6 runs\n\nNo difference" in logs("diff", self.path, self.path)
        assert not logs.err
        found = logs("diff", self.path, "--trace", "9c6a6a4f", "ed25dce5", code=1)
        assert "- 扣了两次款\n+ Hello" in found

    def test_html(self, logs):
        logs("html", self.path, "--all", "-o", "page.html")
        assert logs.err == "Wrote page.html\n"
        page = Path("page.html").read_text(encoding="utf-8")
        assert page.count('"depth":') == self.steps + self.announcements


def test_the_page_never_replaces_the_log(logs):
    logged(FakeLLM(), "a")
    logs("html", "-o", LOG, code=2)
    assert "FakeLLM" in logs("show")


def test_reading_logs_imports_no_langchain(logs):
    logged(FakeLLM(), "a", "a")
    program = f"""if True:
        import sys
        from chainkeep.cli import main
        assert [main(["logs", action]) for action in {ACTIONS}] == [0] * 4
        assert not [name for name in sys.modules if name.startswith(("langchain", "structlog"))]
    """
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
