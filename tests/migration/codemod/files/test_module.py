import codecs
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chainkeep.migration.codemod.files import UnreadableSource, diff, read
from chainkeep.migration.codemod.files.lines import edits

TEXT = "# a\nimport old\nif x:\n\tprint('é')\n"
SAVED = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "declared": lambda text: text.replace("# a", "# coding: latin-1").encode("latin-1"),
    "no last line end": lambda text: text.rstrip().encode(),
    "mixed": lambda text: text.replace("x:\n", "x:\r\n").encode(),
    "form feed": lambda text: text.replace("# a", "# \f \u2028").encode(),
}


def edited(text):
    return text.replace("import old\n", "import new\nimport more\n")


@pytest.mark.parametrize("form", SAVED)
def test_an_edit_keeps_the_way_a_file_was_saved(form, tmp_path):
    path = tmp_path / "a.py"
    path.write_bytes(SAVED[form](TEXT))
    source = read(path)
    assert source.text.split("\n")[1:4] == TEXT.split("\n")[1:4]
    assert source.render(edited(source.text)) == SAVED[form](edited(TEXT))
    subprocess.run(
        ["git", "apply"],
        input=diff([(source, edited(source.text))], tmp_path),
        cwd=tmp_path,
        check=True,
    )
    assert path.read_bytes() == SAVED[form](edited(TEXT))


@pytest.mark.parametrize("name", ["a b.py", "链.py", 'q"\\.py', "t\tn\n.py", "in side/-a.py"])
def test_git_applies_the_diff_whatever_the_name(name, tmp_path):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("a\n")
    subprocess.run(
        ["git", "apply"], input=diff([(read(path), "b\n")], tmp_path), cwd=tmp_path, check=True
    )
    assert path.read_text() == "b\n"


texts = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "d"]), max_size=30).map("".join)


@settings(max_examples=40)
@given(texts, texts)
def test_git_applies_any_diff(tmp_path_factory, old, new):
    path = tmp_path_factory.mktemp("diff") / "a.py"
    path.write_text(old)
    patch = diff([(read(path), new)], path.parent)
    assert bool(patch) == (old != new)
    if patch:
        subprocess.run(["git", "apply"], input=patch, cwd=path.parent, check=True)
    assert path.read_text() == new


@settings(max_examples=30)
@given(st.randoms(use_true_random=True), st.sampled_from([2, 20, 5000]))
def test_edits_of_long_texts_lead_to_the_new_text(random, variety):
    old = [str(random.randrange(variety)) for _ in range(600)]
    new = [line if random.random() < 0.95 else "new" for line in old if random.random() < 0.95]
    result = list(old)
    for edit in reversed(list(edits(old, new))):
        result[edit.start : edit.stop] = new[edit.new_start : edit.new_stop]
    assert result == new


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.py", b"a\nb\n'\xff'", "utf-8"),
        ("a.py", b"# coding: nothing\n", "unknown encoding"),
        ("a.ipynb", b"", "not valid JSON"),
        ("a.ipynb", b"[]", "format 4"),
        ("a.ipynb", b'{"worksheets": []}', "format 4"),
        ("a.ipynb", b"[" * 100_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_an_unreadable_file_names_the_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnreadableSource, match=cause):
        read(tmp_path / name)
