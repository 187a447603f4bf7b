"""Imports what new code needs where the legacy class was imported, and drops what it replaced."""

from __future__ import annotations

import ast
import re

from .. import catalog
from ..analysis import Facts
from ..analysis.project import Module
from ..analysis.scopes import ImportStatement
from ..analysis.values import Place
from ..edits import BUILDERS, Name
from ..upgrade.import_block import Imported, find_blocks, imported
from ..upgrade.text import Text
from .writer import NotRewritable


class Imports:
    def __init__(self, facts: Facts, module: Module, tree: ast.Module) -> None:
        self._facts = facts
        self._module = module
        nodes = list(ast.walk(tree))
        self._statements = _import_statements(nodes)
        self._top_level = {
            node for node in tree.body if isinstance(node, (ast.Import, ast.ImportFrom))
        }
        self._guarded = {part for node in nodes if isinstance(node, ast.Try) for part in node.body}
        self._used = _used_names(nodes)
        self._assigned = {name for node in nodes for name in _assigned_names(node)}
        self._present: dict[str, list[tuple[ImportStatement, Imported]]] = {}
        for statement in self._statements:
            for name in imported(statement):
                self._present.setdefault(name.bound, []).append((statement, name))
        self._added: list[tuple[ImportStatement, Imported]] = []

    def spell(self, place: Place, name: Name) -> str:
        """See that `name` is imported for use at `place`, and return what to call it there."""
        new = Imported(name.module, name.name)
        while new.bound in self._assigned or not all(
            _is_same(old, new) for _, old in self._present.get(new.bound, ())
        ):
            new = new._replace(
                alias=f"lcel_{new.bound}" if new.bound.islower() else f"Lcel{new.bound}"
            )
        present = [statement for statement, _ in self._present.get(new.bound, ())]
        if not any(s in self._top_level and s.lineno < place.node.lineno for s in present):
            for statement in self._anchors(place):
                if statement not in present:
                    self._added.append((statement, new))
                    self._present.setdefault(new.bound, []).append((statement, new))
        return new.bound

    def _anchors(self, place: Place) -> list[ImportStatement]:
        """Return the statements that import the legacy class, or else the nearest import above."""
        root = place.node
        while isinstance(root, (ast.Call, ast.Attribute)):
            root = root.func if isinstance(root, ast.Call) else root.value
        names = [root.id] if isinstance(root, ast.Name) else re.findall(r"\w+", ast.unparse(root))
        names = [
            name for name in names if len(names) == 1 or name in catalog.KINDS or "Chain" in name
        ]
        scope = self._facts.scopes.get(place.node)
        own = [s for name in names if scope for s in scope.owner(name).imports.get(name, ())]
        above = [
            s for s in own or self._statements if s in self._top_level and s.lineno <= root.lineno
        ]
        if anchors := above[-1:] or own:
            return anchors
        raise NotRewritable(f"there is no import above line {root.lineno} to add to")

    def apply(self, source: str) -> str:
        """Bring in line the imports of `source`, which is the module after its other rewrites."""
        nodes = list(ast.walk(ast.parse(source)))
        text = Text(source)
        blocks = find_blocks(text, nodes)
        twins = dict(zip(self._statements, _import_statements(nodes)))
        wanted = _used_names(nodes) | self._module.exported
        if self._module.path.name == "__init__.py":
            wanted |= self._present.keys()
        for original, statement in twins.items():
            for name in imported(statement):
                path = ".".join(filter(None, name[:2]))
                is_replaced = name.bound in self._used or (
                    name.name in catalog.KINDS
                    and catalog.legacy_name(path)
                    and original not in self._guarded  # which tests whether LangChain is there
                    and "noqa" not in text.of(statement) + text.after(statement)
                )
                is_ours = catalog.is_langchain(path) or re.search("chainkeep|Chain$", path)
                if name.bound not in wanted and is_replaced and is_ours:
                    blocks[statement].replace(statement, name, [])
        for statement, name in sorted(self._added, key=lambda added: _sort_key(added[1])):
            block = blocks[twins[statement]]
            related = [s for s in block.statements if re.search("langchain|chainkeep", text.of(s))]
            block.add(max([twins[statement], *related], key=text.start), name)
        for block in dict.fromkeys(blocks.values()):
            block.write()
        if (edited := text.edited()) is None:
            raise NotRewritable("its imports cannot be rewritten")
        return edited


def _sort_key(name: Imported) -> tuple[bool, bool, str, str]:
    module = name.module or ""
    return module == BUILDERS, catalog.is_langchain(module), module, name.name


def _import_statements(nodes: list[ast.AST]) -> list[ImportStatement]:
    found = [node for node in nodes if isinstance(node, (ast.Import, ast.ImportFrom))]
    return sorted(found, key=lambda node: (node.lineno, node.col_offset))


def _used_names(nodes: list[ast.AST]) -> set[str]:
    """Return the names that are read, also within quoted annotations and `__all__`."""
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    for node in nodes:
        holders = [getattr(node, "annotation", None), getattr(node, "returns", None)]
        if isinstance(node, (ast.Assign, ast.AugAssign)) and "__all__" in names:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            holders += [node.value for target in targets if getattr(target, "id", "") == "__all__"]
        for part in (part for holder in holders if holder for part in ast.walk(holder)):
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                names.update(re.findall(r"\w+", part.value))
    return names


def _assigned_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return [node.id]
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return [node.name]
    return [node.arg] if isinstance(node, ast.arg) else []


def _is_same(old: Imported, new: Imported) -> bool:
    modules = old.module or "", new.module or ""
    return old.name == new.name and (
        len(set(modules)) == 1 or all(map(catalog.is_langchain, modules))
    )
