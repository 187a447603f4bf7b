"""Give fields the annotations and defaults that pydantic 1 supplied and pydantic 2 asks for."""

from __future__ import annotations

import ast

from ...syntax import last_name
from ..classes import Class, pydantic_name
from ..file import File
from ..project import Project

LITERALS = {
    ast.JoinedStr: "str",
    ast.List: "list",
    ast.Dict: "dict",
    ast.Set: "set",
    ast.Tuple: "tuple",
}
NOT_FIELDS = (
    "property",
    "classmethod",
    "staticmethod",
    "cached_property",
    "validator",
    "root_validator",
)
# Inherited fields that take more than the type of the number or flag that overrides them.
WIDER = {
    "temperature": "float",
    "top_p": "float",
    "handle_tool_error": None,
    "handle_parsing_errors": None,
}


def apply(file: File, project: Project) -> None:
    for own in project.moving_models(file):
        declared = {last_name(s.target) for s in own.node.body if isinstance(s, ast.AnnAssign)}
        for statement in own.node.body:
            if isinstance(statement, ast.AnnAssign):
                _default_to_none(file, statement)
            elif isinstance(statement, ast.Assign) and not _is_method(own, statement.value):
                _annotate(file, own, statement, declared)


def _annotate(file: File, own: Class, statement: ast.Assign, declared: set[str]) -> None:
    target, *others = statement.targets
    if others or isinstance(target, (ast.Tuple, ast.List)):
        message = "pydantic 2 needs each of these fields on a line of its own, with an annotation"
        return file.note(statement, "pydantic-2", message)
    name = target.id if isinstance(target, ast.Name) else ""
    if not name or name in declared or name == "model_config" or name.startswith("__"):
        return None
    if name.startswith("_"):
        if not _is_read_off_class(file, own, name):
            return None
        annotation = file.need("typing", "ClassVar", statement)
    else:
        inferred = _type_of(file.scopes.constant(statement.value))
        inferred = WIDER.get(name, inferred) if inferred else None
        annotation = inferred or file.need("typing", "Any", statement)
    declared.add(name)
    return file.text.insert(file.text.end(target), f": {annotation}")


def _type_of(value: ast.expr) -> str | None:
    if isinstance(value, ast.Constant):
        return None if value.value in (None, ...) else type(value.value).__name__
    if isinstance(value, (ast.BinOp, ast.UnaryOp)):
        parts = [part for part in ast.iter_child_nodes(value) if isinstance(part, ast.expr)]
        types = {_type_of(part) for part in parts}
        return (
            types.pop() if len(types) == 1 and isinstance(value.op, (ast.Add, ast.USub)) else None
        )
    return LITERALS.get(type(value))


def _is_method(own: Class, value: ast.expr) -> bool:
    while isinstance(value, ast.Call):
        value = value.func
        if last_name(value) in NOT_FIELDS:
            return True
        if not isinstance(value, ast.Call):
            return False
    methods = (
        s.name for s in own.node.body if isinstance(s, (ast.FunctionDef, ast.AsyncFunctionDef))
    )
    return isinstance(value, ast.Name) and value.id in methods


def _is_read_off_class(file: File, own: Class, name: str) -> bool:
    """pydantic 2 hides an underscored attribute from all but instances."""
    owners = (*file.scopes.reads.get("cls", ()), *file.scopes.reads.get(own.node.name, ()))
    return any(getattr(file.scopes.parents[owner], "attr", "") == name for owner in owners)


def _default_to_none(file: File, field: ast.AnnAssign) -> None:
    if last_name(field.target).startswith("_") or not _allows_none(field.annotation):
        return
    value = field.value
    if value is None:
        file.text.insert(file.text.end(field), " = None")
    elif isinstance(value, ast.Call) and pydantic_name(file, value.func) == "Field":
        given = {keyword.arg for keyword in value.keywords}
        if not value.args and given.isdisjoint({"default", "default_factory", None}):
            file.text.add_argument(value, "default=None")


def _allows_none(annotation: ast.expr) -> bool:
    if isinstance(annotation, ast.Constant):
        text = str(annotation.value)
        return text in ("None", "Any") or text.startswith("Optional[") or text.endswith("| None")
    if isinstance(annotation, ast.BinOp):
        return _allows_none(annotation.left) or _allows_none(annotation.right)
    if isinstance(annotation, ast.Subscript):
        form, members = last_name(annotation.value), getattr(annotation.slice, "elts", [])
        if form == "Annotated":
            return any(map(_allows_none, members[:1]))
        return form == "Optional" or (form == "Union" and any(map(_allows_none, members)))
    return last_name(annotation) in ("Any", "object")
