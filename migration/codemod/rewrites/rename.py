"""ConversationChain(llm=llm)  ->  Conversation(llm=llm)"""

from __future__ import annotations

import libcst as cst

from ..edits import Rename
from .writer import Writer


def apply(edit: Rename, node: cst.Call, writer: Writer) -> cst.BaseExpression:
    callee = writer.parse(".".join(filter(None, [writer.name(edit.new), edit.factory])))
    arguments = writer.realigned(node, len(writer.code(callee)))
    if edit.is_checked:
        arguments = _with_last(arguments, writer.parse("f(checked=True)").args[0])  # type: ignore[attr-defined]
    return node.with_changes(func=callee, args=arguments)


def _with_last(arguments: list[cst.Arg], new: cst.Arg) -> list[cst.Arg]:
    if not arguments:
        return [new]
    *others, last = arguments
    between = others[-1].comma if others else cst.MaybeSentinel.DEFAULT
    if isinstance(between, cst.Comma) and "#" in cst.Module([]).code_for_node(between):
        between = cst.MaybeSentinel.DEFAULT
    new = new.with_changes(comma=last.comma, whitespace_after_arg=last.whitespace_after_arg)
    return [
        *others,
        last.with_changes(comma=between, whitespace_after_arg=cst.SimpleWhitespace("")),
        new,
    ]
