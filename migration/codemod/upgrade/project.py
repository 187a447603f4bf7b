"""What rules may ask about the project as a whole."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..syntax import parse
from . import table
from .classes import VERSION_1, Class, Classes
from .file import File
from .pydantic_models import moving_models

if TYPE_CHECKING:
    from .receivers import Receivers


class Project:
    def __init__(self, texts: Mapping[Path, str], root: Path, source: str, target: str) -> None:
        self.texts = texts
        self.source = source
        self.target = target
        self.target_name = f"LangChain {target}"
        self.packages: set[str] = set()
        """The distributions that the upgraded files import from."""
        self._root = root
        self._files: dict[Path, File | None] = {}

    def reaches(self, line: str) -> bool:
        """Tell whether the target has a change that `line` brought."""
        return table.since(self.target, line)

    def crosses(self, line: str) -> bool:
        """Tell whether the project meets that change for the first time."""
        return self.reaches(line) and not table.since(self.source, line)

    def require(self, module: str) -> None:
        self.packages.add(module.partition(".")[0].replace("_", "-"))
        # langchain-community imports it there, and its dependencies no longer bring it.
        if module.endswith(".load_tools") and self.reaches("1"):
            self.packages.add("mypy-extensions")

    def file(self, path: Path) -> File | None:
        """Return a file, or None if it does not parse."""
        if path not in self._files:
            tree = parse(self.texts[path]).tree
            self._files[path] = File(path, self.texts[path], tree) if tree else None
        return self._files[path]

    @cached_property
    def classes(self) -> Classes:
        paths = (path for path, text in self.texts.items() if re.search(r"\bclass\s", text))
        files = filter(None, map(self.file, paths))
        return Classes(files, lambda path: self.receivers.is_foreign_model(path))

    @cached_property
    def receivers(self) -> Receivers:
        from .receivers import Receivers  # the analysis itself may ask this package for names

        return Receivers(self.texts, self._root)

    def has_own_method(self, name: str) -> bool:
        """Tell whether a class of the project that is not LangChain's has this method."""
        return name in self._own_methods

    @cached_property
    def _own_methods(self) -> set[str]:
        others = (own for own in self.classes if not self.classes.is_langchain_model(own))
        return {getattr(member, "name", "") for own in others for member in own.node.body}

    def moving_models(self, file: File) -> list[Class]:
        """Return the classes in `file` that this upgrade takes from pydantic 1 to 2."""
        return [own for own in self.classes.of_file.get(file, ()) if own in self._moving]

    @cached_property
    def has_models_on_v1(self) -> bool:
        return not self._on_version_1 <= self._moving

    def words_of_importers(self, path: Path) -> set[str]:
        """Return the words that other files may take from the module at `path`."""
        return self._taken.get(path.parent.name if path.stem == "__init__" else path.stem, set())

    @cached_property
    def _moving(self) -> set[Class]:
        if not self.reaches("0.3"):
            return set()
        moving = moving_models(self.classes, self.target)
        return moving if self.crosses("0.3") else moving & self._on_version_1

    @cached_property
    def _on_version_1(self) -> set[Class]:
        return {own for own in self.classes if self.classes.inherits(own, VERSION_1)}

    @cached_property
    def _taken(self) -> dict[str, set[str]]:
        taken: dict[str, set[str]] = {}
        for text in self.texts.values():
            for module, names in re.findall(
                r"(?m)^[ \t]*from \.*(?:\w+\.)*(\w+) import (\([^()]*|.*)", text
            ):
                words = re.findall(r"\w+", text if names.startswith("*") else names)
                taken.setdefault(module, set()).update(words)
        return taken
