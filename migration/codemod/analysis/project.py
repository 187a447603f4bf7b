"""A project's modules, and which of them an import means."""

from __future__ import annotations

import ast
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..catalog import is_langchain

# An import statement, read loosely. It only chooses which files to analyse, so more is harmless.
IMPORT = re.compile(r"\bimport[ \t]+(\([^)]{0,4000}\)|(?:.*\\\n)*.*)")
FROM = re.compile(r"\bfrom[ \t]+([\w.]+)[ \t]+import\b")
WORD = re.compile(r"\w+")
MAY_BUILD_CHAINS = re.compile(
    r"langchain|chainkeep|import_module|session_state|user_session|patch\b"
)


@dataclass(eq=False)
class Module:
    path: Path
    text: str
    tree: ast.Module | None
    error: str | None = None
    importers: set[Module] = field(default_factory=set)
    exported: set[str] = field(default_factory=set)  # the names that other modules take from it
    caught: set[str] = field(default_factory=set)  # the exceptions that it names after `except`

    @property
    def stem(self) -> str:
        is_package = self.path.name == "__init__.py"
        return str(self.path.parent if is_package else self.path.with_suffix(""))

    @property
    def is_notebook(self) -> bool:
        return self.path.suffix == ".ipynb"


def parse(path: Path, text: str) -> Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of invalid escapes in the user's strings
            return Module(path, text, ast.parse(text))
    except SyntaxError as error:
        return Module(path, text, None, f"line {error.lineno}: {error.msg}")
    except (ValueError, RecursionError, MemoryError) as error:
        return Module(path, text, None, str(error) or "it is nested too deeply")


class Project:
    def __init__(self, texts: Mapping[Path, str], root: Path) -> None:
        self._root = str(root)
        self.modules = {path: parse(path, text) for path, text in texts.items()}
        self.by_stem = {m.stem: m for m in self.modules.values() if not m.is_notebook}
        self._stems = set(self.by_stem)
        for stem in self.by_stem:
            while len(stem := os.path.dirname(stem)) >= len(self._root) and stem not in self._stems:
                self._stems.add(stem)
        self._by_name = defaultdict(list)
        for stem in sorted(self._stems):
            self._by_name[os.path.basename(stem)].append(stem)

    def relevant(self) -> list[Module]:
        """Return the modules that may build a chain, and all that import those, however far."""
        importers = defaultdict(list)
        for module in self.modules.values():
            lines = [*IMPORT.findall(module.text), *FROM.findall(module.text)]
            for word in set(WORD.findall(" ".join(lines))):
                importers[word].append(module)
        found = [m for m in self.modules.values() if MAY_BUILD_CHAINS.search(m.text)]
        seen = set(found)
        for module in found:
            for name in Path(os.path.relpath(module.stem, os.path.dirname(self._root))).parts:
                for importer in importers.pop(name, ()):
                    if importer not in seen:
                        seen.add(importer)
                        found.append(importer)
        return found

    def named(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def child(self, stem: str, name: str) -> str | None:
        path = os.path.join(stem, name)
        return path if path in self._stems else None

    def find(self, importer: Module, dotted: str, level: int = 0) -> list[str]:
        """Return the stems that an import may mean: none if it is from outside the project."""
        parts = dotted.split(".") if dotted else []
        if level:
            folders = importer.path.parents
            stem = str(folders[min(level, len(folders)) - 1].joinpath(*parts))
            return [stem] if stem in self._stems else []
        if is_langchain(dotted) or parts[0] == "chainkeep":
            # Tutorials name folders and scripts after the library that they import.
            beside = os.path.join(importer.path.parent, *parts)
            is_own = parts[0] != "langchain" and beside in self.by_stem and beside != importer.stem
            return [beside] if is_own else []
        for folder in self._search_path(importer):
            stem = os.path.join(folder, *parts)
            if stem in self._stems and (stem != importer.stem or parts[1:]):
                return [stem]
        # `sys.path` may have been given any folder that is not a package.
        stems = (
            os.path.join(top, *parts[1:])
            for top in self.named(parts[0])
            if os.path.dirname(top) not in self.by_stem or "sys.path" in importer.text
        )
        return [stem for stem in stems if stem in self._stems and stem != importer.stem]

    def _search_path(self, importer: Module) -> Iterator[str]:
        for folder in map(str, importer.path.parents):
            yield folder
            if len(folder) < len(self._root):
                return
            yield os.path.join(folder, "src")
