"""Write out a sampling default that the target no longer sends."""

from __future__ import annotations

import ast
import re
from typing import Any

from .. import table
from ..classes import Class
from ..file import File
from ..project import Project

# These reject any temperature but their own.
REASONING_MODEL = re.compile(r"o\d|gpt-5")


def apply(file: File, project: Project) -> None:
    for node in file.scopes.nodes:
        if isinstance(node, (ast.Name, ast.Attribute)) and (
            lost := _lost(file.canonical(node), project)
        ):
            parent = file.scopes.parents[node]
            if isinstance(parent, ast.Call) and parent.func is node:
                _add_to_call(file, parent, lost)
            elif isinstance(parent, ast.ClassDef):
                _add_to_class(Class(file, parent), lost, node)
            elif (
                isinstance(parent, ast.Call)
                and file.scopes.path(parent.func) == "functools.partial"
            ):
                _add_to_call(file, parent, lost)
            elif isinstance(parent, (ast.Assign, ast.Dict, ast.Return, ast.IfExp, ast.List)):
                _report(file, node, lost)


def _lost(path: str | None, project: Project) -> dict[str, Any]:
    before, after = table.LINES.index(project.source), table.LINES.index(project.target)
    return {
        name: values[before]
        for name, values in table.section("defaults").get(path or "", {}).items()
        if values[before] not in (None, values[after])
    }


def _add_to_call(file: File, call: ast.Call, lost: dict[str, Any]) -> None:
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    model = given.get("model", given.get("model_name"))
    if isinstance(model, ast.Constant) and REASONING_MODEL.match(str(model.value)):
        return
    spread = [keyword.value for keyword in call.keywords if keyword.arg is None]
    tables = [node for node in (*spread, given.get("model_kwargs")) if isinstance(node, ast.Dict)]
    keys = {getattr(key, "value", None) for node in tables for key in node.keys}
    lost = {name: value for name, value in lost.items() if name not in given and name not in keys}
    if not lost:
        return
    if not spread:
        file.text.add_argument(call, ", ".join(f"{name}={value}" for name, value in lost.items()))
    elif len(spread) == 1:
        # The mapping may hold the setting, and then it wins.
        entries = "".join(f'"{name}": {value}, ' for name, value in lost.items())
        keyword = file.scopes.parents[spread[0]]
        file.text.insert(file.text.start(keyword), "**{" + entries)  # type: ignore[arg-type]
        file.text.insert(file.text.argument_end(call, spread[0]), "}")
    else:
        _report(file, call, lost)


def _add_to_class(own: Class, lost: dict[str, Any], base: ast.expr) -> None:
    text = own.file.text
    lost = {name: value for name, value in lost.items() if not own.defines(name)}
    first = own.node.body[0]
    if not lost:
        return
    if text.before(first).strip():
        _report(own.file, base, lost)
        return
    indent = text.before(first)
    fields = "".join(
        f"{indent}{name}: {type(value).__name__} = {value}\n" for name, value in lost.items()
    )
    if ast.get_docstring(own.node) is None:
        text.insert(text.line_start(first), fields)
    else:
        text.insert(text.end(first) + len(text.after(first)), "\n\n" + fields.rstrip("\n"))


def _report(file: File, node: ast.expr, lost: dict[str, Any]) -> None:
    settings = ", ".join(f"{name}={value}" for name, value in lost.items())
    file.note(
        node, "model-default", f"pass {settings} where this model is built: it was the default"
    )
