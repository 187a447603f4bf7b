"""The project's own classes, and what they inherit from LangChain and pydantic."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from . import table
from .file import File

PYDANTIC = re.compile(r"(pydantic|langchain\w*\.pydantic_v1)\.(?:\w+\.)*(?P<name>\w+)")
SHIM = re.compile(r"langchain\w*\.pydantic_v1\b")
VERSION_1 = re.compile(rf"{SHIM.pattern}|pydantic\.v1\b")
WRAPPER = re.compile(r"chainkeep\.(chains|routers)\..*Chain$")
PLAIN_KINDS = ("", "store", "handler")


@dataclass(eq=False)
class Class:
    file: File
    node: ast.ClassDef

    def defines(self, name: str) -> bool:
        return any(
            name in (getattr(part, "name", None), getattr(part, "id", None))
            for statement in self.node.body
            for part in (
                statement,
                getattr(statement, "target", None),
                *getattr(statement, "targets", ()),
            )
        )


def pydantic_name(file: File, node: ast.AST) -> str | None:
    """Return the name from pydantic, or from LangChain's copy of it, that `node` spells."""
    found = PYDANTIC.fullmatch(file.scopes.path(node) or "")
    return found["name"] if found else None


class Classes:
    def __init__(self, files: Iterable[File], is_model: Callable[[str], bool]) -> None:
        """`is_model` says whether an outside class that the table lacks is a language model."""
        self._is_model = is_model
        self.of_file: dict[File, list[Class]] = {}
        self._by_name: dict[str, list[Class]] = {}
        for file in files:
            nodes = (node for node in file.scopes.nodes if isinstance(node, ast.ClassDef))
            self.of_file[file] = [Class(file, node) for node in nodes]
            for own in self.of_file[file]:
                self._by_name.setdefault(own.node.name, []).append(own)
        self._lineages: dict[Class, list[Class]] = {}

    def __iter__(self) -> Iterator[Class]:
        return (own for classes in self.of_file.values() for own in classes)

    def named(self, file: File, node: ast.expr) -> Class | None:
        """Return the project's class that `node` spells."""
        path = file.scopes.path(node)
        if path and table.covers(path):
            return None
        *modules, name = (path or getattr(node, "id", "")).split(".")
        found = self._by_name.get(name, [])
        if not path and file.scopes.is_bound(name):
            local = [own for own in found if own.file is file]
            earlier = [own for own in local if own.node.lineno < node.lineno]
            return (earlier or local)[-1] if local else None
        wanted = tuple(filter(None, modules))

        def likeness(own: Class) -> tuple[bool, int]:
            parts = own.file.path.with_suffix("").parts
            shared = sum(a == b for a, b in zip(parts, file.path.parts))
            return parts[len(parts) - len(wanted) :] == wanted, shared

        # A package may hand on a class of one of its modules.
        found = [own for own in found if set(wanted) <= set(own.file.path.with_suffix("").parts)]
        return max(found, key=likeness, default=None)

    def lineage(self, own: Class) -> list[Class]:
        """Return the class and its ancestors in the project."""
        if own not in self._lineages:
            lineage = self._lineages[own] = [own]
            for member in lineage:
                parents = (self.named(member.file, base) for base in _bases(member))
                lineage += [parent for parent in parents if parent and parent not in lineage]
        return self._lineages[own]

    def stock_bases(self, own: Class) -> list[str]:
        """Return the canonical paths of the LangChain classes that a class inherits from."""
        paths = (m.file.canonical(base) for m in self.lineage(own) for base in _bases(m))
        return [path for path in paths if path]

    def kinds(self, own: Class) -> set[str]:
        return {kind_of(path) for path in self.stock_bases(own)}

    def is_langchain_model(self, own: Class) -> bool:
        """Tell whether a class is a pydantic model by way of a LangChain class."""
        if self.inherits(own, WRAPPER) or not self.kinds(own).issubset(PLAIN_KINDS):
            return True
        return any(map(self._is_model, filter(None, self._base_paths(own))))

    def inherits(self, own: Class, origin: re.Pattern[str]) -> bool:
        """Tell whether a class has an ancestor whose import path starts with `origin`."""
        return any(map(origin.match, self._base_paths(own)))

    def _base_paths(self, own: Class) -> list[str]:
        return [m.file.scopes.path(base) or "" for m in self.lineage(own) for base in _bases(m)]


def kind_of(path: str | None) -> str:
    module, _, name = (path or "").rpartition(".")
    return table.kind(module, name)


def _bases(own: Class) -> list[ast.expr]:
    return [base.value if isinstance(base, ast.Subscript) else base for base in own.node.bases]
