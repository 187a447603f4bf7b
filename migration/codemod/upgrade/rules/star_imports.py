"""`from langchain.x import *` becomes imports of the names in use, if any of them moves."""

from __future__ import annotations

from .. import table
from ..file import File
from ..import_block import Imported
from ..project import Project
from .imported_names import follow


def apply(file: File, project: Project) -> None:
    for binding in file.scopes.imports:
        module, name, _ = binding.name
        if name != "*" or not module or not table.covers(module) or "pydantic_v1" in module:
            continue
        words = {*file.scopes.reads, *project.words_of_importers(file.path)}
        used = sorted(word for word in words if word[0] != "_" and table.offers(module, word))
        places = {word: follow(file, project, binding.statement, module, word) for word in used}
        is_there = table.module_on(module, project.target) == module
        # A name that warns when it is imported is left out of a star import.
        if not is_there or any(place != module for place in places.values()):
            new = [Imported(place or module, word) for word, place in places.items()]
            file.replace_import(binding, new)
