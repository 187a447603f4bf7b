"""Apply the rules to a project."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from ..syntax import parse
from . import requirements, table
from .file import File
from .notes import Note, Upgrade
from .project import Project
from .rules import (
    callback_managers,
    default_prompts,
    handler_arguments,
    imported_modules,
    imported_names,
    model_defaults,
    model_fields,
    model_validators,
    openai_options,
    pydantic_imports,
    removed_calls,
    retriever_methods,
    star_imports,
    string_paths,
    template_fields,
)

# Where two rules add text at one place, the earlier rule is the inner one.
RULES = (
    removed_calls,
    imported_names,
    imported_modules,
    star_imports,
    string_paths,
    pydantic_imports,
    model_fields,
    model_validators,
    model_defaults,
    openai_options,
    callback_managers,
    retriever_methods,
    handler_arguments,
    template_fields,
    default_prompts,
)


def upgrade(
    texts: Mapping[Path, str], selected: Collection[Path], target: str, root: Path
) -> Upgrade:
    """Rewrite the `selected` files for the LangChain line `target`.

    `texts` has every module of the project in `root`. Those that do not parse are passed over.
    """
    if target not in table.LINES:
        raise ValueError(f"the target must be one of {', '.join(table.LINES)}, not {target!r:.40}")
    if not any(re.search("langchain|chainkeep", text) for text in texts.values()):
        return Upgrade({}, [])
    pins = requirements.read_pins(root, selected)
    project = Project(texts, root, requirements.source_line(pins), target)
    result = Upgrade({}, [])
    for path in sorted(texts.keys() & set(selected)):
        if file := project.file(path):
            new = _upgraded(file, project)
            result.notes.extend(sorted(set(file.notes), key=lambda note: note[1:]))
            if new != texts[path]:
                result.texts[path] = new
            if re.search(r"(?m)^\s*(from|import) chainkeep\b", new):
                project.require("chainkeep")
    if project.packages:
        result.notes.extend(requirements.advice(pins, project.packages, target))
    return result


def _upgraded(file: File, project: Project) -> str:
    try:
        for rule in RULES:
            rule.apply(file, project)
        new = file.rewritten()
    except RecursionError:
        new = None
    if new == file.text.source or (new is not None and parse(new).tree):
        return new
    message = (
        "the file is left as it was: its changes could not be made safely, so upgrade it by hand"
    )
    file.notes.append(Note(file.path, None, "not-upgraded", message))
    return file.text.source
