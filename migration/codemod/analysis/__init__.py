"""Finds what each expression of a project may hold, without running any of it.

facts = analyse(texts, root)
for node in ast.walk(facts.tree(path)):
    facts.is_model(node), facts.is_retriever(node)
"""

from .facts import Facts
from .solver import analyse

__all__ = ["Facts", "analyse"]
