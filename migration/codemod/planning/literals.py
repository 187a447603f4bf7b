"""Reads strings, lists and flags whose values the source settles."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Callable

from ..analysis import Facts
from ..analysis.values import Box, Constant, Scalar, Value
from ..syntax import last_name

MOST_STEPS = 60  # of one string's computation, which may go round a loop
MOST_TEXTS = 32
TIDIERS: dict[str, Callable[[str], str]] = {
    "strip": str.strip,
    "lstrip": str.lstrip,
    "rstrip": str.rstrip,
    "dedent": textwrap.dedent,
    "cleandoc": inspect.cleandoc,
}


def texts(facts: Facts, node: ast.expr | None) -> list[str] | None:
    """Return every string that an expression may be, or None if they are not all known."""
    steps = iter(range(MOST_STEPS))

    def of_node(node: ast.expr) -> list[str] | None:
        found: list[str] = []
        for value in facts.values(node):
            if (some := of_value(value)) is None:
                return None
            found += some
        return found if 0 < len(found) <= MOST_TEXTS else None

    def of_value(value: Value) -> list[str] | None:
        if isinstance(value, Constant):
            return [value.value] if isinstance(value.value, str) else None
        if not isinstance(value, Scalar) or next(steps, None) is None:
            return None
        node = value.node
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return joined([node.left, node.right])
        if isinstance(node, ast.JoinedStr):
            return joined([_unformatted(part) for part in node.values])
        if isinstance(node, ast.Call) and (tidy := TIDIERS.get(last_name(node))):
            is_method = "strip" in last_name(node) and isinstance(node.func, ast.Attribute)
            if len(node.args) == (0 if is_method else 1):
                plain = of_node(node.func.value if is_method else node.args[0])  # type: ignore[attr-defined]
                return plain and list(map(tidy, plain))
        return None

    def joined(parts: list[ast.expr]) -> list[str] | None:
        found = [""]
        for part in parts:
            if (ends := of_node(part)) is None or len(found) * len(ends) > MOST_TEXTS:
                return None
            found = [start + end for start in found for end in ends]
        return found

    return of_node(node) if node else None


def _unformatted(part: ast.expr) -> ast.expr:
    is_plain = isinstance(part, ast.FormattedValue) and part.conversion < 0 and not part.format_spec
    return part.value if is_plain else part  # type: ignore[attr-defined]


def text(facts: Facts, node: ast.expr | None) -> str | None:
    found = set(texts(facts, node) or ())
    return found.pop() if len(found) == 1 else None


def display(facts: Facts, node: ast.expr | None) -> ast.expr | None:
    """Return the list, tuple or dict display that an expression is, if nothing ever changes it."""
    values = list(facts.values(node)) if node else []
    return values[0].literal if len(values) == 1 and isinstance(values[0], Box) else None


def elements(facts: Facts, node: ast.expr | None) -> list[ast.expr] | None:
    found = display(facts, node)
    return found.elts if isinstance(found, (ast.List, ast.Tuple)) else None


def text_list(facts: Facts, node: ast.expr | None) -> list[str] | None:
    items = elements(facts, node)
    return None if items is None else _all_texts(facts, items)


def dict_keys(facts: Facts, found: ast.expr | None) -> list[str] | None:
    """Return the keys of a dict display, in order."""
    return _all_texts(facts, found.keys) if isinstance(found, ast.Dict) else None


def _all_texts(facts: Facts, nodes: list[ast.expr] | list[ast.expr | None]) -> list[str] | None:
    found = [item for node in nodes if (item := text(facts, node)) is not None]
    return found if len(found) == len(nodes) else None


def flag(facts: Facts, node: ast.expr | None, default: bool = False) -> bool | None:
    """Return an option's truth, or None if it is not known."""
    if node is None:
        return default
    truths = {bool(v.value) if isinstance(v, Constant) else None for v in facts.values(node)}
    return truths.pop() if len(truths) == 1 else None


def argument(call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
    if position is not None and position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def is_spread(call: ast.Call) -> bool:
    starred = any(isinstance(node, ast.Starred) for node in call.args)
    return starred or any(keyword.arg is None for keyword in call.keywords)
