"""Report `{a.b}` and `{a[k]}` in a prompt template, which LangChain rejects from 0.3."""

from __future__ import annotations

import ast
import re

from ..classes import kind_of
from ..file import File
from ..project import Project

LOOKUP = re.compile(r"\{\{|\}\}|(\{\w+[.\[][\w.\[\]]{1,60}\})")


def apply(file: File, project: Project) -> None:
    if not project.crosses("0.3") or not any(LOOKUP.findall(file.text.source)):
        return
    for call in file.calls:
        path = file.canonical(call.func) or file.canonical(getattr(call.func, "value", call))
        is_template = kind_of(path) == "prompt" or (path or "").endswith("MessagePromptTemplate")
        if not is_template or any(keyword.arg == "template_format" for keyword in call.keywords):
            continue
        parts = [file.scopes.constant(n) for n in ast.walk(call) if isinstance(n, ast.expr)]
        texts = [str(node.value) for node in parts if isinstance(node, ast.Constant)]
        if fields := [field for text in texts for field in LOOKUP.findall(text) if field]:
            message = f"a template can no longer look up {fields[0]}: pass the value as a variable"
            file.note(call, "template-field", message)
