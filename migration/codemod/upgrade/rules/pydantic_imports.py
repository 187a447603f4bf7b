"""LangChain's `pydantic_v1` becomes `pydantic`, or `pydantic.v1` for models that can stay."""

from __future__ import annotations

import ast
import re

from ..file import File
from ..import_block import Imported
from ..project import Project
from ..pydantic_models import is_class_type
from ..scopes import Binding

SHIM = re.compile(r"langchain\w*\.pydantic_v1\b")
ONLY_IN_V1 = {"BaseSettings", "PyObject", "ConstrainedStr", "ConstrainedInt", "Required", "NoneStr"}


def apply(file: File, project: Project) -> None:
    if not project.reaches("0.3"):
        return
    moving = {own.node for own in project.moving_models(file)}
    for binding in file.scopes.imports:
        module, name, _ = binding.name
        if not SHIM.match(f"{module}.{name}" if module else name):
            continue
        project.require("pydantic")
        uses = file.scopes.uses(binding)
        is_whole_module = not module or not SHIM.match(module)
        if name == "*" or (is_whole_module and not binding.name.alias and not module):
            _rename_everywhere(file, binding, "pydantic" if moving else "pydantic.v1")
            continue
        on_two = [use for use in uses if name not in ONLY_IN_V1 and _is_in(file, use, moving)]
        if name == "ValidationError" or not uses:
            needs_two = bool(moving) or project.target == "0.3"
        else:
            only_types = all(is_class_type(file.scopes.parents[use]) for use in uses)
            needs_two = len(on_two) == len(uses) or (
                project.target == "0.3" and name not in ONLY_IN_V1
            )
            needs_two = needs_two or (only_types and not project.has_models_on_v1)
        file.replace_import(
            binding, [_renamed(binding, "pydantic" if needs_two else "pydantic.v1")]
        )
        for use in () if needs_two else on_two:
            package = file.need(None, "pydantic", use, beside=binding.statement)
            file.text.replace(use, package if is_whole_module else f"{package}.{name}")


def _is_in(file: File, use: ast.Name, moving: set[ast.ClassDef]) -> bool:
    for parent in file.scopes.ancestors(use):
        if is_class_type(parent):
            return False
        if isinstance(parent, ast.ClassDef) and parent.name != "Config":
            return parent in moving
    return False


def _renamed(binding: Binding, package: str) -> Imported:
    module, name, alias = binding.name
    if module and SHIM.match(module):
        return Imported(SHIM.sub(package, module), name, alias)
    return Imported(None, SHIM.sub(package, binding.path), binding.name.bound)


def _rename_everywhere(file: File, binding: Binding, package: str) -> None:
    """Handle a star import, and `import langchain.pydantic_v1`."""
    if binding.name.module:
        return file.replace_import(binding, [_renamed(binding, package)])
    for node in file.scopes.nodes:
        if isinstance(node, ast.Attribute) and SHIM.fullmatch(file.scopes.path(node) or ""):
            file.text.replace(node, package)
    return file.replace_import(binding, [Imported(None, package)])
