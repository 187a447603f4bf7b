"""`record` and `verify`, each in a process of its own, as people run them."""

import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from support.lines import LINE, ROOT, python_for
from support.server import OpenAIServer

KEY = "sk-" + "Ab1" * 12
MODEL = """
import os, sys
from langchain_core.language_models import LLM

class Model(LLM):
    temperature: float = 0.5
    _llm_type = property(lambda self: "paid")

    def _call(self, prompt, stop=None, run_manager=None, **kwargs):
        with open(os.environ["BILL"], "a") as bill:
            bill.write(prompt + "\\n")
        return f"<{prompt}>"

model = Model()
change = os.environ.get("CHANGE")
"""
PIPELINE = """
history = []
for turn in "one", "two":
    prompt = " ".join([*history, turn]) + " " * (change == "space")
    model.temperature = 0 if change == "temperature" else 0.5
    reply = model.invoke(prompt, stop=["END"] if change == "stop word" else None)
    if change != "memory":
        history.append(reply)
if change != "skipped":
    model.invoke("audit")
if change == "extra":
    try:
        model.invoke("more")
    except BaseException:
        pass
print(reply.upper() if change == "output" else reply)
sys.exit(3 if change == "exit" else 0)
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, fork and resource limits")


@pytest.fixture(scope="module", autouse=True)
def bytecode_cache(tmp_path_factory):
    """Without one, most of these tests' time can go in compiling LangChain."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.mktemp("bytecode")))
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


class Project:
    def __init__(self, folder):
        self.folder, self.recording = folder, folder / "run.jsonl"
        (folder / "tmp").mkdir()
        (folder / "bill").touch()

    def write(self, source, name="app.py", start=MODEL):
        (self.folder / name).write_text(start + dedent(source), encoding="utf-8")

    def run(self, *words, python=sys.executable, stdin="", **variables):
        environment = {
            **os.environ,
            "BILL": str(self.folder / "bill"),
            "TMPDIR": str(self.folder / "tmp"),
            "PYTHONWARNINGS": "ignore",
            **variables,
        }
        command = [python, "-m", "chainkeep.cli", *words]
        options = {"capture_output": True, "text": True, "timeout": 120, "input": stdin}
        options["start_new_session"] = True  # so that getpass finds no terminal
        return subprocess.run(command, cwd=self.folder, env=environment, **options)

    def record(self, *words, expect=0, **options):
        done = self.run("record", "-o", "run.jsonl", *(words or ["app.py"]), **options)
        assert done.returncode == expect, done.stdout + done.stderr
        return done

    def verify(self, *words, expect=0, **options):
        paid = self.paid()
        done = self.run("verify", "run.jsonl", *(words or ["app.py"]), **options)
        assert done.returncode == expect, done.stdout + done.stderr
        assert self.paid() == paid
        return done.stdout + done.stderr

    def paid(self):
        return (self.folder / "bill").read_text().splitlines()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("pipeline"))
    project.write(PIPELINE)
    assert project.record().stdout == "<<one> two>\n"
    return project


def test_an_unchanged_program_verifies(pipeline):
    assert "Same: 3 requests and 1 line of output." in pipeline.verify()
    assert not list((pipeline.folder / "tmp").iterdir())


@pytest.mark.parametrize(
    "change, shown",
    [
        ("space", '"one·"'),
        ("stop word", "request 1 differs at stop"),
        ("temperature", "request 1 differs at parameters.temperature"),
        ("memory", "request 2 differs at prompt"),
        ("skipped", "request 3 is missing"),
        ("extra", "an extra request"),
        ("output", "the output differs at line 1"),
        ("exit", "exited with 3"),
    ],
)
def test_a_planted_change_fails(pipeline, change, shown):
    printed = pipeline.verify(expect=1, CHANGE=change)
    assert shown in printed and "Traceback" not in printed


LEGACY_APP = """
import os
from langchain.chains import LLMChain
from langchain.prompts import PromptTemplate
from langchain_community.chat_models import ChatOpenAI as CommunityChat
from langchain_community.vectorstores import InMemoryVectorStore
from langchain_core.callbacks import StreamingStdOutCallbackHandler
from langchain_openai import ChatOpenAI, OpenAI, OpenAIEmbeddings
import openai

prompt = PromptTemplate.from_template("About {topic}")
try:
    ChatOpenAI(max_retries=0).invoke("first")
except openai.AuthenticationError as error:
    print("refused", error.status_code)
print(LLMChain(llm=ChatOpenAI(max_tokens=50), prompt=prompt).run("tides"))
print(CommunityChat(temperature=0).invoke("moved").content)
topics = [{"topic": topic} for topic in "abc"]
print([LLMChain(llm=ChatOpenAI(temperature=0), prompt=prompt).run(topic) for topic in topics])
print([row["text"] for row in LLMChain(llm=OpenAI(), prompt=prompt).apply(topics)])
ChatOpenAI(streaming=True, callbacks=[StreamingStdOutCallbackHandler()]).invoke("tokens")
print("".join(chunk.content for chunk in ChatOpenAI().stream("streamed")))
embeddings = OpenAIEmbeddings(check_embedding_ctx_length=False)
store = InMemoryVectorStore.from_texts(["tea", "oh"], embeddings)
print(store.similarity_search("teat", k=1)[0].page_content)
"""
MIGRATED_APP = """
import asyncio, os
from langchain_core.callbacks import StreamingStdOutCallbackHandler
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import PromptTemplate
from langchain_community.vectorstores import InMemoryVectorStore
from langchain_openai import ChatOpenAI, OpenAI, OpenAIEmbeddings
import openai

warm = {} if os.environ.get("CHANGE") else {"temperature": 0.7}
prompt = PromptTemplate.from_template("About {topic}")
try:
    ChatOpenAI(**warm).invoke("first")
except openai.AuthenticationError as error:
    print("refused", error.status_code)
chain = prompt | ChatOpenAI(max_tokens=50, **warm) | StrOutputParser()
print("".join(chain.stream({"topic": "tides"})))
print(ChatOpenAI(temperature=0).invoke("moved").content)
topics = [{"topic": topic} for topic in "cba"]
print((prompt | ChatOpenAI(temperature=0) | StrOutputParser()).batch(topics)[::-1])
print([asyncio.run((prompt | OpenAI()).ainvoke(topic)) for topic in topics][::-1])
ChatOpenAI(streaming=True, callbacks=[StreamingStdOutCallbackHandler()], **warm).invoke("tokens")
print(ChatOpenAI(**warm).invoke("streamed").content)
store = InMemoryVectorStore.from_texts(["tea", "oh"], OpenAIEmbeddings())
print(store.similarity_search("teat", k=1)[0].page_content)
"""


def test_real_openai_recorded_on_0_1_verifies_here_with_no_server_and_no_key(project):
    project.write(LEGACY_APP, start="")
    with OpenAIServer() as server:
        server.faults.append(401)
        url = {"OPENAI_API_BASE": server.url, "OPENAI_BASE_URL": server.url}
        project.record(python=python_for("0.1"), OPENAI_API_KEY=KEY, **url)
    saved = project.recording.read_text(encoding="utf-8")
    assert "Incorrect API key" in saved and "Ab1" not in saved and server.url not in saved
    project.write(MIGRATED_APP, start="")
    assert "Same: 14 requests" in project.verify(**url)
    if LINE in ("0.3", "1"):
        printed = project.verify(expect=1, CHANGE="default temperature", **url)
        assert re.search(r"parameters.temperature\n +recorded: 0.7\n +now: +\(absent\)", printed)


def test_a_providers_own_client_is_refused(project, server):
    project.write("""
        import openai
        model.invoke("one")
        openai.OpenAI().chat.completions.create(model="m", messages=[])
    """)
    settings = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": server.url}
    project.record(**settings)
    assert "its own openai client" in project.verify(expect=1, **settings)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "call",
    [
        "import requests; requests.post(url, json=body)",
        "import httpx; httpx.post(url, json=body)",
        "import asyncio, httpx; asyncio.run(httpx.AsyncClient().post(url, json=body))",
        "import asyncio, aiohttp\n"
        "async def post():\n"
        "    async with aiohttp.ClientSession() as session: await session.post(url, json=body)\n"
        "asyncio.run(post())",
    ],
    ids=["requests", "httpx", "async httpx", "aiohttp"],
)
def test_plain_http_is_refused_only_if_it_is_for_a_model(project, server, call):
    start = "model.invoke('one')\nurl, body = os.environ['URL'], {'model': 'm', 'prompt': 'p'}\n"
    project.write(start + call)
    project.record(URL=f"{server.url}/tool")
    project.verify(URL=f"{server.url}/tool")
    assert "its own HTTP client" in project.verify(expect=1, URL=f"{server.url}/chat/completions")
    assert len(server.requests) == 2


def test_a_pytest_run_is_compared_test_by_test(project):
    tests = """
        def test_asks():
            print(model.invoke("one"), change == "output")
        def test_checks():
            assert model.invoke("two") == "<two>" and change != "outcome"
    """
    project.write(tests, name="test_app.py")
    project.write("[pytest]\nfilterwarnings = error::pytest.PytestWarning", "pytest.ini", start="")
    project.record("-m", "pytest", "-n", "2")
    assert "2 requests and 3 lines" in project.verify("-m", "pytest", "-vs", "--durations=2")
    assert "False" in project.verify("-m", "pytest", expect=1, CHANGE="output")
    failed = project.verify("-m", "pytest", expect=1, CHANGE="outcome")
    assert "test_checks·failed·(AssertionError)" in failed


def test_typed_answers_threads_and_exit_handlers_are_part_of_the_run(project):
    project.write("""
        import atexit, threading, time
        atexit.register(lambda: print(model.invoke("at exit")))
        os.chdir("tmp")
        question = input("You: ")
        threading.Timer(0.1, lambda: print(model.invoke(question))).start()
    """)
    project.record(stdin="typed\n")
    assert project.verify().startswith("You: <typed>\n<at exit>\nSame: 2 requests")


def test_standard_input_is_given_again_unless_other_input_is_piped_in(project):
    project.write("print(model.invoke(input() + next(sys.stdin) + sys.stdin.read()))")
    project.record(stdin="a\nb\nc\nd")
    project.verify()
    project.verify(stdin="a\nb\nc\nd")
    assert "request 1 differs" in project.verify(stdin="z\nb\nc\nd", expect=1)


@posix
def test_a_typed_secret_is_not_saved_or_asked_for_again(project):
    project.write("""
        import getpass
        key, password = getpass.getpass(), input("Database password: ")
        print(model.invoke(input("Topic: ")), key)
    """)
    project.record(stdin="opensesame7\nhunter2\ntides\n")
    assert not re.search("sesame|hunter", project.recording.read_text(encoding="utf-8"))
    project.verify()


@pytest.mark.parametrize(
    "line",
    [
        "subprocess.run([sys.executable, '-S', '-c', f'print({reply!r})'])",
        "print(reply, file=sys.__stdout__)",
        "sys.stdout = open(sys.stdout.fileno(), 'w', encoding='utf-8'); print(reply)",
        "threading.Thread(target=lambda: change and reply.missing).start()",
    ],
    ids=["child", "original", "reopened", "crash in a thread"],
)
def test_output_is_heard_however_it_is_written(project, line):
    start = "import subprocess, threading\nreply = model.invoke('one') + (change or '')\n"
    project.write(start + line)
    project.record()
    project.verify()
    assert "the output differs" in project.verify(expect=1, CHANGE="!")


def test_what_a_models_client_prints_is_not_output_but_what_a_callback_prints_is(project, server):
    project.write("""
        import logging
        from langchain_core.callbacks import StreamingStdOutCallbackHandler
        from langchain_openai import ChatOpenAI
        logging.basicConfig(stream=sys.stdout, level=logging.INFO)
        handlers = [] if change else [StreamingStdOutCallbackHandler()]
        ChatOpenAI(streaming=True, callbacks=handlers).invoke("one")
    """)
    settings = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": server.url}
    assert "HTTP Request" in project.record(**settings).stdout
    project.verify(**settings)
    printed = project.verify(expect=1, CHANGE="quiet", PYTHONIOENCODING="ascii", **settings)
    assert r'recorded: "\xb7reply' in printed


def test_output_that_varies_can_be_ignored(project):
    project.write("""
        lines = [model.invoke("a"), model.invoke("b")]
        print(f"process {os.getpid()}", *(lines[::-1] if change else lines), object(), sep="\\n")
    """)
    project.record()
    options = ["--ignore", r"process \d+"]
    assert "in order only" in project.verify(*options, "app.py", expect=1, CHANGE="order")
    project.verify(*options, "--any-order", "app.py", CHANGE="order")


@posix
@pytest.mark.parametrize("method", ["subprocess", "fork"])
def test_a_child_process_never_reaches_a_model(project, method):
    project.write(f"""
        import multiprocessing, subprocess
        model.invoke("one")
        if change and {method == "fork"}:
            multiprocessing.get_context("fork").Process(target=model.invoke, args=["x"]).start()
        elif change:
            subprocess.run([sys.executable, "app.py"], env={{**os.environ, "CHANGE": ""}})
    """)
    project.record()
    assert "Different: a child process" in project.verify(expect=1, CHANGE="child")


def test_a_run_without_a_reply_is_not_recorded(project):
    project.write("print('nothing asked')")
    assert "no reply" in project.record(expect=2).stderr
    assert not project.recording.exists()


@pytest.mark.parametrize("target", ["app.py", "missing/run.jsonl"])
def test_a_bad_target_is_refused_before_paying(project, target):
    project.write(PIPELINE)
    done = project.run("record", "-o", target, "app.py")
    assert done.returncode == 2 and target in done.stderr
    assert not project.paid() and PIPELINE in (project.folder / "app.py").read_text()


@posix
def test_a_spoiled_run_keeps_the_old_recording_and_its_own_replies(project):
    project.write("""
        import resource, signal
        model.invoke("one")
        if change == "interrupt":
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                sys.exit(0)
        if change == "crash":
            raise ValueError
        model.invoke("two")
        if change == "full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    """)
    project.record()
    good, files = project.recording.read_bytes(), set(project.folder.iterdir())
    assert "File too large" in project.record(expect=2, CHANGE="full").stderr
    assert not list((project.folder / "tmp").iterdir())
    assert "--reuse" in project.record(expect=1, CHANGE="crash").stderr
    rescued = project.record(expect=130, CHANGE="interrupt").stderr.split("--reuse")[1].strip()
    assert (project.recording.read_bytes(), set(project.folder.iterdir())) == (good, files)
    assert project.run("verify", rescued, "app.py").returncode == 2

    paid = project.paid()
    project.record("--reuse", rescued, "app.py")
    assert project.paid() == [*paid, "two"]
    assert project.recording.read_bytes() == good


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="needs shared memory")
def test_replies_outlive_a_full_disk_that_holds_the_temporary_folder_too(project):
    project.write("""
        import builtins, errno, pathlib
        model.invoke("one")

        def open_if_room(file, mode="r", *args, real=open, **kwargs):
            if mode in ("wb", "xb") and (
                not isinstance(file, int) or os.fstat(file).st_dev != os.stat("/dev/shm").st_dev
            ):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(file, mode, *args, **kwargs)

        if change:
            builtins.open = pathlib.Path.open = open_if_room
    """)
    message = project.record(expect=2, CHANGE="full").stderr
    rescued = Path(message.split("--reuse")[1].strip())
    try:
        assert "No space left" in message and rescued.parent == Path("/dev/shm")
        project.record("--reuse", str(rescued), "app.py")
    finally:
        rescued.unlink()
    assert project.paid() == ["one"]


def test_the_version_1_sample_still_verifies(project, server):
    sample = Path(ROOT, "tests/migration/proof/version_1.jsonl")
    project.recording.write_bytes(sample.read_bytes())
    project.write(MIGRATED_APP, start="")
    assert "Same: 14 requests" in project.verify(OPENAI_BASE_URL=server.url)
    assert not server.requests
