"""LangChain's `pydantic_v1` becomes `pydantic`, or `pydantic.v1` for models that can stay."""

from __future__ import annotations

import ast

from ..classes import SHIM, VERSION_1
from ..file import File
from ..import_block import Imported
from ..project import Project
from ..pydantic_models import is_class_type
from ..scopes import Binding

ONLY_IN_V1 = {"BaseSettings", "PyObject", "ConstrainedStr", "ConstrainedInt", "Required", "NoneStr"}


def apply(file: File, project: Project) -> None:
    moving = {own.node for own in project.moving_models(file)}
    for binding in file.scopes.imports if project.reaches("0.3") else ():
        module, name, alias = binding.name
        path = f"{module}.{name}" if module else name
        if not VERSION_1.match(path):
            continue
        uses = file.scopes.uses(binding)
        on_two = [use for use in uses if name not in ONLY_IN_V1 and _is_in(file, use, moving)]
        if not SHIM.match(path) and not (on_two and (module or alias)):
            continue
        project.require("pydantic")
        if name == "*" or not (module or alias):
            _rename_everywhere(file, binding, "pydantic" if moving else "pydantic.v1")
        elif on_two == uses != [] or (SHIM.match(path) and _prefers_two(file, project, binding)):
            file.replace_import(binding, [_renamed(binding, "pydantic")])
        else:
            if SHIM.match(path):
                file.replace_import(binding, [_renamed(binding, "pydantic.v1")])
            for use in on_two:
                package = file.need(None, "pydantic", use, beside=binding.statement)
                file.text.replace(
                    use, package if VERSION_1.fullmatch(path) else f"{package}.{name}"
                )


def _prefers_two(file: File, project: Project, binding: Binding) -> bool:
    """Tell whether a name belongs to pydantic 2 although it is used outside the moving classes."""
    if binding.name.name in ONLY_IN_V1:
        return False
    uses = file.scopes.uses(binding)
    only_types = all(is_class_type(file.scopes.parents[use]) for use in uses)
    if project.target == "0.3" or (only_types and not project.has_models_on_v1):
        return True
    return binding.name.name == "ValidationError" and bool(project.moving_models(file))


def _is_in(file: File, use: ast.Name, moving: set[ast.ClassDef]) -> bool:
    for parent in file.scopes.ancestors(use):
        if is_class_type(parent):
            return False
        if isinstance(parent, ast.ClassDef) and parent.name != "Config":
            return parent in moving
    return False


def _renamed(binding: Binding, package: str) -> Imported:
    module, name, alias = binding.name
    if module and VERSION_1.match(module):
        return Imported(VERSION_1.sub(package, module), name, alias)
    return Imported(None, VERSION_1.sub(package, binding.path), binding.name.bound)


def _rename_everywhere(file: File, binding: Binding, package: str) -> None:
    """Handle a star import, and `import langchain.pydantic_v1`."""
    if binding.name.module:
        return file.replace_import(binding, [_renamed(binding, package)])
    for node in file.scopes.nodes:
        if isinstance(node, ast.Attribute) and SHIM.fullmatch(file.scopes.path(node) or ""):
            file.text.replace(node, package)
    return file.replace_import(binding, [Imported(None, package)])
