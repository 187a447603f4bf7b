"""Keep pydantic 1's validators, settings and field options working on pydantic 2."""

from __future__ import annotations

import ast

from ..classes import pydantic_name
from ..file import File
from ..project import Project

RENAMED_SETTINGS = {
    "allow_population_by_field_name": "populate_by_name",
    "anystr_lower": "str_to_lower",
    "anystr_strip_whitespace": "str_strip_whitespace",
    "anystr_upper": "str_to_upper",
    "keep_untouched": "ignored_types",
    "max_anystr_length": "str_max_length",
    "min_anystr_length": "str_min_length",
    "orm_mode": "from_attributes",
    "schema_extra": "json_schema_extra",
    "validate_all": "validate_default",
}
REMOVED_OPTIONS = {"const": "a Literal type", "regex": "pattern=", "unique_items": "a set"}


def apply(file: File, project: Project) -> None:
    for own in project.moving_models(file):
        for member in own.node.body:
            if isinstance(member, ast.FunctionDef):
                for decorator in member.decorator_list:
                    _validator(file, member, decorator)
            elif isinstance(member, ast.ClassDef) and member.name == "Config":
                targets = (t for s in member.body if isinstance(s, ast.Assign) for t in s.targets)
                for target in targets:
                    if new := RENAMED_SETTINGS.get(getattr(target, "id", "")):
                        file.text.replace(target, new)
            elif isinstance(member, (ast.Assign, ast.AnnAssign)):
                _field(file, member.value)


def _validator(file: File, method: ast.FunctionDef, decorator: ast.expr) -> None:
    call = decorator if isinstance(decorator, ast.Call) else None
    name = pydantic_name(file, call.func if call else decorator)
    if name == "validator":
        if {"field", "config"} & {argument.arg for argument in method.args.args}:
            file.note(method, "pydantic-2", "pydantic 2 gives a validator no `field` or `config`")
    elif name == "root_validator" and call is None:
        file.text.insert(file.text.end(decorator), "(skip_on_failure=True)")
    elif name == "root_validator" and call:
        options = {keyword.arg: keyword.value for keyword in call.keywords}
        if getattr(options.get("pre"), "value", "pre" in options):
            return
        if "skip_on_failure" not in options:
            file.text.add_argument(call, "skip_on_failure=True")
        else:
            file.text.replace(options["skip_on_failure"], "True")


def _field(file: File, value: ast.expr | None) -> None:
    if isinstance(value, ast.Call) and pydantic_name(file, value.func) == "Field":
        for keyword in value.keywords:
            if advice := REMOVED_OPTIONS.get(keyword.arg or ""):
                message = f"pydantic 2 has no Field({keyword.arg}=...): use {advice}"
                file.note(keyword, "pydantic-2", message)
