"""A chain is followed to its uses, or else it is kept."""

import json

import pytest

from chainkeep.migration.codemod.analysis import analyse
from chainkeep.migration.codemod.analysis.graph import MOST_VALUES
from chainkeep.migration.codemod.analysis.values import UNKNOWN

BUILD = "LLMChain(llm=llm, prompt=prompt)"

FOLLOWED = {
    "alias": "chain = BUILD\nother = chain\nother.run('a')",
    "unpacking": "chain, name = BUILD, 'x'\nchain.run('a')",
    "list": "chains = []\nchains.append(BUILD)\nfor i, c in enumerate(chains):\n    c.run('a')",
    "dict": "d = dict(a=BUILD)\nfor key, c in d.items():\n    c.run('a')",
    "setdefault": "d = {}\nd.setdefault('a', BUILD).run('a')",
    "defaultdict": "import collections\nd = collections.defaultdict(lambda: BUILD)\nd[1].run('a')",
    "conditional": "chain = BUILD if llm else None\nchain.run('a')",
    "default argument": "def f(chain=BUILD):\n    chain.run('a')\nf()",
    "keywords": "def f(**kw):\n    kw['chain'].run('a')\nf(chain=BUILD)",
    "generator": "def f():\n    yield BUILD\nnext(f()).run('a')",
    "coroutine": "async def f():\n    return BUILD\nasync def g():\n    (await f()).run('a')",
    "later turn": "c = None\nwhile llm:\n    if c:\n        c.run('a')\n    c = BUILD",
    "handler": "try:\n    c = BUILD\n    c = None\nexcept OSError:\n    c.run('a')",
    "nonlocal": "def f():\n    c = None\n    def g():\n        nonlocal c\n        c = BUILD\n"
    "    g()\n    c.run('a')",
    "class attribute": "class A:\n    chain = BUILD\n    @classmethod\n    def f(cls):\n"
    "        cls.chain.run('a')",
    "base class": "class A:\n    def f(self):\n        self.c.run('a')\n"
    "class B(A):\n    def __init__(self):\n        self.c = BUILD",
    "context manager": "class A:\n    def __enter__(self):\n        return BUILD\n"
    "with A() as c:\n    c.run('a')",
    "getattr": "class A:\n    c = BUILD\ngetattr(A(), 'c').run('a')",
    "streamlit": "import streamlit as st\nst.session_state.c = BUILD\n"
    "st.session_state['c'].run('a')",
    "chainlit": "import chainlit as cl\ncl.user_session.set('c', BUILD)\n"
    "cl.user_session.get('c').run('a')",
    "thread": "import threading\ndef f(c, x):\n    c.run(x)\n"
    "threading.Thread(target=f, args=(BUILD, 'a'))",
    "executor": "from concurrent.futures import ThreadPoolExecutor\nc = BUILD\n"
    "with ThreadPoolExecutor() as pool:\n    pool.submit(c.run, 'a')",
    "to_thread": "import asyncio\nasyncio.to_thread(BUILD.run, 'a')",
    "decorator": "def timed(f):\n    def g(*args, **kwargs):\n        return f(*args, **kwargs)\n"
    "    return g\n@timed\ndef build():\n    return BUILD\nbuild().run('a')",
    "wrapping decorator": "def d(f):\n    return lambda c: f(c)\n@d\ndef g(c):\n    c.run('a')\n"
    "g(BUILD)",
    "registry": "all = []\ndef add(f):\n    all.append(f)\n    return f\n@add\ndef g():\n"
    "    return BUILD\nall[0]().run('a')",
    "partial": "import functools\ndef f(c, x):\n    c.run(x)\nfunctools.partial(f, BUILD)('a')",
    "reduce": "import functools\nfunctools.reduce(lambda x, c: c.run(x), [BUILD], 'a')",
    "sorted": "for _, c in sorted({'a': BUILD}.items(), key=lambda p: p[0]):\n    c.run('a')",
    "namespace": "import types\ntypes.SimpleNamespace(c=BUILD).c.run('a')",
    "namedtuple": "import collections\ncollections.namedtuple('R', 'n c')(1, BUILD).c.run('a')",
    "NamedTuple": "import typing\nclass R(typing.NamedTuple):\n    c: object\n(c,) = R(BUILD)\n"
    "c.run('a')",
    "field": "import dataclasses as d\n@d.dataclass\nclass A:\n"
    "    c: object = d.field(default_factory=lambda: BUILD)\nA().c.run('a')",
    "own mapping": "class A:\n    def __getitem__(self, key):\n        return BUILD\n"
    "A()[1].run('a')",
    "own iterable": "class A:\n    def __iter__(self):\n        yield BUILD\n"
    "for c in A():\n    c.run('a')",
    "computed name": "class A:\n    a_step, other = BUILD, print\n"
    "getattr(A(), input() + '_step').run('a')",
    "yielding manager": "import contextlib\n@contextlib.contextmanager\ndef f():\n    yield BUILD\n"
    "with f() as c:\n    c.run('a')",
    "queue": "import collections\nq = collections.deque([BUILD])\nq.popleft().run('a')",
    "filter": "for c in filter(None, [BUILD, None]):\n    c.run('a')",
    "logged": "import logging\nc = BUILD\nlogging.getLogger().info('%s', c)\nc.run('a')",
    "namespace class": "import lib\nlib.request().get('x')\nclass A:\n    @classmethod\n"
    "    def get(cls):\n        return BUILD\nA.get().run('a')",
    "registering method": "class R:\n    def add(self, f):\n        self.c = f()\nr = R()\n"
    "@r.add\ndef g():\n    return BUILD\nr.c.run('a')",
    "TypedDict": "import typing\nclass D(typing.TypedDict):\n    c: object\n"
    "D(c=BUILD)['c'].run('a')",
    "gather": "import asyncio\nasync def f():\n    return BUILD\nasync def g():\n"
    "    (c,) = await asyncio.gather(asyncio.create_task(f()))\n    c.run('a')",
    "singleton": "class A:\n    one = None\n    def __new__(cls):\n"
    "        cls.one = super().__new__(cls)\n        cls.one.c = BUILD\n        return cls.one\n"
    "A().c.run('a')",
    "class alias": "Step = LLMChain\nStep(llm=llm, prompt=prompt).run('a')",
}

KEPT = {
    "unknown function": ("passed-on", "import lib\nlib.serve(BUILD)"),
    "in a list": ("passed-on", "import lib\nchains = []\nlib.serve(chains)\nchains.append(BUILD)"),
    "unknown object": ("passed-on", "import lib\nlib.app().state.chain = BUILD"),
    "described method": (
        "passed-on",
        "from langchain.tools import StructuredTool\nStructuredTool.from_function(BUILD.run)",
    ),
    "streamed": ("streamed", "(BUILD | print).stream('a')"),
    "printing handler": (
        "traced",
        "from langchain.callbacks import StdOutCallbackHandler as H\n"
        "BUILD.invoke('a', {'callbacks': [H()]})",
    ),
    "partial class": ("passed-on", "import functools\nfunctools.partial(BUILD, 'a')()"),
    "partial constructor": ("passed-on", "import functools\nfunctools.partial(LLMChain, llm=llm)"),
    "strict model": (
        "passed-on",
        "import pydantic\nclass A(pydantic.BaseModel):\n    c: LLMChain\nA(c=BUILD)",
    ),
    "callback": ("passed-on", "import lib\nlib.serve(lambda: BUILD)"),
    "undefined function": ("passed-on", "class A:\n    hook = None\nA().hook(BUILD)"),
    "setter": (
        "passed-on",
        "class A:\n    @property\n    def c(self): ...\n    @c.setter\n    def c(self, v): ...\n"
        "A().c = BUILD",
    ),
    "foreign base": (
        "passed-on",
        "import lib\nclass A(lib.Agent):\n    def f(self):\n        self.llm_chain = BUILD",
    ),
    "public factory": ("no-caller", "def build():\n    return BUILD"),
    "fixture": ("no-caller", "import pytest\n@pytest.fixture\ndef f():\n    return BUILD\nf()"),
    "isinstance": ("inspected", "c = BUILD\nisinstance(c, LLMChain)"),
    "getattr": ("inspected", "getattr(BUILD, input())('a')"),
    "globals": ("inspected", "c = BUILD\nglobals()[input()].run('a')"),
    "object that comes back": (
        "inspected",
        "import lib\nclass A:\n    def __init__(self):\n        self.c = BUILD\n"
        "lib.echo(A()).c.run('a')",
    ),
    "own class": (
        "mixed-values",
        "class Fake:\n    def run(self, x): ...\nfor c in BUILD, Fake():\n    c.run('a')",
    ),
    "outside caller": (
        "mixed-values",
        "import lib\ndef f(c):\n    c.run('a')\nf(BUILD)\nlib.serve(f)",
    ),
    "save": ("legacy-attribute", "BUILD.save('chain.json')"),
    "replaced method": ("legacy-attribute", "c = BUILD\nc.run = print"),
    "star arguments": ("unclear-call", "BUILD(*input())"),
    "method with keywords": ("unclear-call", "f = BUILD.acall\nf(inputs='a')"),
    "value and keywords": ("failing-call", "BUILD.run('a', topic='b')"),
    "patched": ("patched", "from unittest import mock\nmock.patch('main.LLMChain')\nBUILD"),
    "patched method": (
        "patched",
        "from unittest import mock\nmock.patch.object(LLMChain, 'run')\nBUILD",
    ),
}


@pytest.mark.parametrize("code", FOLLOWED.values(), ids=FOLLOWED)
def test_a_chain_is_followed(convert, code):
    done = convert(code.replace("BUILD", BUILD) + "\n")
    assert done.verdicts == [("lcel", "exact")]
    assert ".invoke" in done.body
    assert ".run" not in done.body


@pytest.mark.parametrize(("reason", "code"), KEPT.values(), ids=KEPT)
def test_a_chain_that_cannot_be_followed_is_kept(convert, reason, code):
    done = convert(code.replace("BUILD", BUILD) + "\n")
    assert done.verdicts == [("kept", reason)]
    assert done.unchanged


OWN_CLASS = """
class Poet(LLMChain):
    @classmethod
    def from_llm(cls, llm):
        return cls(llm=llm, prompt=prompt)
Poet.from_llm(llm).run('a')
"""


def test_a_subclass_that_adds_only_factories_gets_the_builder_as_its_base(convert):
    done = convert(OWN_CLASS)
    assert done.verdicts == [("builder", "own-class")] * 2
    new = OWN_CLASS.replace("LLMChain", "LLMStep").replace(".run(", ".invoke(")
    assert done.body == new.strip()


@pytest.mark.parametrize(
    "code",
    [
        OWN_CLASS + "Poet.from_string(llm, '{a}').run('a')",
        OWN_CLASS + "class Bard(Poet): ...",
        OWN_CLASS + "import lib\nlib.register(Poet)",
        OWN_CLASS + "Poet(llm=llm, prompt=prompt).save('poet.json')",
        OWN_CLASS.replace("    @", "    output_key = 'poem'\n    @"),
        OWN_CLASS.replace("    @", "    def _call(self, inputs): ...\n    @"),
    ],
)
def test_any_other_subclass_is_kept(convert, code):
    done = convert(code + "\n")
    assert {plan for plan, _ in done.verdicts} == {"kept"}
    assert done.unchanged


def test_a_subclass_that_a_test_mocks_is_kept(convert):
    assert convert(OWN_CLASS, test_main="import main, mock\nmock.patch('main.Poet')").unchanged


def test_a_name_is_what_was_last_assigned_to_it(convert):
    done = convert(f"import lib\nc = {BUILD}\nc.run('a')\nc = lib.Job()\nc.run('b')\n")
    assert "c.invoke({'topic': 'a'})" in done.body
    assert "c.run('b')" in done.body


def test_a_class_of_the_same_name_is_not_a_legacy_chain(convert):
    code = "from own import LLMChain\nLLMChain().run('a')\n"
    done = convert(code, header="", own="class LLMChain: ...")
    assert done.verdicts == []
    assert done.unchanged


@pytest.mark.parametrize(
    "user",
    [
        "from main import chain\nchain.run('a')",
        "from main import *\nchain.run('a')",
        "import main as m\nm.chain.run('a')",
        "from relay import c\nc.run('a')",
        "import importlib\nimportlib.import_module('main').chain.run('a')",
        "import state\nstate.chains[0].run('a')",
        "import streamlit as st\nst.session_state.chain.run('a')",
    ],
)
def test_a_use_in_another_module_changes_too(convert, user):
    main = f"""
        import state, streamlit as st
        st.session_state.chain = chain = {BUILD}
        state.chains.append(chain)
    """
    others = {"pages/user": user, "relay": "from main import chain as c", "state": "chains = []"}
    assert ".invoke({" in convert(main, **others).texts["pages/user"]


@pytest.mark.parametrize(
    "patch",
    [
        "mock.patch('main.chain')",
        "mock.patch('main.build')",
        "mock.patch.object(main, 'chain')",
        "monkeypatch.setattr(main, 'build', stand_in)",
    ],
)
def test_a_chain_that_a_test_mocks_is_kept(convert, patch):
    code = f"def build():\n    return {BUILD}\nchain = build()\nchain.run('a')\n{BUILD}.run('b')\n"
    done = convert(code, test_main=f"import main\nfrom unittest import mock\n{patch}")
    assert done.verdicts == [("kept", "patched"), ("lcel", "exact")]


@pytest.mark.parametrize(
    "user",
    [
        "from shop import blog\nblog.run('a')",
        "import os; import shop.other\nshop.blog.run('a')",
    ],
)
def test_a_package_may_hand_on_a_chain_under_its_modules_name(convert, user):
    blog = f"from langchain import LLMChain\nfrom main import llm, prompt\nblog = {BUILD}"
    others = {"shop/__init__": "from .blog import blog", "shop/blog": blog, "shop/other": ""}
    assert "blog.invoke({" in convert("", user=user, **others).texts["user"]


@pytest.mark.parametrize("name", ["setup.ipynb", "01 set-up.ipynb"])
def test_a_chain_is_followed_into_a_notebook_that_runs_its_own(convert, tmp_path, name):
    notebooks = {
        name: ["from langchain import LLMChain\nfrom main import llm, prompt", f"c = {BUILD}"],
        "use.ipynb": [f'%run "./{name}"', "c.run('a')"],
    }
    for title, sources in notebooks.items():
        cells = [{"cell_type": "code", "source": source} for source in sources]
        (tmp_path / title).write_text(json.dumps({"cells": cells}))
    convert("")
    cells = json.loads((tmp_path / "use.ipynb").read_text())["cells"]
    assert [cell["source"] for cell in cells] == [f'%run "./{name}"', "c.invoke({'topic': 'a'})"]


def test_a_use_is_found_where_the_import_path_is_set_outside_the_code(convert):
    others = {
        "backend/app": f"from langchain import LLMChain\nfrom main import llm, prompt\nc = {BUILD}",
        "checks/test_app": "from app import c\nc.run('a')",
    }
    assert ".invoke({" in convert("", **others).texts["checks/test_app"]


def test_a_library_is_not_taken_for_a_distant_module_of_its_name(convert):
    wrapper = f"from langchain import LLMChain\nfrom main import llm, prompt\nclient = {BUILD}"
    user = "import openai\nopenai.client.run('a')"
    assert convert("", user=user, **{"providers/openai": wrapper}).texts["user"] == user


def test_a_use_outside_the_given_path_keeps_the_chain(convert):
    done = convert(f"c = {BUILD}\n", path="main.py", user="from main import c\nc.run('a')")
    assert done.verdicts == [("kept", "not-selected")]
    assert done.report.sites[0].cause.path.name == "user.py"
    assert done.unchanged


def test_a_use_outside_the_given_path_that_needs_no_edit_allows_a_builder(convert):
    user = "from main import c\nprint(c.invoke('a'))"
    done = convert(f"c = {BUILD}\n", path="main.py", user=user)
    assert [plan for plan, _ in done.verdicts] == ["builder"]
    assert done.texts["user"] == user


def test_a_file_that_does_not_parse_keeps_only_what_it_may_use(convert):
    done = convert(f"used = {BUILD}\nother = {BUILD}\n", broken="from main import used\nused.run(")
    assert done.verdicts == [("kept", "unread-file"), ("lcel", "exact")]
    assert [remark.spot.path.name for remark in done.report.unread] == ["broken.py"]


def test_the_parts_of_a_kept_chain_are_kept(convert):
    done = convert(f"import lib\nlib.serve(SimpleSequentialChain(chains=[\n{BUILD}]))\n")
    assert done.verdicts == [("kept", "passed-on"), ("kept", "held-by-legacy")]


def test_a_builder_may_hold_a_kept_chain(convert):
    code = f"import lib\nc = {BUILD}\nlib.serve(c)\nSimpleSequentialChain(chains=[c]).run('a')\n"
    assert [plan for plan, _ in convert(code).verdicts] == ["kept", "builder"]


def test_chains_that_share_a_use_are_kept_together(convert):
    done = convert(f"a = {BUILD}\nb = {BUILD}\na.save('x')\n(a or b).run('x')\n")
    assert done.verdicts == [("kept", "legacy-attribute"), ("kept", "shared-use")]


def test_one_name_may_be_bound_to_any_number_of_chains(convert):
    done = convert(f"c = {BUILD}\nc.run('a')\n" * 150)
    assert done.verdicts == [("lcel", "exact")] * 150


@pytest.mark.parametrize(
    "tangle",
    [
        "kinds = (int,)\nwhile llm:\n    kinds = (kinds, kinds)\nisinstance(llm, kinds)",
        "calls = [map]\ncalls.append(calls)\nmap(map, calls, calls)",
    ],
)
def test_a_container_may_hold_itself(convert, tangle):
    assert convert(f"{tangle}\n{BUILD}.run('a')\n").verdicts == [("lcel", "exact")]


def test_cells_get_smaller_where_anything_may_be_anywhere(tmp_path):
    fills = "".join(f"x = same([x, {number}])\n" for number in range(120))
    text = f"import langchain\ndef same(x):\n    return x\nx = 0\n{fills}" + "x = x[x]\n" * 300
    facts = analyse({tmp_path / "a.py": text}, tmp_path)
    last = facts.tree(tmp_path / "a.py").body[-2].value
    assert UNKNOWN in facts.values(last)
    assert len(facts.values(last)) < MOST_VALUES / 2


def test_code_that_is_nested_too_deeply_is_named_and_left(convert):
    done = convert(f"c = {BUILD}\nx = {' + '.join(['c'] * 900)}\nc.run('a')\n")
    assert done.unchanged
    assert "nested too deeply" in done.report.unread[0].message
