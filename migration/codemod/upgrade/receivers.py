"""What sort of LangChain object a method is called on, by the whole-project analysis."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from .. import catalog
from ..analysis import analyse
from ..analysis.values import (
    UNKNOWN,
    Chain,
    Class,
    External,
    Foreign,
    Function,
    Instance,
    Made,
    Value,
)
from ..syntax import last_name
from . import table
from .file import canonical_path

UNSEEN, OTHER = "unseen", "other"
SORTS = ("chat", "llm", "model", "retriever", "tool")
MODEL_WORDS = re.compile("Chat|LLM|Llm|AI")
MODEL_ENDING = re.compile(r"\w(LLM|Chat|ChatModel)$")
STAR_IMPORT = re.compile(r"(?m)^([ \t]*from (langchain[\w.]*) import )\*")


class Receivers:
    def __init__(self, texts: Mapping[Path, str], root: Path) -> None:
        self._facts = analyse({path: _without_stars(text) for path, text in texts.items()}, root)
        self._annotations = {found.annotated: found.names for found in self._facts.annotations}
        self._foreign_models = self._facts.foreign_models()
        self._model_modules = {path.rpartition(".")[0] for path in self._foreign_models}
        self._nodes: dict[Path, dict[object, ast.AST]] = {}

    def sorts(self, path: Path, node: ast.expr, method: str) -> set[str]:
        """Return each of SORTS that `node` may be, with UNSEEN and OTHER for the rest.

        An object that has a `method` of its own is OTHER.
        """
        if path not in self._nodes:
            tree = self._facts.tree(path)
            self._nodes[path] = {_place(found): found for found in (ast.walk(tree) if tree else ())}
        twin = self._nodes[path].get(_place(node), node)
        sorts = {self._sort(value, method) for value in self._facts.objects(twin)} or {UNSEEN}
        declared = self._declared_sorts(twin, method) if UNSEEN in sorts else set()
        return (sorts - {UNSEEN}) | declared if declared else sorts

    def is_foreign_model(self, path: str) -> bool:
        """Tell whether an outside class is used as a model, or is the sibling of one that is."""
        is_sibling = path.rpartition(".")[0] in self._model_modules and MODEL_ENDING.search(path)
        return path in self._foreign_models or bool(is_sibling)

    def _declared_sorts(self, node: ast.AST, method: str) -> set[str]:
        """Return the sorts that the annotation of a parameter or of a field names."""
        cell = self._facts.cells.get(node)
        names = [name for name, _ in self._annotations.get(cell, ())] if cell else []
        if isinstance(node, ast.Attribute):
            owners = self._facts.objects(node.value)
            if node.attr == "llm" and owners and all(map(_has_stock_llm, owners)):
                return {"model"}
            classes = (c for v in owners if isinstance(v, Instance) for c in v.of.ancestry)
            for field in (s for c in classes if isinstance(c, Class) for s in c.node.body):
                if isinstance(field, ast.AnnAssign) and last_name(field.target) == node.attr:
                    names += [n for n in ast.walk(field.annotation) if isinstance(n, ast.expr)]
        values = (value for name in names for value in self._facts.values(name))
        return {self._sort_of_class(value, method) for value in values}.intersection(SORTS)

    def _sort(self, value: Value, method: str) -> str:
        if isinstance(value, Instance):
            return self._sort_of_class(value.of, method)
        if isinstance(value, Foreign) or (isinstance(value, External) and method != "__call__"):
            if self.is_foreign_model(value.dotted):
                return "model"
            name = value.dotted.rpartition(".")[2]
            is_class = isinstance(value, Foreign) and name[:1].isupper()
            is_other = is_class and "predict" in method and not MODEL_WORDS.search(name)
            return OTHER if is_other else UNSEEN
        if isinstance(value, Made):
            return UNSEEN if value.method else _stock_sort(value.dotted)
        if isinstance(value, Function):
            marks = (getattr(d, "func", d) for d in getattr(value.node, "decorator_list", ()))
            paths = _paths(v for mark in marks for v in self._facts.values(mark))
            return "tool" if "langchain_core.tools.tool" in map(canonical_path, paths) else OTHER
        return UNSEEN if value is UNKNOWN else OTHER

    def _sort_of_class(self, value: Value, method: str) -> str:
        if not isinstance(value, Class):
            return _stock_sort(value.dotted) if isinstance(value, External) else OTHER
        sort = next((s for s in map(_stock_sort, _paths(value.ancestry)) if s in SORTS), OTHER)
        if sort == OTHER and any(map(self.is_foreign_model, _paths(value.ancestry))):
            sort = "model"
        overrides = any(isinstance(c, Class) and method in c.scope.bound for c in value.ancestry)
        # A retriever's override is renamed, so its callers change too.
        return OTHER if overrides and not (sort == "retriever" and "relevant" in method) else sort


def _without_stars(text: str) -> str:
    """Spell out what star imports bring from LangChain, and keep every line in its place."""

    def spell(found: re.Match[str]) -> str:
        names = [word for word in set(re.findall(r"\w+", text)) if table.offers(found[2], word)]
        return found[1] + (", ".join(sorted(names)) or "*")

    return STAR_IMPORT.sub(spell, text)


def _has_stock_llm(owner: Value) -> bool:
    """Tell whether `owner.llm` is the field that LangChain's own chains keep their model in."""
    bases = _paths(owner.of.ancestry) if isinstance(owner, Instance) else []
    is_step = isinstance(owner, Foreign) and owner.dotted.startswith("chainkeep.")
    return is_step or isinstance(owner, Chain) or "LLMChain" in map(catalog.class_name, bases)


def _stock_sort(dotted: str) -> str:
    name = catalog.class_name(dotted)
    module, _, factory = dotted.partition(f".{name}")
    if table.canonical(module, name) and name[0].isupper():
        sort = table.kind(module, name)
        is_instance = not factory or factory.startswith(".from_")
        return UNSEEN if not is_instance else sort if sort in SORTS else OTHER
    if catalog.is_model(dotted):
        return "chat" if "chat" in name.lower() else "llm" if name.endswith("LLM") else "model"
    return "retriever" if catalog.is_retriever(dotted) else UNSEEN


def _paths(values: Iterable[Value]) -> list[str]:
    return [value.dotted for value in values if isinstance(value, External)]


def _place(node: ast.AST) -> object:
    parts = ("lineno", "col_offset", "end_lineno", "end_col_offset")
    return type(node), *(getattr(node, part, None) for part in parts)
