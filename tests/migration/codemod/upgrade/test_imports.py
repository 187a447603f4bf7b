import ast
from textwrap import dedent

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from chainkeep.migration.codemod.upgrade import canonical, upgrade

CASES = {
    "split and merged": (
        """
        from langchain import LLMChain, PromptTemplate as Template
        import os
        from langchain.prompts import ChatPromptTemplate
        """,
        """
        from langchain_classic.chains import LLMChain
        from langchain_core.prompts import PromptTemplate as Template, ChatPromptTemplate
        import os
        """,
    ),
    "layout of a whole statement": (
        "from langchain.schema import (  # why\n  AIMessage,\n  HumanMessage)\n",
        "from langchain_core.messages import (  # why\n  AIMessage,\n  HumanMessage)\n",
    ),
    "comments follow their names": (
        """
        from langchain.schema import (
            # for the index
            Document,
            AIMessage,  # a reply, (maybe)
        )
        """,
        """
        from langchain_core.documents import (
            Document,  # for the index
        )
        from langchain_core.messages import (
            AIMessage,  # a reply, (maybe)
        )
        """,
    ),
    "pragma": (
        "from langchain.schema import Document, AIMessage  # noqa: F401\n",
        "from langchain_core.documents import Document  # noqa: F401\n"
        "from langchain_core.messages import AIMessage  # noqa: F401\n",
    ),
    "one line": (
        "if é: from langchain.schema import Document, AIMessage; x = 1",
        "if é: from langchain_core.documents import Document; "
        "from langchain_core.messages import AIMessage; x = 1",
    ),
    "no merge across cells": (
        "from langchain.schema import AIMessage\n# %%\nfrom langchain.schema import AIMessage\n",
        "from langchain_core.messages import AIMessage\n# %%\n"
        "from langchain_core.messages import AIMessage\n",
    ),
    "a later import still wins": (
        "from langchain.llms import OpenAI\nfrom openai import OpenAI\n"
        "from langchain import OpenAI\n",
        "from langchain_openai import OpenAI\nfrom openai import OpenAI\n"
        "from langchain_openai import OpenAI\n",
    ),
    "module": (
        "from langchain import hub\nhub.pull('x')\n",
        "from langchain_classic import hub\nhub.pull('x')\n",
    ),
    "module that has other contents now": (
        "from langchain import agents\nagents.initialize_agent\n",
        "from langchain_classic import agents\nagents.initialize_agent\n",
    ),
    "module alias": (
        "import langchain.prompts as p\np.PromptTemplate\n",
        "import langchain_core.prompts as p\np.PromptTemplate\n",
    ),
    "module that was split": (
        "import langchain.schema as s\nDocument = s.Document, s.AIMessage\n",
        "from langchain_core.documents import Document as Document_\n"
        "from langchain_core.messages import AIMessage\nDocument = Document_, AIMessage\n",
    ),
    "attributes": (
        """
        import langchain
        import langchain.chains
        langchain.chains.LLMChain.from_string, langchain.__version__
        def other(langchain): return langchain.chains.LLMChain
        """,
        """
        import langchain
        from langchain_classic.chains import LLMChain
        LLMChain.from_string, langchain.__version__
        def other(langchain): return langchain.chains.LLMChain
        """,
    ),
    "star": (
        "from langchain.schema import *\nprint(Document, AIMessage)\n",
        "from langchain_core.messages import AIMessage\n"
        "from langchain_core.documents import Document\nprint(Document, AIMessage)\n",
    ),
    "a body is never left empty": (
        "try:\n\timport langchain.schema\nexcept ImportError:\n\tpass\n",
        "try:\n\tpass\nexcept ImportError:\n\tpass\n",
    ),
    "an import under a condition is not relied on": (
        "import langchain\nif x:\n    import langchain\nlangchain.OpenAI\n",
        "from langchain_openai import OpenAI\nif x:\n    pass\nOpenAI\n",
    ),
    "settings": (
        """
        import langchain as lc
        lc.debug=(not lc.verbose)  # loud
        lc.llm_cache = Cache(
            1)
        """,
        """
        from langchain_core.globals import set_debug, set_llm_cache, get_verbose
        set_debug((not get_verbose()))  # loud
        set_llm_cache(Cache(
            1))
        """,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_rewrites(case, upgraded):
    before, after = CASES[case]
    assert upgraded(before) == dedent(after).lstrip("\n")
    assert upgraded.notes == []


@pytest.mark.parametrize(
    "code",
    [
        "from .langchain.chains import LLMChain\n",
        "from langchain_helper import PromptTemplate\n",
        "from langchain.agents import create_agent\n",
        "from langchain_classic.chains import LLMChain\n",
        "from langchain_core.prompts import *\nPromptTemplate\n",
        "import langchain\n",
        "'from langchain import LLMChain'  # from langchain import LLMChain\n",
        "from langchain import (\n",
    ],
)
def test_left_alone(code, upgraded):
    assert upgraded(code) == code
    assert upgraded.notes == []


def test_the_oldest_target_mends_only_what_is_broken_there(upgraded):
    code = "import langchain\nfrom langchain.llms import OpenAI\nlangchain.debug = True\n"
    old = "from langchain.schema import BaseLanguageModel\n"
    new = "from langchain_core.language_models import BaseLanguageModel\n"
    assert upgraded(old + code, "0.1") == new + code


def test_a_star_import_keeps_what_other_files_take_from_it(upgraded):
    new = upgraded("from langchain.schema import *\n", other="from main import *\nDocument\n")
    assert new == "from langchain_core.documents import Document\n"


@pytest.mark.parametrize(
    "code, note, words",
    [
        ("from langchain.chat_models import ChatOllama", "unresolved-import", "langchain-ollama"),
        ("from langchain.callbacks import SharedCallbackManager", "unresolved-import", "is gone"),
        ("from langchain.chains import Nothing", "unresolved-import", "chains.Nothing"),
        ("import langchain.nothing as n; n", "unresolved-import", "langchain.nothing"),
        ("import langchain; langchain.OpenAI = Fake", "unresolved-import", "langchain_openai"),
        ("import langchain; a = langchain.debug = True", "global-setting", "set_debug"),
        ("patch('langchain.chains.LLMChain.run')", "path-in-string", "classic.chains.LLMChain.run"),
    ],
)
def test_reported(code, note, words, upgraded):
    assert upgraded(code) == code
    assert (upgraded.notes[0].code, upgraded.notes[0].line) == (note, 1)
    assert words in upgraded.notes[0].message


def test_only_selected_files_change(tmp_path):
    texts = {tmp_path / name: "from langchain import OpenAI\n" for name in ("a.py", "b.py")}
    assert list(upgrade(texts, [tmp_path / "b.py"], "1", tmp_path).texts) == [tmp_path / "b.py"]


def test_an_unknown_target_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"one of 0\.1, 0\.2, 0\.3, 1, not '2'"):
        upgrade({}, [], "2", tmp_path)


@st.composite
def statements(draw):
    names = ["Document", "AIMessage", "HumanMessage as Said", "BaseRetriever", "StrOutputParser"]
    chosen = draw(st.lists(st.sampled_from(names), min_size=1, max_size=4))
    ends = st.sampled_from([", ", ",\n", ",  # note\n", "  # note\n,", ",\n# note\n"])
    body = "".join(name + draw(ends) for name in chosen)
    end = draw(st.sampled_from(["", "  # note", "; x = 1", "\n", "\n# note"]))
    return f"from langchain.schema import ({body}){end}\n"


def bindings(code):
    imports = (node for node in ast.parse(code).body if isinstance(node, ast.ImportFrom))
    return {a.asname or a.name: canonical(s.module, a.name) for s in imports for a in s.names}


@settings(max_examples=60)
@example([f"from langchain.schema import (Document,{end}\n)\n" for end in ("", "  # note")])
@given(st.lists(statements(), min_size=1, max_size=4))
def test_any_layout_keeps_its_names_and_comments(tmp_path_factory, lines):
    path, code = tmp_path_factory.getbasetemp() / "a.py", "".join(lines)
    new = upgrade({path: code}, [path], "1", path.parent).texts[path]
    assert "langchain.schema" not in new
    assert bindings(new) == bindings(code)
    assert new.count("# note") == code.count("# note")
