"""chain.invoke(x)  ->  chain.invoke(x)["text"], where the old call gave the text alone."""

from __future__ import annotations

import libcst as cst

from ..edits import Result
from .writer import Writer


def apply(edit: Result, node: cst.BaseExpression, writer: Writer) -> cst.BaseExpression:
    code = writer.code(node)
    if edit.key:
        code = f"{writer.atom(node)}[{writer.key(edit.key, _receiver(node))}]"
    if edit.parses:
        code = f"{writer.atom(_receiver(node))}.prompt.output_parser.parse({code})"
    if edit.wrap_in is not None:
        code = f"{{{writer.string(edit.wrap_in)}: {code}}}"
        if writer.is_in_string:
            code = f"({code})"
    return writer.parse(code)


def _receiver(node: cst.BaseExpression) -> cst.BaseExpression:
    call = node.expression if isinstance(node, cst.Await) else node
    assert isinstance(call, cst.Call) and isinstance(call.func, cst.Attribute)
    return call.func.value
