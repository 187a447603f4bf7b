"""Tool(func=chain.run)  ->  Tool(func=chain.pick("text").invoke)"""

from __future__ import annotations

import libcst as cst

from ..edits import MethodValue
from .writer import Writer


def apply(edit: MethodValue, node: cst.Attribute, writer: Writer) -> cst.BaseExpression:
    # Unlike a lambda, this holds on to the chain as it is now, as the bound method did.
    owner = writer.picking(edit.pick, node.value)
    return node.with_changes(value=owner, attr=cst.Name(edit.method))
