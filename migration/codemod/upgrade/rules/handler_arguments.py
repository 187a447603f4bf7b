"""Serve a callback handler that reads `serialized`, which chains stopped passing in 0.2."""

from __future__ import annotations

import ast

from ..file import File
from ..project import Project

METHODS = ("on_chain_start", "on_retriever_start")


def apply(file: File, project: Project) -> None:
    for own in project.classes.of_file.get(file, ()) if project.crosses("0.2") else ():
        for method in own.node.body if "handler" in project.classes.kinds(own) else ():
            if isinstance(method, (ast.FunctionDef, ast.AsyncFunctionDef)):
                names = [argument.arg for argument in method.args.args[1:2]]
                if method.name in METHODS and names and _relies_on(method, names[0]):
                    _supply(file, method, names[0])


def _relies_on(method: ast.AST, name: str) -> bool:
    nodes = list(ast.walk(method))
    reads = (node.value for node in nodes if isinstance(node, (ast.Attribute, ast.Subscript)))
    stores = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store))
    is_read = any(getattr(node, "id", "") == name for node in reads)
    return is_read and not any(getattr(node, "id", "") == name for node in stores)


def _supply(file: File, method: ast.FunctionDef | ast.AsyncFunctionDef, name: str) -> None:
    first = method.body[ast.get_docstring(method) is not None]
    indent = file.text.before(first)
    message = f'{name} is now None in {method.name}: the name is in kwargs["name"]'
    if method.args.kwarg and not indent.strip():
        title = f'{method.args.kwarg.arg}.get("name")'
        line = f'{indent}{name} = {name} or {{"name": {title}, "id": [{title}]}}\n'
        file.text.insert(file.text.line_start(first), line)
        message = f"{name} now holds only the name in {method.name}: check what else is read"
    file.note(method, "handler-argument", message)
