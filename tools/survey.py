"""Print, as JSON, what the installed LangChain packages export. Run by derive_table.py."""

import ast
import importlib
import inspect
import json
import sys
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

# A constant belongs to the first of these that has it.
PACKAGES = (
    "langchain_core",
    "langchain_text_splitters",
    "langchain_openai",
    "langchain_community",
    "langchain_classic",
    "langchain",
    "langchain_experimental",
)
KINDS = {
    "chat": "langchain_core.language_models.BaseChatModel",
    "llm": "langchain_core.language_models.BaseLLM",
    "model": "langchain_core.language_models.BaseLanguageModel",
    "retriever": "langchain_core.retrievers.BaseRetriever",
    "tool": "langchain_core.tools.BaseTool",
    "store": "langchain_core.vectorstores.VectorStore",
    "handler": "langchain_core.callbacks.BaseCallbackHandler",
    "prompt": "langchain_core.prompts.BasePromptTemplate",
}


def source_files(package: Path) -> Iterator[tuple[str, Path]]:
    for file in sorted(package.rglob("*.py")):
        parts = file.relative_to(package.parent).with_suffix("").parts
        if parts[-1] != "__main__":
            yield ".".join(parts).removesuffix(".__init__"), file


def declared_names(file: Path) -> tuple[set[str], set[str]]:
    """Return the names that a module defines, and those that it offers on purpose."""
    defined, imported, listed = set(), set(), set()
    statements = ast.parse(file.read_bytes()).body
    for node in statements:
        if isinstance(node, (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
            defined.add(node.name)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = {target.id for target in targets if isinstance(target, ast.Name)}
            defined |= names
            if "__all__" in names:
                listed |= {c.value for c in ast.walk(node) if isinstance(c, ast.Constant)}
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("langchain"):
            imported |= {alias.asname or alias.name for alias in node.names}
    plumbing = {"logger", "DEPRECATED_LOOKUP", "create_importer"}
    only_imports = file.name == "__init__.py" or not defined
    offered = defined | listed | (imported if only_imports else set())
    return defined, {n for n in offered - plumbing if isinstance(n, str) and is_usable(n)}


def is_usable(name: str) -> bool:
    return not name.startswith(("__", "_import", "_module_lookup")) and name.isidentifier()


def load(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def kind(value: Any) -> str:
    if not inspect.isclass(value):
        return ""
    for name, base in KINDS.items():
        if load(base) in getattr(value, "__mro__", ()):
            return name
    return "pydantic" if hasattr(value, "__fields__") else ""


def defaults(model: Any) -> dict[str, Any]:
    fields = getattr(model, "model_fields", None) or model.__fields__
    plain = (str, int, float, type(None))
    return {name: f.default for name, f in fields.items() if isinstance(f.default, plain)}


def replacement(value: Any) -> str:
    """Return the import that a deprecated class names as its replacement."""
    file = getattr(sys.modules[value.__module__], "__file__", None)
    source = Path(file).read_bytes() if file else b""
    for node in ast.parse(source).body if b"alternative_import" in source else []:
        if isinstance(node, ast.ClassDef) and node.name == value.__name__:
            for part in (p for decorator in node.decorator_list for p in ast.walk(decorator)):
                if isinstance(part, ast.keyword) and part.arg == "alternative_import":
                    return str(getattr(part.value, "value", ""))
    return ""


def wording(value: Any) -> str:
    """Return the text of a prompt, or of the prompts in a container of them."""
    if isinstance(value, str):
        return value
    if isinstance(value, (list, tuple, dict)):
        return "\n".join(map(wording, value.values() if isinstance(value, dict) else value))
    parts = ["template", "messages", "prompt", "prefix", "suffix", "examples"]
    parts += ["default_prompt", "conditionals", "content"]
    state = vars(value) if "prompt" in type(value).__module__ or hasattr(value, "content") else {}
    return "\n".join(wording(state[part]) for part in parts if state.get(part))


def references(module: ModuleType, file: Path) -> Iterator[tuple[Any, list[Any]]]:
    """Yield each class and function of a module with the globals that its code names."""
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and node.name in vars(module):
            hints = [getattr(n, "annotation", getattr(n, "returns", None)) for n in ast.walk(node)]
            in_hints = {part for hint in hints if hint for part in ast.walk(hint)}
            found = []
            for part in set(ast.walk(node)) - in_hints:
                if isinstance(part, ast.Name):
                    found.append(vars(module).get(part.id))
                elif isinstance(part, ast.Attribute) and isinstance(part.value, ast.Name):
                    owner = vars(module).get(part.value.id)
                    if isinstance(owner, ModuleType):
                        found.append(vars(owner).get(part.attr))
            yield vars(module)[node.name], [value for value in found if value is not None]


def survey(wanted: dict[str, list[str]]) -> dict[str, Any]:
    """Describe each object under its paths. `wanted` has the names that older releases offered."""
    modules = {}
    for spec in filter(None, map(find_spec, PACKAGES)):
        for name, file in source_files(Path(spec.origin or "").parent):
            with suppress(Exception):  # it needs a package that is not installed
                modules[name] = importlib.import_module(name), file
    objects: dict[tuple[int, str], dict[str, Any]] = {}
    alive = []  # so that no two objects share an id
    for module_name, (module, file) in modules.items():
        defined, offered = declared_names(file)
        offered |= set(getattr(module, "__all__", ()))
        older = wanted.get(module_name.replace("langchain_classic", "langchain"), ())
        for name in sorted(offered.union(older)):
            is_lazy = name not in vars(module)
            try:
                value = getattr(module, name)
            except Exception:
                continue
            if isinstance(value, ModuleType) and value.__name__ == f"{module_name}.{name}":
                continue
            alive.append(value)
            entry = objects.setdefault((id(value), name), {"name": name, "paths": {}})
            entry["value"] = value
            entry["paths"][module_name] = {
                "defines": name in defined,
                "offers": name in offered,
                "lazy": is_lazy,
            }
    uses = {id(v): used for m, file in modules.values() for v, used in references(m, file)}
    numbers = {identity: number for number, (identity, _) in enumerate(objects)}
    for entry in objects.values():
        value = entry.pop("value")
        entry["kind"] = kind(value)
        entry["uses"] = sorted(
            {numbers[id(v)] for v in uses.get(id(value), ()) if id(v) in numbers}
        )
        if entry["kind"] in ("chat", "llm"):
            entry["defaults"] = defaults(value)
        if inspect.isclass(value):
            entry["replacement"] = replacement(value)
        elif entry["name"].isupper() or kind(type(value)) == "prompt":
            with suppress(TypeError):
                entry["wording"] = wording(value)
    return {"modules": list(modules), "objects": list(objects.values())}


if __name__ == "__main__":
    warnings.showwarning = lambda *_, **__: None  # LangChain resets the filters
    with redirect_stdout(sys.stderr):
        result = survey(json.load(sys.stdin))
    json.dump(result, sys.stdout)
