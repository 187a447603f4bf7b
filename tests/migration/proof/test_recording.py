import asyncio
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk

from chainkeep.migration.proof.interception import intercepting
from chainkeep.migration.proof.recording import Ending, Recording, RecordingError, read_recording
from chainkeep.migration.proof.redaction import RedactedTape, Redactor
from chainkeep.migration.proof.replies import Reply
from chainkeep.migration.proof.tape import Exchange, Player, Recorder
from chainkeep.migration.proof.verify import verify
from support.models import FakeChat, FakeLLM

SAMPLE = Path(__file__).with_name("version_1.jsonl").read_bytes()
REQUEST = {"messages": [], "parameters": {}}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("recording") / "run.jsonl"


def saved_and_read(path, exchanges, output="", redactor=None):
    recording = Recording("0", [], exchanges, output=output, ending=Ending(0))
    path.write_bytes(recording.encode((redactor or Redactor()).clean))
    return read_recording(path)


@settings(max_examples=40)
@given(st.text(), st.text(), st.sampled_from([FakeLLM, FakeChat]))
def test_any_text_is_replayed_exactly(path, prompt, reply, model_class):
    model, recorder = model_class(replies=[reply + " \u2028\r\n"]), Recorder()

    def texts():
        results = [model.invoke(prompt), *model.stream(prompt)]
        return [getattr(result, "content", result) for result in results]

    with intercepting(recorder):
        live = texts()
    recording = saved_and_read(path, recorder.exchanges, output=live[0] + "\ud800")
    with intercepting(Player(recording.exchanges)):
        assert texts() == live
    assert recording.output == live[0] + "\ud800" and len(model.requests) == 2


def test_a_call_that_timed_out_times_out_again(path):
    class Stuck(FakeChat):
        async def _agenerate(self, messages, stop=None, run_manager=None, **kwargs):
            await asyncio.Event().wait()

    def time_out(tape):
        with intercepting(tape), pytest.raises(asyncio.TimeoutError):
            asyncio.run(asyncio.wait_for(Stuck().ainvoke("Well?"), 0.5))

    time_out(recorder := Recorder())
    time_out(player := Player(saved_and_read(path, recorder.exchanges).exchanges))
    assert recorder.exchanges and not player.unexpected and not player.missing()


def test_tool_calls_come_back_whole_or_streamed(path):
    parts = [("find", '{"city": ', "1"), (None, '"Oslo"}', None)]
    chunks = [
        AIMessageChunk("", tool_call_chunks=[{"name": name, "args": args, "id": id, "index": 0}])
        for name, args, id in parts
    ]
    whole = AIMessage("", tool_calls=[{"name": "find", "args": {"city": "Oslo"}, "id": "1"}])
    replies = [
        Reply(chunks=[ChatGenerationChunk(message=chunk) for chunk in chunks]),
        Reply(generations=[ChatGeneration(message=whole)]),
    ]
    for _, reply in saved_and_read(path, [Exchange(REQUEST, one) for one in replies]).exchanges:
        assert reply.whole()[0].message.tool_calls == whole.tool_calls
        assert Reply(chunks=reply.streamed()).whole()[0].message.tool_calls == whole.tool_calls


def test_no_credential_is_saved_and_the_replay_still_matches(path, monkeypatch, server):
    redactor, recorder = Redactor(), Recorder()
    monkeypatch.setenv("SHOP_API_KEY", "loaded-late-77")
    server.answer = lambda prompt: "use open sesame 123 now"
    model = server.chat_model(
        api_key="open sesame 123",
        default_headers={"X-Gate": "g" * 9 + "1" * 9},
        model_kwargs={"extra_query": {"code": "sesame"}},
    )
    with intercepting(RedactedTape(recorder, redactor)):
        assert len(list(model.stream("It is loaded-late-77"))) > 3
    recording = saved_and_read(path, recorder.exchanges, "open sesame 123", redactor)
    assert not any(word in path.read_text() for word in ("sesame", "loaded-late", "ggg"))
    with intercepting(RedactedTape(Player(recording.exchanges), Redactor())):
        assert model.invoke("It is loaded-late-77").content == "use [redacted] now"


@pytest.mark.parametrize(
    "error", [KeyError("k"), OSError(28, "full"), json.JSONDecodeError("bad", "{", 0)]
)
def test_an_error_comes_back_with_its_class_and_message(path, error):
    [(_, reply)] = saved_and_read(path, [Exchange(REQUEST, Reply(error=lambda: error))]).exchanges
    assert isinstance(reply.error(), type(error)) and str(reply.error()) == str(error)


def test_a_checkout_with_a_bom_and_crlf_reads_the_same(path):
    path.write_bytes(SAMPLE)
    clean = read_recording(path).encode(Redactor().clean)
    path.write_bytes(b"\xef\xbb\xbf" + SAMPLE.replace(b"\n", b"\r\n") + b"\r\n")
    assert read_recording(path).encode(Redactor().clean) == clean


HEADER, FIRST, *_, LAST = SAMPLE.splitlines(keepends=True)


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "not a recording"),
        (b"\xff\x00", "not a recording"),
        (HEADER + LAST, "holds no model request"),
        (HEADER + FIRST, "cut short after line 2"),
        (HEADER + FIRST[:30], "damaged at line 2"),
        (HEADER + b"<<<<<<< ours\n" + LAST, "damaged at line 2"),
        (HEADER + b'{"request": {}, "reply": {}}\n' + LAST, "damaged at line 2"),
        (HEADER + LAST + FIRST, "damaged at line 3"),
        (SAMPLE.replace(b'"version": 1', b'"version": 2'), "version 2 recording: upgrade"),
    ],
    ids=range(9),
)
def test_a_bad_recording_is_refused_before_the_program_runs(path, content, message):
    path.write_bytes(content)
    with pytest.raises(RecordingError, match=message):
        verify(pytest.fail, path)
