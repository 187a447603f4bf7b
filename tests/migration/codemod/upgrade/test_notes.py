import pytest

from chainkeep.migration.codemod.upgrade import upgrade

QA = "from langchain.chains import RetrievalQA as QA\n"
BUILDER = "from chainkeep.migration.builders import Retrieval as QA\n"


@pytest.mark.parametrize("head", [QA, BUILDER])
@pytest.mark.parametrize(
    "arguments, prompt",
    [
        ("llm", "stuff_prompt.PROMPT_SELECTOR"),
        ("llm, chain_type='map_reduce'", "map_reduce_prompt.COMBINE_PROMPT_SELECTOR"),
        ("llm, chain_type=chosen", "stuff_prompt.PROMPT_SELECTOR"),
        ("llm, 'refine'", None),
        ("llm, chain_type_kwargs={'prompt': own}", None),
    ],
)
def test_a_default_prompt_is_named_where_it_is_used(head, arguments, prompt, upgraded):
    upgraded(f"{head}QA.from_chain_type({arguments})")
    assert upgraded.codes == ["default-prompt"] * bool(prompt)
    assert all(prompt in note.message and note.line == 2 for note in upgraded.notes)


def test_no_prompt_is_named_on_a_line_that_kept_it(upgraded):
    upgraded(f"{QA}QA.from_chain_type(llm)", "0.2")
    assert upgraded.notes == []


@pytest.mark.parametrize(
    "code, note",
    [
        ("from langchain import OpenAI\nOpenAI(model_name='gpt-4')", "model-option"),
        ("from langchain_openai import ChatOpenAI\nMODELS = [ChatOpenAI]", "model-default"),
        ("from langchain import PromptTemplate as P\nT = '{a.b}'\nP(template=T)", "template-field"),
        (
            "from langchain.callbacks.base import BaseCallbackHandler as B\nclass A(B):\n"
            "    def on_chain_start(self, serialized, inputs): serialized['id']",
            "handler-argument",
        ),
        ("from langchain.tools import BaseTool\nclass A(BaseTool): a = b = 1", "pydantic-2"),
    ],
)
def test_other_changes_are_reported(code, note, upgraded):
    upgraded(code)
    assert upgraded.codes == [note]


def advice(folder, name, text, target="1"):
    (folder / name).write_text(text, encoding="utf-8")
    texts = {folder / "a.py": "from langchain.chains import LLMChain"}
    return [(note.line, note.message) for note in upgrade(texts, texts, target, folder).notes]


@pytest.mark.parametrize(
    "name, line",
    [
        ("requirements.txt", "LangChain[all] == 0.0.300 ; python_version > '3'"),
        ("requirements-dev.txt", "langchain>=0.1,<0.2\r"),
        ("requirements.txt", "langchain~=0.1.4"),
        ("requirements.txt", "langchain==0.1.*"),
        ("pyproject.toml", 'langchain = "^0.1.20"'),
        ("pyproject.toml", 'langchain = { version = "^0.0.300", extras = ["all"] }'),
        ("pyproject.toml", 'dependencies = ["rich", "langchain<1"]'),
        ("Pipfile", 'langchain = "==0.1.0"'),
        ("environment.yml", "  - langchain=0.1.0"),
    ],
)
def test_a_pin_that_excludes_the_target_is_named(name, line, tmp_path):
    assert advice(tmp_path, name, f"# langchain==0.1\n{line}\n") == [
        (2, "change to langchain>=1,<2"),
        (None, 'add to the project\'s requirements: "langchain-classic>=1,<2"'),
    ]


def test_requirements_that_fit_need_no_note(tmp_path):
    assert advice(tmp_path, "requirements.txt", "langchain>=0.1\nlangchain_classic\n") == []
    assert advice(tmp_path, "requirements.txt", "langchain==0.1.20\npydantic<2", "0.1") == []
