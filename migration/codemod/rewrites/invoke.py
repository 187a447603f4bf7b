"""chain.predict(topic=x, callbacks=c)  ->  chain.invoke({"topic": x}, config={"callbacks": c})"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Sequence

import libcst as cst

from ..edits import Invoke
from .writer import Writer, comments, keywords

TIGHT = cst.SimpleWhitespace("")


def apply(edit: Invoke, node: cst.Call, writer: Writer) -> cst.BaseExpression:
    new = _invocation(edit, node, writer)
    code = writer.code(new)
    # A line that was within bounds may grow a little, and is broken beyond that.
    outgrew = writer.fits(writer.code(node)) and not writer.fits(code[:-8])
    if outgrew and "\n" not in code and writer.ends_statement:
        row = ", ".join(writer.code(_bare(argument)) for argument in new.args)
        return _relaid(new, [row], writer)
    return new


def _relaid(call: cst.Call, rows: Sequence[str], writer: Writer) -> cst.Call:
    new = writer.parse(f"f({writer.rows(rows)})")
    assert isinstance(new, cst.Call)
    return new.with_changes(func=call.func, lpar=call.lpar, rpar=call.rpar)


def _invocation(edit: Invoke, node: cst.Call, writer: Writer) -> cst.Call:
    named = keywords(node)
    dropped = {*edit.config, "return_only_outputs"} if edit.given else set(edit.config)
    inputs = [arg for arg in node.args if not (arg.keyword and arg.keyword.value in dropped)]
    callee = _callee(edit, node.func, writer)
    if edit.given is None and len(inputs) == len(node.args) and not _is_lone_dict(edit, inputs):
        # The keywords keep their lines and their comments, now between braces.
        opening = node.whitespace_before_args
        inputs = writer.realigned(node, len(writer.code(callee) + "{"))
        gathered = cst.Arg(_as_dict(inputs, writer, opening))
        return node.with_changes(func=callee, args=[gathered], whitespace_before_args=TIGHT)
    value = _value(edit, inputs, writer)
    extras = [writer.code(_bare(named[name])) for name in edit.keeps]
    if edit.config:
        config = _as_dict([_bare(named[name]) for name in edit.config], writer)
        extras.insert(0, f"config={writer.code(config)}")
    new = writer.parse(f"f({', '.join([value, *extras])})")
    assert isinstance(new, cst.Call)
    if len(node.args) == 1 and not extras and comments(new.args[0]) == comments(node.args[0].value):
        given = node.args[0].with_changes(value=new.args[0].value, star="")
        given = given.with_changes(keyword=None, equal=cst.MaybeSentinel.DEFAULT)
        return node.with_changes(func=callee, args=[given])
    lost = Counter(comments(node.with_changes(func=cst.Name("f"), lpar=(), rpar=())))
    lost.subtract(comments(new))
    is_exploded = isinstance(node.whitespace_before_args, cst.ParenthesizedWhitespace)
    new = new.with_changes(func=callee, lpar=node.lpar, rpar=node.rpar)
    if is_exploded or any(lost.elements()):
        return _relaid(new, [*lost.elements(), *(f"{code}," for code in [value, *extras])], writer)
    return new


def _callee(edit: Invoke, old: cst.BaseExpression, writer: Writer) -> cst.BaseExpression:
    if edit.replaces_method and isinstance(old, cst.Attribute):
        new = old.with_changes(attr=cst.Name(edit.method))
    else:
        new = cst.Attribute(old, cst.Name(edit.method))
    return new.with_changes(value=writer.picking(edit.pick, new.value))


def _is_lone_dict(edit: Invoke, inputs: Sequence[cst.Arg]) -> bool:
    return edit.spreads_dict and len(inputs) == 1 and inputs[0].star == "**"


def _value(edit: Invoke, inputs: Sequence[cst.Arg], writer: Writer) -> str:
    if edit.given is None and not _is_lone_dict(edit, inputs):
        return writer.code(_as_dict(list(map(_bare, inputs)), writer))
    value = inputs[0].value
    if edit.unwraps and isinstance(value, cst.Dict):
        value = value.elements[0].value
    if edit.wrap_in is None:
        return writer.code(value)
    needs_brackets = isinstance(edit.given, (ast.NamedExpr, ast.GeneratorExp))
    code = writer.atom(value) if needs_brackets else writer.code(value)
    return f"{{{writer.string(edit.wrap_in)}: {code}}}"


def _bare(argument: cst.Arg) -> cst.Arg:
    return argument.with_changes(comma=cst.MaybeSentinel.DEFAULT, whitespace_after_arg=TIGHT)


def _as_dict(
    arguments: Sequence[cst.Arg], writer: Writer, opening: cst.BaseParenthesizableWhitespace = TIGHT
) -> cst.Dict:
    elements = [
        cst.DictElement(cst.SimpleString(writer.string(arg.keyword.value)), arg.value, arg.comma)
        if arg.keyword
        else cst.StarredDictElement(arg.value, arg.comma)
        for arg in arguments
    ]
    closing = arguments[-1].whitespace_after_arg if arguments else TIGHT
    return cst.Dict(elements, cst.LeftCurlyBrace(opening), cst.RightCurlyBrace(closing))
