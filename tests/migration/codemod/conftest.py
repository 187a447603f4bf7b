import textwrap
from types import SimpleNamespace

import pytest

from chainkeep.migration.codemod.conversion import migrate
from chainkeep.migration.codemod.files import write_all

HEADER = """\
from langchain.chains import ConversationChain, LLMChain, SequentialChain, SimpleSequentialChain
from langchain.prompts import PromptTemplate
from models import llm

prompt = PromptTemplate.from_template("Write on {topic}")
"""


@pytest.fixture
def convert(tmp_path):
    """Migrate `main.py`, which follows HEADER, beside other modules given by their names."""

    def convert(main, *, path=".", header=HEADER, **others):
        files = {"main": header + textwrap.dedent(main)}
        files.update({name: textwrap.dedent(text) for name, text in others.items()})
        for name, text in files.items():
            (tmp_path / f"{name}.py").parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
        (tmp_path / "pyproject.toml").touch()
        report = migrate(tmp_path / path, target=None)
        write_all(report.changes)
        assert migrate(tmp_path / path, target=None).changes == []
        texts = {name: (tmp_path / f"{name}.py").read_text(encoding="utf-8") for name in files}
        return SimpleNamespace(
            report=report,
            texts=texts,
            body=texts["main"].partition('{topic}")\n')[2].strip("\n"),
            unchanged=texts == files,
            verdicts=[(site.plan, site.reason) for site in report.sites],
        )

    return convert
