import json

import pytest

from chainkeep.migration.codemod.files import read
from chainkeep.migration.codemod.upgrade import upgrade

HEAD = """\
from langchain_core.output_parsers import StrOutputParser
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI, OpenAI
llm, chat = OpenAI(), ChatOpenAI(temperature=0)
either = llm if flag else chat
@tool
def search(query): ...
"""


@pytest.mark.parametrize(
    "before, after",
    [
        ("llm('x')", "llm.invoke('x')"),
        ("llm(llm(prompt='x'), ['.'])", "llm.invoke(llm.invoke('x'), stop=['.'])"),
        ("(either)(x, (s), c)", '(either).invoke(x, stop=(s), config={"callbacks": c})'),
        ("llm.predict(stop=s, text='x')", "llm.invoke(stop=s, input='x')"),
        ("chat.predict('x').strip()", "chat.invoke('x').content.strip()"),
        ("chat.call_as_llm('é')", "chat.invoke('é').content"),
        ("await chat.apredict('x')", "(await chat.ainvoke('x')).content"),
        ("run(chat.apredict('x'))", "run((chat | StrOutputParser()).ainvoke('x'))"),
        ("either.predict('x')", "(either | StrOutputParser()).invoke('x')"),
        ("map(chat.predict, xs)", "map((chat | StrOutputParser()).invoke, xs)"),
        ("chat.predict_messages(m, functions=f)", "chat.invoke(m, functions=f)"),
        ("llm.predict_messages(m)", "AIMessage(content=llm.invoke(m))"),
        (
            "llm(x, tags=t, n=1, callbacks=c,)",
            'llm.invoke(x, config={"tags": t, "callbacks": c}, n=1,)',
        ),
        ('f"{llm(x, tags=t)}"', 'f"{llm.invoke(x, config=dict(tags=t))}"'),
        ("db.as_retriever().get_relevant_documents(query=q)", "db.as_retriever().invoke(q)"),
        ("await found.aget_relevant_documents(q)", "await found.ainvoke(q)"),
        ("map(llm, xs), map(len, xs)", "map(llm.invoke, xs), map(len, xs)"),
        ("OpenAI(callback_manager = m)", "OpenAI(callbacks = m)"),
        ("search('x')", "search.run('x')"),
        ("def f(m: ChatOpenAI): m.predict(x)", "def f(m: ChatOpenAI): m.invoke(x).content"),
    ],
)
def test_rewrites(before, after, upgraded):
    assert upgraded(HEAD + before) == HEAD + after
    assert upgraded.notes == []


@pytest.mark.parametrize(
    "code",
    [
        "def f(llm): return llm(x)",
        "import llama_index\nllama_index.Index(callback_manager=m)",
        "import sklearn\nllm = sklearn.Pipeline(); llm.predict(x), llm(x)",
        "class Own(OpenAI):\n    def predict(self, x): ...\nOwn().predict(x)",
        "class Own:\n    def get_relevant_documents(self, q): ...\nOwn().get_relevant_documents(q)",
    ],
)
def test_a_name_alone_decides_nothing(code, upgraded):
    assert upgraded(HEAD + code) == HEAD + code
    assert upgraded.notes == []


@pytest.mark.parametrize("code", ["(llm if flag else load())(x)", "def f(m): m.predict(x)"])
def test_doubt_is_reported(code, upgraded):
    assert upgraded(HEAD + code) == HEAD + code
    assert upgraded.codes == ["removed-call"]


def test_messages_to_a_model_of_either_kind_are_rewritten_and_reported(upgraded):
    assert upgraded(HEAD + "either.predict_messages(m)") == HEAD + "either.invoke(m)"
    assert upgraded.codes == ["removed-call"]


def test_an_outside_class_is_a_model_if_it_is_used_as_one(upgraded):
    new = upgraded("""
        from langchain.memory import ConversationSummaryMemory
        from vendor import Engine, Scorer
        class Slow(Engine):
            delay = 1
        ConversationSummaryMemory(llm=Engine())
        Engine()("a"), Slow()("b"), Scorer()("c"), Scorer().predict("d")
    """)
    assert "delay: int = 1" in new
    assert 'Engine().invoke("a"), Slow().invoke("b"), Scorer()("c"), Scorer().predict("d")' in new


def test_an_outside_model_may_be_bound_and_may_have_siblings(upgraded):
    new = upgraded("""
        from langchain.memory import ConversationSummaryMemory
        from other import TeamChat
        from vendor import ChatSession, Engine, HouseChat
        ConversationSummaryMemory(llm=Engine().bind(n=1))
        Engine()("a"), HouseChat()(m), ChatSession()(m), TeamChat()(m)
    """)
    assert 'Engine().invoke("a"), HouseChat().invoke(m), ChatSession()(m), TeamChat()(m)' in new


def test_a_manager_beside_other_callbacks_is_reported(upgraded):
    code = HEAD + "OpenAI(callback_manager=m, callbacks=c)"
    assert upgraded(code) == code
    assert upgraded.codes == ["model-option"]


def test_a_model_is_followed_from_another_file(upgraded):
    new = upgraded('"""Ask."""\nfrom models import either\neither.predict(x)\n', models=HEAD)
    assert new == (
        '"""Ask."""\nfrom langchain_core.output_parsers import StrOutputParser\n'
        "from models import either\n(either | StrOutputParser()).invoke(x)\n"
    )


def test_calls_stay_where_the_target_has_them(upgraded):
    assert upgraded(HEAD + "llm(x)", "0.3") == HEAD + "llm(x)"


def test_a_chains_model_is_known_from_its_field(upgraded):
    code = f"""{HEAD}from langchain_classic.chains import LLMChain, base
class Own(base.Chain):
    writer: ChatOpenAI
    def _call(self, x): return self.writer(x)
LLMChain(**options).llm(x)
"""
    assert upgraded(code) == code.replace("writer(", "writer.invoke(").replace("m(", "m.invoke(")


def test_a_model_from_a_star_import(upgraded):
    new = upgraded("from langchain.llms import *\nOpenAI()(x)")
    assert new == "from langchain_openai import OpenAI\nOpenAI().invoke(x)"


def test_a_notebook_gets_no_import_above_its_installs(tmp_path):
    cells = ["!pip install langchain", "from models import either", "either.predict(x)"]
    path = tmp_path / "a.ipynb"
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": c} for c in cells]}))
    source = read(path)
    result = upgrade({path: source.text, tmp_path / "models.py": HEAD}, [path], "1", tmp_path)
    assert [cell["source"] for cell in json.loads(source.render(result.texts[path]))["cells"]] == [
        cells[0],
        f"from langchain_core.output_parsers import StrOutputParser\n{cells[1]}",
        "(either | StrOutputParser()).invoke(x)",
    ]
