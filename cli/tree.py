"""Print a log's runs as trees."""

import os
from collections.abc import Iterator
from typing import Union

from rich.console import Console
from rich.text import Text

from ..callbacks.events import Event
from ..callbacks.reader import wording
from ..callbacks.reader.lines import LogFile
from ..callbacks.reader.outline import visible_items
from ..callbacks.reader.runs import Run, traces
from ..callbacks.text import printable

_COLOURS = {"info": "cyan", "warning": "yellow", "error": "bold red"}
_MARKS = {"info": "•", "warning": "!", "error": "✗"}
_ASCII = str.maketrans(dict(zip("│├└─✗•→…", ["|", "+", "`", "-", "x", "*", "->", "..."])))
_LABEL_WIDTH = 10
_EXCERPT_CHARACTERS = 600
_EXCERPT_LINES = 10


def print_log(path: Union[str, "os.PathLike[str]"]) -> None:
    printer = TreePrinter()
    for root in traces(LogFile(path)):
        printer.print(root, [root])


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


class TreePrinter:
    """Users' text goes in as `Text`, never as a string that rich would read as markup."""

    def __init__(self, *, full: bool = False, fold: bool = True) -> None:
        self._console = Console()
        self._full, self._fold = full, fold
        self._gap = ""

    def print(self, root: Run, steps: list[Run]) -> None:
        """Print these steps of the trace."""
        lines = [Text(self._gap + one_line(wording.heading(root)), "dim")]
        self._gap = "\n"
        for step in steps:
            lines += self._step(step, "", "")
        if self._console.is_terminal:
            self._console.print(Text("\n").join(lines), soft_wrap=True)
        else:
            text = "\n".join(line.plain.rstrip() for line in lines)
            print(text.translate(_ASCII) if self._console.options.ascii_only else text)

    def _step(self, run: Run, branch: str, stem: str) -> Iterator[Text]:
        title = Text.assemble((one_line(run.name), "bold" if run.status == "ok" else "bold red"))
        for fact in wording.facts(run):
            title.append(f"  {one_line(fact)}", "blue")
        title.append(f"  {wording.outcome(run)}", "dim" if run.status == "ok" else "red")
        items = list(visible_items(run, fold=self._fold))
        inner = stem + ("│  " if items else "   ")
        yield from self._wrapped(title, Text(branch, "dim"), inner)

        # A step's values are mostly its children's prompts and replies over again.
        whole = self._full or not branch or run.is_culprit
        if whole or run.kind != "chain":
            yield from self._passages(wording.given(run), inner)
        notes = wording.notes(run)
        if items:  # below them, a note would seem to be the last one's
            yield from self._notes(notes, inner)
        for index, item in enumerate(items, 1):
            fork, below = ("└─ ", "   ") if index == len(items) else ("├─ ", "│  ")
            if isinstance(item, Run):
                yield from self._step(item, stem + fork, stem + below)
            else:
                yield from self._announcement(item, run, stem + fork, stem + below)
        has_steps = any(isinstance(item, Run) for item in items)
        if whole or run.kind != "chain" or not has_steps:
            produced = wording.produced(run, only_changes=not whole)
            yield from self._passages(produced, stem if has_steps else stem + "   ")
        if not items:
            yield from self._notes(notes, inner)

    def _notes(self, notes: list[wording.Note], stem: str) -> Iterator[Text]:
        for level, text in notes:
            first = Text.assemble((stem, "dim"), (f"{_MARKS[level]} ", _COLOURS[level]))
            yield from self._block(text, _COLOURS[level], first, stem + "  ")

    def _announcement(self, event: Event, run: Run, branch: str, stem: str) -> Iterator[Text]:
        note = wording.announcement(event, run)
        text = Text(one_line(note.text), _COLOURS[note.level])
        yield from self._wrapped(text, Text(branch, "dim"), stem)
        if self._full:
            texts = {k: wording.as_text(v) for k, v in wording.announced(event, run).items()}
            cut = [wording.Passage(k, text) for k, text in texts.items() if text not in note.text]
            yield from self._passages(cut, stem + "   ")

    def _passages(self, passages: list[wording.Passage], stem: str) -> Iterator[Text]:
        for label, text in passages:
            first = Text(f"{stem}{one_line(label):<{_LABEL_WIDTH - 1}} ", "dim")
            style = "green" if label in ("reply", "output") else ""
            yield from self._block(text, style, first, stem + " " * _LABEL_WIDTH)

    def _block(self, text: str, style: str, first: Text, stem: str) -> Iterator[Text]:
        text = text if self._full else _excerpt(text.strip("\n"))
        for line in printable(text).split("\n"):
            yield from self._wrapped(Text(line, style), first, stem)
            first = Text(stem, "dim")

    def _wrapped(self, text: Text, first: Text, stem: str) -> Iterator[Text]:
        """Lines are left long in a pipe, so that grep finds them."""
        parts = [text]
        if self._console.is_terminal:
            parts = list(text.wrap(self._console, max(self._console.width - len(stem), 20)))
        for part in parts:
            yield Text.assemble(first, part)
            first = Text(stem, "dim")


def _excerpt(text: str) -> str:
    """Keep both ends: a prompt opens with its instructions and closes with the question."""
    characters, lines = _EXCERPT_CHARACTERS // 2, _EXCERPT_LINES // 2
    head = "\n".join(text[:characters].split("\n")[:lines])
    tail = "\n".join(text[-characters:].split("\n")[-lines:])
    hidden = len(text) - len(head) - len(tail)
    if hidden < 100:
        return text
    return f"{head}\n[… {hidden:,} more characters: --full shows them]\n{tail}"
