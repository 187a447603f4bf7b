"""chain.invoke(x)["text"]  ->  chain.invoke(x), where the chain now gives the text alone."""

from __future__ import annotations

import libcst as cst

from ..edits import Unindex
from .writer import Writer, comments, in_place_of


def apply(edit: Unindex, node: cst.Subscript, writer: Writer) -> cst.BaseExpression:
    value = node.value
    if isinstance(value, cst.Await) and not writer.is_operand and not comments(value):
        bare = value.with_changes(lpar=(), rpar=())
        value = value if "\n" in writer.code(bare) else bare
    if remarks := comments(node.with_changes(value=cst.Name("_"), lpar=(), rpar=())):
        value = writer.parse(f"({writer.rows([*remarks, writer.code(value)])})")
        return value.with_changes(lpar=[*node.lpar, *value.lpar], rpar=[*value.rpar, *node.rpar])
    return in_place_of(node, value)
