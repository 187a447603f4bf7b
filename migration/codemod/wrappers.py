"""Swaps the imports of stock chains for chainkeep's wrappers."""

from __future__ import annotations

import ast

from . import catalog
from .analysis import Facts
from .analysis.project import Module
from .analysis.values import External
from .syntax import last_name
from .upgrade.file import File


def wrapper_module(name: str) -> str | None:
    return catalog.KINDS[name].wrapper_module if name in catalog.KINDS else None


def tested_classes(facts: Facts, module: Module) -> set[str]:
    """Return the classes that a module tests against. A stock chain is no instance of a wrapper."""
    calls = (node for node in ast.walk(module.tree or ast.Pass()) if isinstance(node, ast.Call))
    tests = (call for call in calls if last_name(call) in ("isinstance", "issubclass"))
    parts = (part for test in tests for kind in test.args[1:] for part in ast.walk(kind))
    return {name for part in parts if (name := _stock_name(facts, part))}


def to_wrappers(facts: Facts, module: Module, tested: set[str]) -> str:
    assert module.tree
    file = File(module.path, module.text, module.tree)
    for binding in file.scopes.imports:
        old = binding.name
        new_module = wrapper_module(old.name)
        if new_module and catalog.is_langchain(old.module or "") and old.name not in tested:
            file.replace_import(binding, [old._replace(module=new_module)])
    # A class that is reached through its module, or through a star import, gets an import too.
    for site in filter(None, map(facts.sites.get, file.calls)):
        callee = site.call.func
        named = callee.value if site.factory and isinstance(callee, ast.Attribute) else callee
        name = _stock_name(facts, named)
        is_own_name = isinstance(named, ast.Name) and file.scopes.is_bound(named.id)
        if name and name not in tested and not is_own_name:
            file.text.replace(named, file.need(wrapper_module(name), name, named))
    return file.rewritten() or module.text


def _stock_name(facts: Facts, node: ast.AST) -> str | None:
    """Return the class that an expression certainly is, if it is a stock one with a wrapper."""
    paths = [value.dotted if isinstance(value, External) else "" for value in facts.values(node)]
    names = {path.rpartition(".")[2] if catalog.is_langchain(path) else "" for path in paths}
    name = names.pop() if len(names) == 1 else ""
    return name if wrapper_module(name) else None
