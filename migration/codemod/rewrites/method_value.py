"""Tool(func=chain.run)  ->  Tool(func=chain.invoke)"""

from __future__ import annotations

import libcst as cst

from ..edits import MethodValue
from .writer import Writer


def apply(edit: MethodValue, node: cst.Attribute, writer: Writer) -> cst.BaseExpression:
    return node.with_changes(attr=cst.Name(edit.method))
