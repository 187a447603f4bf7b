"""A project's modules, and which of them an import means."""

from __future__ import annotations

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..catalog import is_langchain
from ..syntax import notebook_module, parse

# Imports are first read loosely, to choose the files to analyse. One too many is harmless.
IMPORT = re.compile(r"import[ \t]+(\([^)]{0,4000}\)|(?:.*\\\n)*.*)")
SOURCE = re.compile(r"from[ \t]+(\.*)([\w.]*)[ \t]+$")
MODULE_NAME = re.compile(r"(?:^|[,;])[\s\\]*(?:import[ \t]+)?(\w[\w.]*)")
LIBRARIES = {"chainkeep", "streamlit", "chainlit"}
# Projects often name a module after one of these. Only an import beside it means that module.
NAMESAKES = {
    *("openai", "anthropic", "cohere", "pinecone", "redis", "requests", "numpy", "pandas"),
    *("csv", "email", "http", "json", "logging", "queue", "types"),
}
WORD = re.compile(r"\w+")


@dataclass(eq=False)
class Module:
    path: Path
    text: str
    importers: set[Module] = field(default_factory=set)
    exported: set[str] = field(default_factory=set)  # the names that other modules take from it
    caught: set[str] = field(default_factory=set)  # the exceptions that it names after `except`
    tells_types: bool = False  # whether it may tell a subclass of str or dict from the real one
    error: str | None = None  # why it has no tree, once that has been asked for

    @cached_property
    def tree(self) -> ast.Module | None:
        tree, cause, line = parse(self.text)
        self.error = f"line {line}: {cause}" if line else cause
        return tree

    def syntax_error(self) -> str | None:
        """Say why it does not parse, without keeping a tree that nothing else needs."""
        if "tree" in vars(self):
            return self.error
        return None if (twin := Module(self.path, self.text)).tree else twin.error

    @cached_property
    def stem(self) -> str:
        if self.is_notebook:
            return os.path.join(self.folder, notebook_module(self.path.name))
        return os.path.splitext(self.path)[0].removesuffix(f"{os.sep}__init__")

    @cached_property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    @property
    def is_notebook(self) -> bool:
        return self.path.suffix == ".ipynb"

    @cached_property
    def _imports(self) -> list[tuple[int, str | None, str]]:
        """The level, the module after `from` and the rest of each import, LangChain's aside."""
        found: list[tuple[int, str | None, str]] = []
        for match in IMPORT.finditer(self.text):
            before = self.text[max(match.start() - 200, 0) : match.start()]
            source = SOURCE.search(before.replace("\\\n", "").rpartition("\n")[2])
            if not source:
                found.append((0, None, match[1]))
            elif source[1] or source[2].partition(".")[0] != "langchain":
                found.append((len(source[1]), source[2], match[1]))
        return found

    @property
    def imported_words(self) -> set[str]:
        return set(WORD.findall(" ".join(f"{dotted} {rest}" for _, dotted, rest in self._imports)))

    @property
    def imported_modules(self) -> Iterator[tuple[str, int, list[str]]]:
        """Each module after `from` or `import`, with its level and the names taken from it."""
        for level, dotted, rest in self._imports:
            if dotted is not None:
                yield dotted, level, WORD.findall(rest)
            else:
                yield from ((name, 0, []) for name in MODULE_NAME.findall(rest))


class Project:
    def __init__(self, modules: Iterable[Module], root: Path) -> None:
        self.root = root
        self._root = str(root)
        self.modules = {module.path: module for module in modules}
        self.by_stem = {module.stem: module for module in self.modules.values()}
        self._stems = set(self.by_stem)
        for stem in self.by_stem:
            while len(stem := os.path.dirname(stem)) >= len(self._root) and stem not in self._stems:
                self._stems.add(stem)
        self._by_name = defaultdict(list)
        for stem in sorted(self._stems):
            self._by_name[os.path.basename(stem)].append(stem)

    def dependents(self, module: Module) -> list[Module]:
        """Return the modules that may import one."""
        return self._importers.get(module.stem, [])

    def imported_by(self, module: Module) -> Iterator[str]:
        """Yield the stem of each module and package that a module's imports may give it."""
        for dotted, level, names in module.imported_modules:
            for stem in self.find(module, dotted, level):
                yield stem
                yield from filter(None, (self.child(stem, name) for name in names))
                for _ in range(0 if names else dotted.count(".")):  # `import a.b` binds `a`
                    yield (stem := os.path.dirname(stem))

    @cached_property
    def _importers(self) -> dict[str, list[Module]]:
        importers = defaultdict(list)
        for module in self.modules.values():
            for stem in dict.fromkeys(self.imported_by(module)):
                importers[stem].append(module)
        return importers

    def named(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def child(self, stem: str, name: str) -> str | None:
        path = f"{stem}{os.sep}{name}"
        return path if path in self._stems else None

    def find(self, importer: Module, dotted: str, level: int = 0) -> list[str]:
        """Return the stems that an import may mean: none if it is from outside the project."""
        parts = dotted.split(".") if dotted else []
        if level:
            folders = importer.path.parents
            stem = str(folders[min(level, len(folders)) - 1].joinpath(*parts))
            return [stem] if stem in self._stems else []
        if not parts or parts[0] not in self._by_name:
            return []
        if is_langchain(dotted) or parts[0] in LIBRARIES:
            # Tutorials name folders and scripts after the library that they import.
            beside = os.path.join(importer.folder, *parts)
            is_own = is_langchain(dotted) and parts[0] != "langchain" and beside in self.by_stem
            is_own = is_own and beside != importer.stem
            return [beside] if is_own else []
        tail = os.sep.join(["", *parts])
        for folder in self._search_path(importer):
            if (stem := folder + tail) in self._stems and (stem != importer.stem or parts[1:]):
                return [stem]
        return [] if parts[0] in NAMESAKES else self._anywhere(importer, parts[0], tail)

    def _search_path(self, importer: Module) -> Iterator[str]:
        folder = importer.folder
        while len(folder) >= len(self._root) and folder != os.path.dirname(folder):
            yield folder
            yield f"{folder}{os.sep}src"
            folder = os.path.dirname(folder)
        yield folder

    def _anywhere(self, importer: Module, top: str, tail: str) -> list[str]:
        """`sys.path` may have been given any folder that is not a package. Take the nearest."""
        folders = map(os.path.dirname, self.named(top))
        stems = [
            folder + tail
            for folder in folders
            if folder + tail in self._stems and folder + tail != importer.stem
            if folder not in self.by_stem or "sys.path" in importer.text
        ]
        nearness = [len(os.path.commonpath([stem, importer.folder])) for stem in stems]
        nearest = max(nearness, default=0)
        return [stem for stem, near in zip(stems, nearness) if near == nearest]
