import ast
import json

import pytest

from chainkeep.migration.codemod.files import Location, read

OUTPUT = {"output_type": "stream", "text": ["old(x) é\n"], "source": "old(x)"}
STYLES = {
    "jupyter": lambda book: json.dumps(book, indent=1, ensure_ascii=False) + "\n",
    "escaped": lambda book: json.dumps(book, indent=2),
    "one line": lambda book: json.dumps(book, separators=(",", ":")),
    "windows": lambda book: "\ufeff" + json.dumps(book, indent="\t").replace("\n", "\r\n"),
}


def book(*sources, split=True):
    cells = [
        {"cell_type": "code", "outputs": [OUTPUT], "source": s.splitlines(True) if split else s}
        for s in sources
    ]
    return {"cells": [{"cell_type": "markdown", "source": ["old(x)"]}, *cells], "metadata": {}}


@pytest.fixture
def opened(tmp_path):
    def open_book(text):
        (tmp_path / "a.ipynb").write_bytes(text.encode())
        return read(tmp_path / "a.ipynb")

    return open_book


def sources(content):
    return ["".join(cell["source"]) for cell in json.loads(content)["cells"][1:]]


@pytest.mark.parametrize("split", [True, False])
@pytest.mark.parametrize("style", STYLES)
def test_only_the_edited_lines_change(style, split, opened):
    source = opened(STYLES[style](book("a = 'é'\nold(x)", "b\n", split=split)))
    expected = STYLES[style](book("a = 'é'\nnew('é')\nmore", "b\n", split=split))
    assert source.render(source.text.replace("old(x)", "new('é')\nmore")) == expected.encode()


@pytest.mark.parametrize(
    "cell",
    [
        "!pip install a \\\n  b\nold(x)",
        "pip install langchain\nold(x)",
        "%load_ext dotenv\r\nold(x)\r\n",
        "files = !ls {place}\nold(x)",
        "if a:\n    !echo it's\n    old(x)",
        "%time old(x)",
        "%%time\nold(x)",
        "  a = 1\n  old(x)",
        "len?\nold(x)",
        "!ls\ns = '''\n!old\n''' + (a\n% old(x))",
        "await old(x)",
        "# %% chainkeep cell 1\nold(x)",
    ],
)
def test_python_among_magics_is_seen_and_rewritten(cell, opened):
    source = opened(json.dumps(book(cell)))
    calls = [
        node.func.id for node in ast.walk(ast.parse(source.text)) if isinstance(node, ast.Call)
    ]
    assert "old" in calls
    assert sources(source.render(source.text.replace("old", "new"))) == [cell.replace("old", "new")]


@pytest.mark.parametrize(
    "cell", ["%store chain", "!echo {chain}", "%%bash\necho $chain", "chain.run("]
)
def test_a_name_in_unread_code_counts_as_used(cell, opened):
    tree = ast.parse(opened(json.dumps(book(cell))).text)
    assert "chain" in [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]


def test_a_cell_that_does_not_parse_is_named_and_the_rest_goes_on(opened):
    source = opened(json.dumps(book("def (", "%%time\na\nold(x)")))
    ((line, reason),) = source.skipped.items()
    assert (source.locate(line), "does not parse" in reason) == (Location(1, 2), True)
    assert source.locate(source.text.split("\n").index("old(x)") + 1) == Location(3, 3)
    assert sources(source.render("import a\n" + source.text)) == [
        "def (",
        "%%time\nimport a\na\nold(x)",
    ]


def test_a_timed_statement_stays_on_one_line(opened):
    source = opened(json.dumps(book("%time old(x)")))
    assert sources(source.render(source.text.replace("(x)", "(\n    y,\n)"))) == ["%time old(y)"]


def test_a_rewrite_that_loses_a_magic_or_a_cell_is_refused(opened):
    source = opened(json.dumps(book("!ls", "a")))
    for lost in ("__magic", "# %%"):
        with pytest.raises(ValueError, match="the rewrite"):
            source.render(source.text.replace(lost, "# "))
