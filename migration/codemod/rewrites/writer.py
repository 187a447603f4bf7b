"""What a rule needs in order to write code that fits its place."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import libcst as cst

from ..edits import Key, Name

LINE_LENGTH = 88
ATOMS = (
    *(cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.Dict, cst.List, cst.Set),
    *(cst.ListComp, cst.DictComp, cst.SetComp),
)


class NotRewritable(Exception):
    """A file's edits cannot all be made. The message is the cause."""


class Writer:
    def __init__(
        self,
        module: cst.Module,
        ancestors: Sequence[cst.CSTNode],
        margins: tuple[str, str],
        spell: Callable[[Name], str],
        quote: str,
    ) -> None:
        self._module = module
        self._ancestors = ancestors
        self._before, self._after = margins
        self._quote = quote
        self._strings = [above for above in ancestors if isinstance(above, cst.FormattedString)]
        self.name = spell

    def code(self, node: cst.CSTNode) -> str:
        return self._module.code_for_node(node)

    def parse(self, code: str) -> cst.BaseExpression:
        """The code may have line breaks that only the brackets around its place allow."""
        node = cst.parse_expression(f"({code})", self._module.config_for_parsing)
        return node.with_changes(lpar=node.lpar[1:], rpar=node.rpar[:-1])

    def atom(self, node: cst.BaseExpression) -> str:
        """Return code that any operator can be applied to."""
        return self.code(node) if isinstance(node, ATOMS) or node.lpar else f"({self.code(node)})"

    def string(self, text: str) -> str:
        taken = {string.end for string in self._strings}
        quote = next((q for q in (self._quote, '"', "'") if q not in taken), self._quote)
        escaped = "".join(
            f"\\{c}" if c == quote else c if c in "'\"" else repr(c)[1:-1] for c in text
        )
        return f"{quote}{escaped}{quote}"

    def key(self, key: Key, chain: cst.BaseExpression) -> str:
        return f"{self.atom(chain)}.{key.attribute}" if key.text is None else self.string(key.text)

    def picking(self, key: Key | None, chain: cst.BaseExpression) -> cst.BaseExpression:
        return self.parse(f"{self.code(chain)}.pick({self.key(key, chain)})") if key else chain

    @property
    def ends_statement(self) -> bool:
        parent = next(a for a in reversed(self._ancestors) if not isinstance(a, cst.Await))
        return isinstance(parent, (cst.Assign, cst.AnnAssign, cst.Return, cst.Expr))

    @property
    def is_in_string(self) -> bool:
        return bool(self._strings)

    @property
    def is_operand(self) -> bool:
        """Whether what stands here must bind as tightly as a call does."""
        parent = self._ancestors[-1]
        if isinstance(parent, (cst.Attribute, cst.Subscript, cst.Call)):
            return True
        return isinstance(parent, (cst.Await, cst.UnaryOperation, cst.BinaryOperation))

    def fits(self, code: str) -> bool:
        return self.is_in_string or len(self._before + code + self._after) <= LINE_LENGTH

    def rows(self, rows: Sequence[str]) -> str:
        """Return the inside of a pair of brackets, one row a line."""
        margin = re.split(r"\S", self._lead)[0]
        inner = margin + self._module.default_indent
        return "".join(f"\n{inner}{row}" for row in rows) + f"\n{margin}"

    def realigned(self, call: cst.Call, width: int) -> list[cst.Arg]:
        """Return a call's arguments for a callee of another width, still under their bracket."""
        old = " " * (len(self._lead) + len(self.code(call.func)) + 1)
        new = " " * (len(self._lead) + width + 1)
        arguments = []
        for argument in call.args:
            gap = getattr(argument.comma, "whitespace_after", None)
            is_aligned = isinstance(gap, cst.ParenthesizedWhitespace) and gap.last_line.value == old
            if gap and is_aligned and not self.code(call.whitespace_before_args):
                argument = argument.with_deep_changes(gap.last_line, value=new)
            arguments.append(argument)
        return arguments

    @property
    def _lead(self) -> str:
        """What precedes this place on its line, less the indentation that LibCST will add."""
        blocks = [a for a in self._ancestors if isinstance(a, (cst.IndentedBlock, cst.Match))]
        block = "".join(above.indent or self._module.default_indent for above in blocks)
        return self._before.removeprefix(block) if self._before.startswith(block) else ""


def keywords(call: cst.Call) -> dict[str, cst.Arg]:
    return {argument.keyword.value: argument for argument in call.args if argument.keyword}


def comments(node: cst.CSTNode) -> list[str]:
    found = [node.value] if isinstance(node, cst.Comment) else []
    return found + [comment for child in node.children for comment in comments(child)]


def in_place_of(old: cst.BaseExpression, new: cst.BaseExpression) -> cst.BaseExpression:
    """Give `new` the brackets that stood around `old`."""
    return new.with_changes(lpar=old.lpar, rpar=old.rpar) if old.lpar else new
