from textwrap import dedent

import pytest

from chainkeep.migration.codemod.upgrade import upgrade


@pytest.fixture
def upgraded(tmp_path):
    """Upgrade main.py beside `others`, and check that a second run changes nothing."""

    def run(code, target="1", **others):
        files = {"main": code, **others}
        texts = {tmp_path / f"{name}.py": dedent(text).lstrip("\n") for name, text in files.items()}
        result = upgrade(texts, texts, target, tmp_path)
        texts.update(result.texts)
        assert upgrade(texts, texts, target, tmp_path).texts == {}
        run.notes = [note for note in result.notes if note.code != "requirement"]
        run.codes = [note.code for note in run.notes]
        run.texts = {path.stem: text for path, text in texts.items()}
        return run.texts["main"]

    return run
