"""`langchain.debug = True` becomes `set_debug(True)`, and likewise `verbose` and `llm_cache`."""

from __future__ import annotations

import ast

from ..file import File
from ..import_block import Import
from ..project import Project

NAMES = ("debug", "verbose", "llm_cache")
MODULE = "langchain_core.globals"


def rewrite(file: File, project: Project, node: ast.expr, name: str, beside: Import) -> bool:
    """Rewrite one use of a setting. Return whether that was done."""
    if project.target == "0.1":
        return False
    text, statement = file.text, file.scopes.parents[node]
    if isinstance(getattr(node, "ctx", None), ast.Load):
        text.replace(node, file.need(MODULE, f"get_{name}", node, beside) + "()")
    elif isinstance(statement, ast.Assign) and statement.targets == [node]:
        equals = text.next_token(text.end(node), past_brackets=True)
        setter = file.need(MODULE, f"set_{name}", node, beside)
        text.splice(text.start(statement), text.next_token(equals + 1), f"{setter}(")
        text.insert(text.end(statement), ")")
    else:
        message = f"LangChain no longer reads langchain.{name}: call {MODULE}.set_{name}()"
        file.note(node, "global-setting", message)
        return False
    project.require(MODULE)
    return True
