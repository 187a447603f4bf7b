"""chain.apply(rows)  ->  [chain.invoke(row) for row in rows]"""

from __future__ import annotations

import libcst as cst

from ..edits import EachRow
from .writer import Writer, in_place_of


def apply(edit: EachRow, node: cst.Call, writer: Writer) -> cst.BaseExpression:
    assert isinstance(node.func, cst.Attribute)
    chain, rows = writer.code(node.func.value), writer.atom(node.args[0].value)
    row = "row"
    while row in chain:
        row += "_"
    return in_place_of(node, writer.parse(f"[{chain}.invoke({row}) for {row} in {rows}]"))
