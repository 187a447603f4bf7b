"""The code that is written."""

import ast
import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chainkeep.migration.codemod.conversion import migrate

BUILD = "LLMChain(llm=llm, prompt=prompt)"
PIPE = "prompt | llm | StrOutputParser()"

CASES = {
    "value": ('c = BUILD\nx = c.run("a")', 'c = PIPE\nx = c.invoke({"topic": "a"})'),
    "indexed": ('x = BUILD("a")["text"]', 'x = (PIPE).invoke({"topic": "a"})'),
    "own brackets": ('x = (BUILD).run("a")', 'x = (PIPE).invoke({"topic": "a"})'),
    "dict": (
        'c = BUILD\nx = c("a")\ny = c.run("b")',
        "c = RunnablePassthrough.assign(text=PIPE)\n"
        'x = c.invoke({"topic": "a"})\ny = c.invoke({"topic": "b"})["text"]',
    ),
    "outputs only": (
        'c = BUILD\nx = c(inputs="a", return_only_outputs=True)',
        'c = PIPE\nx = {"text": c.invoke({"topic": "a"})}',
    ),
    "operators": (
        "c = LLMChain(llm=llm or None, prompt=prompt if llm else prompt)",
        "c = (prompt if llm else prompt) | (llm or None) | StrOutputParser()",
    ),
    "assignment expression": (
        'c = BUILD\nx = c.run(y := "a")',
        'c = PIPE\nx = c.invoke({"topic": (y := "a")})',
    ),
    "f-string": (
        'c = BUILD\nx = f"é{c.run(str(1))}"',
        "c = PIPE\nx = f\"é{c.invoke({'topic': str(1)})}\"",
    ),
    "nested calls": (
        'c = BUILD\nx = "é" + c.run(c.predict(topic="é"))',
        'c = PIPE\nx = "é" + c.invoke({"topic": c.invoke({"topic": "é"})})',
    ),
    "aligned keywords": (
        "c = BUILD\nx = c.run(topic=1,\n          other=2)",
        'c = PIPE\nx = c.invoke({"topic": 1,\n              "other": 2})',
    ),
    "comments": (
        """
        if llm:
        \tc = LLMChain(
        \t\t# why
        \t\tllm=llm,  # which
        \t\tprompt=prompt,
        \t)
        \tx = c.run(
        \t\ttopic="a",  # what
        \t)
        """,
        """
        if llm:
        \tc = (
        \t\t# why
        \t\tprompt
        \t\t| llm  # which
        \t\t| StrOutputParser()
        \t)
        \tx = c.invoke({
        \t\t"topic": "a",  # what
        \t})
        """,
    ),
    "unclear arguments": (
        "c = BUILD\nx = c.run(*input())",
        "c = LLMStep(llm=llm, prompt=prompt)\nx = as_function(c)(*input())",
    ),
    "stream": (
        'c = ConversationChain()\nx = c.stream("a")',
        'c = Conversation()\nx = RunnableLambda(c.invoke).stream("a")',
    ),
    "apply": (
        "c = SimpleSequentialChain(chains=[])\nx = c.apply(input())",
        "c = SimplePipeline(chains=[])\nx = [c.invoke(row) for row in input()]",
    ),
    "annotations": (
        'def f(c: "list[LLMChain]", d: ConversationChain): ...\nf([BUILD], ConversationChain())',
        'def f(c: "list[Runnable]", d: Conversation): ...\nf([PIPE], Conversation())',
    ),
}


def spelled(code):
    return textwrap.dedent(code).strip("\n").replace("BUILD", BUILD).replace("PIPE", PIPE)


@pytest.mark.parametrize(("old", "new"), CASES.values(), ids=CASES)
def test_the_new_code(convert, old, new):
    assert convert(spelled(old) + "\n").body == spelled(new)


def test_imports_are_replaced_where_they_stood(convert):
    old = """
        import os  # unused before, and not ours to remove

        def f(llm):
            # slow to import
            from langchain import ConversationChain, LLMChain
            ConversationChain(llm=llm)
    """
    new = """
        import os  # unused before, and not ours to remove

        def f(llm):
            # slow to import
            from chainkeep.migration.builders import Conversation
            Conversation(llm=llm)
    """
    assert convert(old, header="").texts["main"] == textwrap.dedent(new)


def test_each_branch_of_a_guarded_import_gets_the_new_name(convert):
    old = """
        try:
            from langchain_classic.chains import ConversationChain
        except ImportError:
            from langchain.chains import ConversationChain
        ConversationChain(llm=1)
    """
    assert convert(old, header="").texts["main"].count("import Conversation\n") == 2


def test_an_import_that_another_module_takes_stays(convert):
    done = convert(f"{BUILD}\n", other="from main import LLMChain\nclass A(LLMChain): ...")
    assert "import LLMChain" in done.texts["main"]


def test_a_legacy_class_that_is_never_used_is_no_longer_imported(convert):
    kept = """
        from langchain.chains import TransformChain  # noqa: F401
        try:
            from langchain.chains import RetrievalQA
        except ImportError:
            raise SystemExit("install langchain")
    """
    done = convert(kept, header="from langchain import LLMChain, PromptTemplate")
    assert done.texts["main"] == "from langchain import PromptTemplate" + textwrap.dedent(kept)


def test_a_call_may_be_one_of_several_on_lines_of_their_own(convert):
    old = """
        def f():
            return (
                ConversationChain(llm=llm)
                .run("a")
                .strip()
            )
    """
    new = old.replace("Chain", "").replace('run("a")', 'invoke("a")["response"]')
    assert convert(old).body == textwrap.dedent(new).strip()


def test_a_name_that_is_taken_is_imported_as_another(convert):
    done = convert("Conversation = 1\nConversationChain(llm=llm)\n")
    assert "import Conversation as LcelConversation" in done.texts["main"]
    assert "LcelConversation(llm=llm)" in done.body


def migrated(folder, body):
    header = "from langchain import ConversationChain, LLMChain, PromptTemplate\nimport llm\n"
    (folder / "app.py").write_text(header + body, encoding="utf-8")
    ((_, text),) = migrate(folder / "app.py", target=None).changes
    return text


@settings(max_examples=25)
@given(key=st.text(min_size=1))
def test_a_key_stays_text(tmp_path_factory, key):
    body = f"x = ConversationChain(llm=llm, output_key={key!a}).run('a')\n"
    index = ast.parse(migrated(tmp_path_factory.mktemp("key"), body)).body[-1].value
    assert index.slice.value == key


@settings(max_examples=40)
@given(gaps=st.lists(st.sampled_from(["", " ", "\n  ", " # note\n"]), min_size=14, max_size=14))
def test_layout_changes_neither_the_meaning_nor_the_comments(tmp_path_factory, gaps):
    body = (
        "p = PromptTemplate.from_template('{a}')\n"
        "c = LLMChain(~llm=~llm.x()~,~prompt=p,~verbose=(~True)~)\n"
        "x = c.run(~a=1~,~callbacks=[]~), (c(~'b'~)[~'text'])\n"
    )
    numbered = iter(gap.replace("note", f"note {index}") for index, gap in enumerate(gaps))
    loose = re.sub("~", lambda _: next(numbered), body)
    folder = tmp_path_factory.mktemp("layout")
    new, plain = migrated(folder, loose), migrated(folder, body.replace("~", ""))
    assert ast.dump(ast.parse(new)) == ast.dump(ast.parse(plain))
    assert sorted(re.findall(r"# note \d+", new)) == sorted(re.findall(r"# note \d+", loose))
