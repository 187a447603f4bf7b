"""`from langchain.x import Name` follows the name to its module on the target."""

from __future__ import annotations

from .. import table
from ..file import File
from ..import_block import Imported
from ..project import Project
from ..text import Node


def apply(file: File, project: Project) -> None:
    for binding in file.scopes.imports:
        module, name, alias = binding.name
        if not module or not table.covers(module) or "pydantic_v1" in (name, *module.split(".")):
            continue
        if name == "*" or table.names_module(module, name):
            continue
        if new := follow(file, project, binding.statement, module, name):
            file.replace_import(binding, [Imported(new, name, alias)])


def follow(file: File, project: Project, node: Node, module: str, name: str) -> str | None:
    """Return the module that has `name` on the target, or report that there is none."""
    if new := table.destination(module, name, project.target):
        project.require(new)
        return new
    origin = table.canonical(module, name)
    if origin is None:
        cause = "is in no release that chainkeep knows, so check it"
    elif successor := table.section("successors").get(origin):
        package = successor.partition(".")[0].replace("_", "-")
        cause = f"is gone: install {package}, and adapt the code to {successor}"
    else:
        cause = "is gone, with no successor in LangChain's own packages"
    file.note(node, "unresolved-import", f"on {project.target_name}, {module}.{name} {cause}")
    return None
