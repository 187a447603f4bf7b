"""`import langchain.x as y` and `from langchain import hub`, with the attributes read off them."""

from __future__ import annotations

import ast
from itertools import chain, takewhile
from typing import NamedTuple

from .. import table
from ..file import File
from ..import_block import Imported
from ..project import Project
from ..scopes import Binding
from . import global_settings
from .imported_names import follow


class Use(NamedTuple):
    """`node` spells `module.name`, or the module itself if there is no name."""

    node: ast.expr
    module: str
    name: str | None


def apply(file: File, project: Project) -> None:
    # `import langchain.a` and `import langchain.b` bind one name, and share its uses.
    groups: dict[tuple[str, str], list[Binding]] = {}
    for binding in file.scopes.imports:
        module, name, _ = binding.name
        is_module = table.names_module(module, name) if module else table.covers(name)
        if is_module and "pydantic_v1" not in _full_name(binding):
            groups.setdefault((binding.name.bound, binding.path), []).append(binding)
    for bindings in groups.values():
        uses = [
            (found, _use(file, found, node))
            for found in bindings
            for node in file.scopes.uses(found)
        ]
        if not _swap_module(file, project, bindings, [use for _, use in uses]):
            left = [
                use
                for found, use in uses
                if not _import_name(file, project, _surest(file, bindings, found, use), use)
            ]
            stays = any(_is_there(found, project) for found in bindings)
            for binding in bindings:
                if stays and not _is_there(binding, project) and _is_spare(binding, left):
                    file.replace_import(binding, [])
                else:
                    _tidy(file, project, binding, left, had_uses=bool(uses))


def _full_name(binding: Binding) -> str:
    return ".".join(filter(None, binding.name[:2]))


def _surest(file: File, bindings: list[Binding], found: Binding, use: Use) -> Binding:
    """Prefer an import that always runs before `use` to a later one under a condition."""
    around = set(file.scopes.ancestors(use.node))
    earlier = takewhile(lambda binding: binding != found, bindings)
    return next(
        (b for b in chain([found], earlier) if file.scopes.parents[b.statement] in around), found
    )


def _is_there(binding: Binding, project: Project) -> bool:
    return table.module_on(_full_name(binding), project.target) == _full_name(binding)


def _is_spare(binding: Binding, left: list[Use]) -> bool:
    """Tell whether `import a.b` is needed for no more than the name `a`."""
    module = _full_name(binding)
    return binding.path != module and not any(use.module.startswith(module) for use in left)


def _use(file: File, binding: Binding, node: ast.expr) -> Use:
    module = binding.path
    while isinstance(parent := file.scopes.parents[node], ast.Attribute):
        goes_on = isinstance(file.scopes.parents[parent], ast.Attribute)
        is_module = table.is_module(f"{module}.{parent.attr}") and parent.attr.islower()
        if not table.names_module(module, parent.attr) and not (goes_on and is_module):
            return Use(parent, module, parent.attr)
        node, module = parent, f"{module}.{parent.attr}"
    return Use(node, module, None)


def _swap_module(file: File, project: Project, bindings: list[Binding], uses: list[Use]) -> bool:
    """Import one other module under the old name, if it serves every use."""
    old = bindings[0].path
    if old != _full_name(bindings[0]) or "." not in old:
        return False
    twin = table.module_on(old, project.target, classic=True)
    places = {
        table.destination(use.module, use.name, project.target) if use.name else twin
        for use in uses
    } or {table.module_on(old, project.target)}
    new = places.pop()
    if places or not new or any(use.module != old for use in uses):
        return False
    if new.rpartition(".")[2] != old.rpartition(".")[2]:
        return False
    project.require(new)
    if new != old:
        for binding in bindings:
            parent, _, last = new.rpartition(".")
            alias = binding.name.bound
            as_from = Imported(parent, last, None if last == alias else alias)
            as_plain = Imported(None, new, alias)
            file.replace_import(binding, [as_from if binding.name.module and parent else as_plain])
    return True


def _import_name(file: File, project: Project, binding: Binding, use: Use) -> bool:
    """Replace a use with a name imported from its new module. Return whether that was done."""
    node, module, name = use
    if name is None or name.startswith("__"):
        if table.module_on(module, project.target) != module:
            file.note(node, "unresolved-import", f"{project.target_name} has no module {module}")
        return False
    if module == "langchain" and name in global_settings.NAMES:
        return global_settings.rewrite(file, project, node, name, binding.statement)
    new = follow(file, project, node, module, name)
    # Importing a package loads fewer of its modules than it used to.
    loaded = (_full_name(found) + "." for found in file.scopes.imports)
    is_loaded = project.target == "0.1" or any(path.startswith(module + ".") for path in loaded)
    if new is None or (new == module and is_loaded):
        return False
    if not isinstance(getattr(node, "ctx", None), ast.Load):
        file.note(node, "unresolved-import", f"{module}.{name} is set here, but is now in {new}")
        return False
    file.text.replace(node, file.need(new, name, node, beside=binding.statement))
    return True


def _tidy(file: File, project: Project, binding: Binding, left: list[Use], had_uses: bool) -> None:
    """Drop an import that nothing needs any longer, or report it if it cannot stay."""
    module = _full_name(binding)
    is_there = _is_there(binding, project)
    is_shared = binding.name.bound in project.words_of_importers(file.path)
    if not left and not is_shared and (had_uses or not is_there):
        file.replace_import(binding, [])
    elif is_there:
        project.require(module)
    elif _is_spare(binding, left):
        file.replace_import(binding, [Imported(None, binding.path)])
    else:
        message = f"{project.target_name} has no module {module}"
        file.note(binding.statement, "unresolved-import", message)
