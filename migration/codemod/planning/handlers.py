"""What a callback handler would notice of a conversion."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from .. import catalog
from ..analysis import Facts
from ..analysis.facts import contents
from ..analysis.values import Box, Class, Constant, External, Instance, Made, Value

# Handlers that take no notice of chains, so that they cannot tell one from a pipeline.
MODEL_HANDLERS = {
    *("BaseCallbackHandler", "AsyncCallbackHandler", "OpenAICallbackHandler"),
    *("StreamingStdOutCallbackHandler", "AsyncIteratorCallbackHandler"),
}
# A pipeline also adds a tag to each of its steps.
CHAIN_EVENTS = re.compile(r"\bon_(chain|text)|['\"]tags['\"]|\btags\b[^:=]")
NAME_PRINTERS = {"StdOutCallbackHandler", "FileCallbackHandler"}


def ignore_chains(facts: Facts, node: ast.expr) -> bool:
    """Whether all the handlers in an expression would see a pipeline as they saw the chain."""
    return all(
        not CHAIN_EVENTS.search(ast.unparse(kind.node))
        if isinstance(kind, Class)
        else _stock_name(kind) in MODEL_HANDLERS
        for kind in _kinds(facts, node)
    )


def read_class_names(facts: Facts, node: ast.expr) -> bool:
    """Whether a handler in an expression is known to look at the name of a chain's class."""
    return any(
        any(map(_reads_name, kind.node.body))
        if isinstance(kind, Class)
        else _stock_name(kind) in NAME_PRINTERS
        for kind in _kinds(facts, node)
    )


def _kinds(facts: Facts, node: ast.expr) -> Iterator[Value]:
    for value in contents(facts.cells[node]):
        if isinstance(value, Instance):
            yield from value.of.ancestry
        elif not isinstance(value, (Box, Constant)):
            yield value


def _stock_name(kind: Value) -> str:
    return catalog.class_name(kind.dotted) if isinstance(kind, (Made, External)) else ""


def _reads_name(method: ast.stmt) -> bool:
    if not isinstance(method, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return False
    names = {"name", *(parameter.arg for parameter in method.args.args[1:2])}
    return method.name == "on_chain_start" and any(
        node.id in names if isinstance(node, ast.Name) else getattr(node, "value", "") == "name"
        for node in ast.walk(method)
    )
