"""The page, in headless Chromium."""

import contextlib
import json
import os
import re
import shutil
import stat
import subprocess
from http.client import HTTPConnection

import pytest
from langchain_core.runnables import RunnableLambda

from chainkeep.callbacks import ChainLogger
from chainkeep.cli import main
from support.models import FakeLLM

MARKUP = "</script><script>document.title='ran'</script><img src=x onerror=alert(1)><!-- $data"
FLAGS = [
    *("--headless", "--window-size=1280,800", "--disable-gpu", "--disable-dev-shm-usage"),
    *("--no-first-run", "--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--disable-quic"),
]
ARROW_DOWN, ARROW_LEFT = "\ue015", "\ue012"


class Browser:
    """As much of the WebDriver protocol as these tests need."""

    def __init__(self, port):
        self.port, self.prefix = port, "/session"
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        options = {"binary": shutil.which("chromium"), "args": FLAGS + as_root}
        wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL"}}
        self.prefix += "/" + self.send("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def send(self, path, method="POST", **body):
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, self.prefix + path, json.dumps(body))
            reply = connection.getresponse()
            value = json.load(reply)["value"]
        assert reply.status == 200, value
        return value

    def evaluate(self, expression):
        return self.send("/execute/sync", script=f"return {expression}", args=[])

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)"
        )

    def act(self, selector, action, **body):
        (element,) = self.send("/element", using="css selector", value=selector).values()
        self.send(f"/element/{element}/{action}", **body)


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    with subprocess.Popen(
        ["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True
    ) as driver:
        try:
            ports = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            browser = Browser(int(next(filter(None, ports))[1]))
            yield browser
            browser.send("", "DELETE")
        finally:
            driver.terminate()


@pytest.fixture
def page(tmp_path, browser):
    def open_after(chain, inputs):
        with ChainLogger(tmp_path / "run.jsonl"):
            for value in inputs:
                with contextlib.suppress(RuntimeError):
                    chain.invoke(value)
        assert main(["logs", "html", str(tmp_path / "run.jsonl")]) == 0
        assert stat.S_IMODE((tmp_path / "run.html").stat().st_mode) == 0o600
        browser.send("/url", url=(tmp_path / "run.html").as_uri())

    yield open_after
    assert browser.send("/se/log", type="browser") == []
    assert browser.evaluate("performance.getEntriesByType('resource')") == []


def support(*replies):
    return (RunnableLambda(str.strip) | FakeLLM(replies)).with_config(run_name="support")


def test_a_click_shows_the_prompt_and_reply_as_text(page, browser):
    page(support("打印机 \x1b[31m"), [MARKUP])
    assert browser.texts(".row .name") == ["support", "strip", "FakeLLM"]
    assert browser.texts(".row .preview") == [MARKUP, r"打印机 \x1b[31m"]
    browser.act(".row.llm", "click")

    assert browser.texts("#detail pre") == [MARKUP, r"打印机 \x1b[31m"]
    assert browser.evaluate("[document.title, document.images.length]") == ["run.jsonl", 0]


def test_bars_follow_each_other_on_the_timeline(page, browser):
    page(support(), ["a"])
    whole, first, second = browser.evaluate(
        "[...document.querySelectorAll('.bar')].map(bar => bar.getBoundingClientRect())"
    )
    assert whole["left"] <= first["left"] < second["left"] < whole["right"]


def test_problems_folding_and_keys(page, browser):
    page(support("fine", RuntimeError("overloaded"), ""), ["a", "b", "c"])
    browser.act("#tree", "value", text=ARROW_LEFT + ARROW_DOWN)
    assert browser.texts(".row .name")[:2] == ["support", "support"]
    assert browser.texts("#detail pre") == ["b"]

    browser.act("#problems", "click")
    assert browser.texts(".row .note") == ["failed here: RuntimeError: overloaded", "empty reply"]
    browser.act("#fold", "click")
    assert browser.texts(".row .name") == ["support", "support"]


def test_ten_thousand_events_can_be_searched_and_only_those_in_view_are_drawn(page, browser):
    page(support(), [f"ticket ({n})" for n in range(1700)])
    assert browser.texts("#count") == ["1,700 runs, 5,100 steps, 0 problems"]
    assert len(browser.texts(".row")) < 100

    browser.evaluate(
        "new Promise(done => { tree.addEventListener('scroll', done); tree.scrollTop = 1e9 })"
        ".then(() => null)"
    )
    browser.act("#row-5099", "click")
    assert browser.texts("#detail pre")[0] == "ticket (1699)"

    browser.act("#search", "value", text="ET (1234)")
    assert browser.texts("#count") == ["1 run, 3 steps, 0 problems"]
    assert browser.texts("#detail mark") == ["et (1234)"]
