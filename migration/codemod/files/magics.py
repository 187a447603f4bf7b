"""Mask IPython's own lines as Python that uses the same names.

%time chain.run(x)     with __magic_3_0__: chain.run(x)     seen, and may be rewritten
%run helpers.py        from helpers import *  # __magic_3_0__
%store chain           __magic_3_0__(chain)                 an unknown use of `chain`
out = !ls {folder}     out = __magic_3_0__(folder)
"""

from __future__ import annotations

import ast
import keyword
import re
import unicodedata
from collections.abc import Iterator

from ..syntax import notebook_module, parse

SHELL_LIKE = (
    "apt|apt-get|brew|cat|cd|conda|cp|curl|echo|env|git|load_ext|ls|mamba|matplotlib|mkdir|mv"
    "|pip|pip3|poetry|python|python3|reload_ext|rm|set_env|uv|wget"
)
MAGIC_LINE = re.compile(
    rf"""(?P<indent>[ \t]*)(?:
        (?P<target>\w[\w.,\ ]*=[ \t]*)?(?P<command>[!%](?!=)(?:.*\\\n)*.*)
      | (?P<automagic>(?:{SHELL_LIKE})[ \t]+(?:\w|-\w|--|\.\.|[~/"'])(?:.*\\\n)*.*)
      | (?P<help>\?.*|[\w.*]+\?\??[ \t]*)
    )$""",
    re.VERBOSE | re.MULTILINE,
)
SHELL_COMMAND = re.compile(rf"!|%?(?:{SHELL_LIKE})\b")
TIMER = re.compile(r"%(?:time|timeit|prun|memit)(?:[ \t]+-(?:[nrpls][ \t]*\w+|[a-zA-Z]))*[ \t]+")
RUN = re.compile(
    r"""%run[ \t]+(?:-\w[ \t]+)*["']?(?:\.{1,2}/)*(?P<folder>(?:\w+/)*)
        (?:(?P<notebook>[^/"'\n]{1,200}?\.ipynb)|(?P<script>\w+)(?:\.py)?)(?![\w.-])""",
    re.VERBOSE,
)
# Enough of Python's tokens to tell where a statement may start.
TOKEN = re.compile(
    r"""\#.*
      | (?P<long>'''|\"\"\")(?:\\[\s\S]|[^\\])*?(?:(?P=long)|\\?\Z)
      | (?P<short>['"])(?:\\[\s\S]|[^\\\n])*?(?:(?P=short)|$)
      | \\\n | [()\[\]{}\n]""",
    re.VERBOSE | re.MULTILINE,
)


def mentioned_names(text: str) -> list[str]:
    """Return every word that could be a variable."""
    words = re.findall(r"(?<![\w.])\w+", unicodedata.normalize("NFKC", text))
    return sorted({word for word in words if word.isidentifier() and not keyword.iskeyword(word)})


def expanded_names(command: str) -> list[str]:
    """Return the variables that IPython would put into a shell command."""
    return mentioned_names(" ".join(re.findall(r"\{[^{}\n]*\}|\$\w+", command)))


class Masks:
    """The masked lines of one cell."""

    def __init__(self, cell: int) -> None:
        self._cell = cell
        self._originals: dict[str, str] = {}
        self._timers: dict[str, str] = {}

    def apply(self, text: str) -> str:
        """Return `text` with its magics masked, and as many lines as before."""
        parts = []
        done = 0
        for magic in _magic_lines(text):
            parts += [text[done : magic.end("indent")], self._mask(magic)]
            done = magic.end()
        return "".join([*parts, text[done:]])

    def remove(self, code: str) -> str:
        """Put the magics back into `code`, which may have been rewritten around them."""
        if self._timers:
            code = self._one_line_timers(code)
        for mask, original in {**self._originals, **self._timers}.items():
            if mask not in code:
                raise ValueError(f"the rewrite changed a magic line in cell {self._cell}")
            code = code.replace(mask, original)
        return code

    def _mask(self, magic: re.Match[str]) -> str:
        name = f"__magic_{self._cell}_{len(self._originals) + len(self._timers)}__"
        target, command = magic["target"] or "", magic["command"] or magic["automagic"] or ""
        line_ends = "\n" * command.count("\n")
        timer = TIMER.match(command)
        if timer and not target and not line_ends:
            mask, statement = f"with {name}: ", command[timer.end() :]
            if parse(mask + statement).error is None:
                self._timers[mask] = timer[0]
                return mask + statement
        run = RUN.match(command)
        star_import = f"from {_module_of(run)} import *  # {name}" if run else ""
        if star_import and not target and not line_ends and parse(star_import).error is None:
            mask = star_import
        else:
            is_shell = SHELL_COMMAND.match(command)
            names = expanded_names(command) if is_shell else mentioned_names(command)
            mask = f"{name}({', '.join(names)}{line_ends})"
        self._originals[mask] = command or magic["help"]
        return target + mask

    def _one_line_timers(self, code: str) -> str:
        """A line magic ends with its line, so undo any wrapping of the timed statement."""
        lines = code.split("\n")
        blocks = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.With)]
        for block in sorted(blocks, key=lambda node: -node.lineno):
            mask = f"with {ast.unparse(block.items[0])}: "
            if mask in self._timers and block.end_lineno != block.lineno:
                indent = lines[block.lineno - 1][: block.col_offset]
                statements = "; ".join(ast.unparse(statement) for statement in block.body)
                lines[block.lineno - 1 : block.end_lineno] = [indent + mask + statements]
        return "\n".join(lines)


def _module_of(run: re.Match[str]) -> str:
    return run["folder"].replace("/", ".") + (run["script"] or notebook_module(run["notebook"]))


def _magic_lines(text: str) -> Iterator[re.Match[str]]:
    """Yield the magics in `text`, passing over look-alikes inside strings and brackets."""
    position = depth = 0
    starts_statement = True
    while True:
        magic = MAGIC_LINE.match(text, position) if starts_statement else None
        if magic and not (magic["automagic"] and _is_python(magic["automagic"])):
            yield magic
            position = magic.end()
        token = TOKEN.search(text, position)
        if token is None:
            return
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        position, starts_statement = token.end(), token[0] == "\n" and depth <= 0


def _is_python(line: str) -> bool:
    return parse(line).error is None
