"""A Jupyter notebook, as its code cells with a marker comment before each."""

from __future__ import annotations

import codecs
import json
import re
from bisect import bisect_right
from pathlib import Path
from typing import Any

from .cell import Cell
from .json_spans import children, dump_like
from .source import Location, Source


class Notebook(Source):
    def __init__(self, path: Path, original: bytes) -> None:
        self._encoding = "utf-8-sig" if original.startswith(codecs.BOM_UTF8) else "utf-8"
        sources = _code_cells(json.loads(original.decode(self._encoding)))
        self._cells = [Cell(number, saved) for number, saved in sources.items()]
        self._marker = "# %% chainkeep cell"
        while any(self._marker in saved for saved in sources.values()):
            self._marker += self._marker
        self._marker_lines = []
        skipped = {}
        line = 1
        for cell in self._cells:
            self._marker_lines.append(line)
            if cell.skipped:
                skipped[line + 1] = cell.skipped
            line += 1 + cell.code.count("\n")
        text = "".join(f"{self._marker} {cell.number}\n{cell.code}" for cell in self._cells)
        super().__init__(path, original, text, skipped)

    def locate(self, line: int) -> Location:
        index = max(bisect_right(self._marker_lines, line) - 1, 0)
        if not self._cells:
            return Location(line)
        cell = self._cells[index]
        return Location(max(line - self._marker_lines[index], 1) + cell.header_lines, cell.number)

    def render(self, new_text: str) -> bytes:
        if new_text == self.text:
            return self.original
        document = self.original.decode(self._encoding)
        places = dict(children(document, dict(children(document, 0))["cells"].start))
        ensure_ascii = document.isascii() and bool(re.search(r"\\u(?!00[0-7])", document))
        parts = []
        done = 0
        for cell, code in zip(self._cells, self._split(new_text)):
            if code != cell.code:
                place = dict(children(document, places[cell.number - 1].start))["source"]
                value = dump_like(document[place], cell.restore(code), ensure_ascii=ensure_ascii)
                parts += [document[done : place.start], value]
                done = place.stop
        # A lone surrogate, which only a string can hold, goes back to its JSON escape.
        return "".join([*parts, document[done:]]).encode(self._encoding, "backslashreplace")

    def _split(self, text: str) -> list[str]:
        """Return the code of each cell. Code added to an opaque cell moves to a neighbour."""
        carried, *rest = re.split(rf"(?m)^[ \t]*{re.escape(self._marker)} (\d+)\n", text)
        if rest[::2] != [str(cell.number) for cell in self._cells]:
            raise ValueError(f"{self.path}: the rewrite lost the boundary between two cells")
        codes = []
        last_python = None
        for index, (cell, code) in enumerate(zip(self._cells, rest[1::2])):
            if not cell.is_opaque:
                codes.append(carried + code)
                carried, last_python = "", index
            elif cell.code in code:
                codes.append(cell.code)
                carried += code.replace(cell.code, "", 1).lstrip("\n")
            else:
                raise ValueError(f"{self.path}: the rewrite changed cell {cell.number}, unread")
        if carried:
            if last_python is None:
                raise ValueError(f"{self.path}: there is no Python cell to add code to")
            codes[last_python] += carried
        return codes


def _code_cells(notebook: Any) -> dict[int, str]:
    """Return the source of each Python cell by its number."""
    try:
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language") or "python"
        return {
            number: "".join(cell.get("source") or "")
            for number, cell in enumerate(notebook["cells"], 1)
            if cell["cell_type"] == "code" and "python" in language.lower() and cell.get("source")
        }
    except (AttributeError, KeyError, TypeError):
        raise ValueError("not a notebook in format 4: open it in Jupyter and save it") from None
