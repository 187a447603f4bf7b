"""What tests replace through `mock.patch`, `patch.object` and `monkeypatch.setattr`."""

from __future__ import annotations

import ast
from functools import partial

from ..syntax import last_name
from .facts import Escape, Facts
from .graph import Cell
from .members import Members
from .values import Bound, Chain, Class, Function, Place, Value


class Patches:
    def __init__(self, facts: Facts, members: Members) -> None:
        self._facts = facts
        self._members = members

    def note(self, call: ast.Call, place: Place) -> None:
        """A mock of a chain, or of its factory, answers only to the legacy methods' names."""
        given = call.args[:2]
        words = [str(getattr(node, "value", None) or last_name(node)) for node in given]
        self._facts.patches.append((place, ".".join(words)))
        is_text = [isinstance(node, ast.Constant) for node in given]
        if is_text == [False, True]:
            self._replace(self._facts.cells[given[0]], words[1:], place)
        elif is_text[:1] == [True]:
            top, *names = words[0].split(".")
            for module in self._members.modules(place.module, top):
                self._replace(self._members.heap.graph.cell(module), names, place)

    def _replace(self, owner: Cell, names: list[str], place: Place) -> None:
        for name in names:
            owner = self._members.load(owner, name, place)
        owner.watch(partial(self._mock, place))

    def _mock(self, place: Place, value: Value) -> None:
        def lose(result: Value) -> None:
            if isinstance(result, Chain):
                self._members.heap.lose(Escape("patched", *place), result)

        function = value.function if isinstance(value, Bound) else value
        if isinstance(function, Function):
            function.returned.watch(lose)
        elif isinstance(value, Class) and value.swappable_base:
            self._members.heap.lose(Escape("patched", *place), value)
        lose(value)
