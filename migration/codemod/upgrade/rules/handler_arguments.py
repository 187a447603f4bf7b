"""Report a callback handler that reads `serialized`, which chains stopped passing in 0.2."""

from __future__ import annotations

import ast

from ..file import File
from ..project import Project

METHODS = ("on_chain_start", "on_retriever_start")


def apply(file: File, project: Project) -> None:
    for own in project.classes.of_file.get(file, ()) if project.crosses("0.2") else ():
        for method in own.node.body if "handler" in project.classes.kinds(own) else ():
            if (
                isinstance(method, (ast.FunctionDef, ast.AsyncFunctionDef))
                and method.name in METHODS
            ):
                names = [argument.arg for argument in method.args.args[1:2]]
                reads = (
                    node
                    for node in ast.walk(method)
                    if isinstance(node, (ast.Attribute, ast.Subscript))
                )
                if any(getattr(node.value, "id", "") in names for node in reads):
                    message = (
                        f'{names[0]} is now None in {method.name}: the name is in kwargs["name"]'
                    )
                    file.note(method, "handler-argument", message)
