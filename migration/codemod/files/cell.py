"""One code cell, as plain Python and back."""

from __future__ import annotations

import re

from ..syntax import parse
from .lines import restore_lines, unix_lines
from .magics import Masks, expanded_names, mentioned_names

CELL_MAGIC = re.compile(r"\s*%%(?P<name>\w*)(?P<arguments>.*)\n")
# Cell magics whose body runs in the notebook's own namespace.
PYTHON_MAGICS = {"capture", "debug", "memit", "prun", "time", "timeit"}
FOREIGN_MAGICS = {
    *("bash", "cmd", "html", "javascript", "js", "latex", "markdown", "sh", "shell", "sql", "svg"),
    *("file", "python", "python3", "script", "writefile"),
}


class Cell:
    """`code` always parses. It has a line for each line of the cell after `header_lines`.

    An opaque cell is one line instead, which hands the names in the cell to an unknown function.
    """

    def __init__(self, number: int, saved: str) -> None:
        self.number = number
        self.header_lines = 0
        self.is_opaque = False
        self.skipped: str | None = None
        self._saved = saved
        self._masks = Masks(number)
        self._header = self._margin = ""
        # Every cell gets a last line end here, and loses it in `restore`.
        body = unix_lines(saved) + "\n"
        while magic := CELL_MAGIC.match(body, len(self._header)):
            # `%%timeit` may have a statement among its arguments.
            if magic["name"] not in PYTHON_MAGICS or re.search(r"[=(]", magic["arguments"]):
                is_foreign = magic["name"] in FOREIGN_MAGICS
                self._hide(expanded_names(body) if is_foreign else mentioned_names(body))
                if "langchain" in body and "import " in body:
                    self.skipped = f"the code under %%{magic['name'][:40]} is not read"
                return
            self._header += magic[0]
        body = body[len(self._header) :]
        self._plain = self.code = body
        if parse(body).error is not None:
            # IPython takes the indentation of a cell's first line off all its lines.
            margin = re.search(r"(?m)^([ \t]*)\S", body)
            self._margin = margin[1] if margin else ""
            self._plain = re.sub(f"(?m)^{self._margin}", "", body)
            self.code = self._masks.apply(self._plain)
            if error := parse(self.code).error:
                self._hide(mentioned_names(body))
                self.skipped = f"the cell does not parse: {error}"
                return
        self.header_lines = self._header.count("\n")

    def restore(self, code: str) -> str:
        """Return the cell's source with `code` in place of `self.code`."""
        old, new = self._header + self._plain, self._header + self._masks.remove(code)
        end = "\r\n" if "\r\n" in self._saved else "\n"
        restored = restore_lines(self._saved + end, old, new, self._margin)
        return re.sub(r"\r?\n\Z", "", restored)

    def _hide(self, names: list[str]) -> None:
        self.is_opaque = True
        self.code = f"__cell_{self.number}__({', '.join(names)})\n"
