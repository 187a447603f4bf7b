"""Which of the project's models become pydantic 2 models, as LangChain's did in 0.3."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..syntax import last_name
from .classes import PLAIN_KINDS, SHIM, VERSION_1, Class, Classes, kind_of


def moving_models(classes: Classes, target: str) -> set[Class]:
    """Return the classes that have to run on pydantic 2.

    Any other model stays on `pydantic.v1`, which keeps its coercions and the schema that it puts
    into prompts. On 0.3 none can stay: PydanticOutputParser cannot describe them there.
    """
    moving = [own for own in classes if classes.is_langchain_model(own)]
    on_one = {own for own in classes if classes.inherits(own, VERSION_1)}
    # The two versions can neither inherit from each other nor hold each other.
    linked: dict[Class, list[Class]] = {}
    for own in {*moving, *on_one}:
        types = [
            part
            for s in own.node.body
            if isinstance(s, ast.AnnAssign)
            for part in _held(s.annotation)
        ]
        others = [*classes.lineage(own), *(classes.named(own.file, part) for part in types)]
        for other in on_one.intersection(others):
            linked.setdefault(own, []).append(other)
            linked.setdefault(other, []).append(own)
        holds_stock = any(kind_of(own.file.canonical(part)) not in PLAIN_KINDS for part in types)
        if holds_stock or (target == "0.3" and classes.inherits(own, SHIM)):
            moving.append(own)
    found = set(moving)
    for own in moving:
        new = set(linked.get(own, ())) - found
        found |= new
        moving += new
    return found


def is_class_type(node: ast.AST) -> bool:
    """Tell whether `node` is `Type[...]`, which holds a class and no instance."""
    return isinstance(node, ast.Subscript) and last_name(node.value) in ("Type", "type")


def _held(annotation: ast.AST) -> Iterator[ast.expr]:
    if isinstance(annotation, (ast.Name, ast.Attribute)):
        yield annotation
    elif not is_class_type(annotation):
        for child in ast.iter_child_nodes(annotation):
            yield from _held(child)
