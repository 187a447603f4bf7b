"""A retriever's own `get_relevant_documents` takes the name that LangChain 1 calls."""

from __future__ import annotations

import ast

from ..file import File
from ..project import Project

NAMES = ("get_relevant_documents", "aget_relevant_documents")


def apply(file: File, project: Project) -> None:
    for own in project.classes.of_file.get(file, ()) if project.reaches("1") else ():
        if "retriever" not in project.classes.kinds(own):
            continue
        for method in own.node.body:
            if isinstance(method, (ast.FunctionDef, ast.AsyncFunctionDef)) and method.name in NAMES:
                delegates = any(
                    getattr(node, "attr", "") == method.name and is_super(node)
                    for node in ast.walk(method)
                )
                if own.defines(f"_{method.name}") or delegates:
                    message = (
                        f"LangChain 1 never calls {method.name}: move its code to _{method.name}"
                    )
                    file.note(method, "removed-call", message)
                else:
                    file.text.insert(
                        file.text.source.index(method.name, file.text.start(method)), "_"
                    )


def is_super(attribute: ast.AST) -> bool:
    owner = getattr(attribute, "value", None)
    return isinstance(owner, ast.Call) and getattr(owner.func, "id", "") == "super"
