"""Small things that every stage asks of Python's own parser."""

from __future__ import annotations

import ast
import re
import warnings
from typing import NamedTuple

LONGEST_CAUSE = 200


class Parsed(NamedTuple):
    tree: ast.Module | None
    error: str | None = None  # why there is no tree
    line: int | None = None


def parse(text: str) -> Parsed:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of invalid escapes in the user's strings
            return Parsed(ast.parse(text))
    except SyntaxError as error:
        return Parsed(None, error.msg[:LONGEST_CAUSE], error.lineno)
    except (ValueError, RecursionError, MemoryError) as error:
        return Parsed(None, str(error)[:LONGEST_CAUSE] or "it is nested too deeply")


def last_name(node: ast.AST) -> str:
    """Return `c` for `a.b.c` or `a.b.c(...)`."""
    if isinstance(node, ast.Call):
        node = node.func
    return getattr(node, "attr", None) or getattr(node, "id", "")


def notebook_module(file_name: str) -> str:
    """Return the module name under which `%run` imports a notebook. No real import has it."""
    return "__notebook_" + re.sub(r"\W", "_", file_name)
