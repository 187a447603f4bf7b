"""Report an import path inside a string, as `mock.patch` and `import_module` take."""

from __future__ import annotations

import ast
import re

from .. import table
from ..file import File
from ..project import Project

DOTTED = re.compile(r"langchain\w*(\.\w+)+")


def apply(file: File, project: Project) -> None:
    for call in file.calls:
        for node in call.args[:1]:
            path = node.value if isinstance(node, ast.Constant) else None
            if isinstance(path, str) and DOTTED.fullmatch(path):
                new = _moved(path.split("."), project.target)
                if new != path:
                    place = f"is now {new}" if new else "is gone"
                    file.note(node, "path-in-string", f"on {project.target_name}, {path} {place}")


def _moved(parts: list[str], target: str) -> str | None:
    for length in range(1, len(parts)):
        module, name = ".".join(parts[:length]), parts[length]
        if table.canonical(module, name) and not table.is_module(f"{module}.{name}"):
            new = table.destination(module, name, target)
            return new and ".".join([new, *parts[length:]])
    path = ".".join(parts)
    return table.module_on(path, target) if table.is_module(path) else path
