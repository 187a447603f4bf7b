"""Library functions that call a function which they are given: `map`, executors and threads."""

from __future__ import annotations

import re
from collections.abc import Callable

from .. import catalog
from ..syntax import last_name
from .facts import Escape, Facts
from .graph import Cell
from .heap import Heap
from .values import (
    NONE,
    UNKNOWN,
    Arguments,
    Chain,
    External,
    Made,
    Method,
    Partial,
    Place,
    Site,
    Value,
)

FIELD = re.compile(r"dataclasses\.field|.*pydantic.*\.(Field|PrivateAttr)")
EXECUTOR = Made("concurrent.futures.ThreadPoolExecutor")


class Deferred:
    def __init__(
        self, facts: Facts, heap: Heap, call: Callable[[Cell, Arguments, Place], Cell]
    ) -> None:
        self._facts = facts
        self._heap = heap
        self._call = call

    def call(self, callee: Value, arguments: Arguments, place: Place, result: Cell) -> bool:
        """Follow a call, or return False if it is not one of these."""
        heap, given = self._heap, arguments.positional
        name = callee.dotted if isinstance(callee, External) else ""
        if isinstance(callee, Method) and callee.owner == EXECUTOR:
            name = callee.name
        if name.startswith("concurrent.futures.") and name.endswith("ThreadPoolExecutor"):
            result.add(EXECUTOR)
        elif name == "threading.Thread" and "target" in arguments.keywords:
            self._thread(arguments.keywords, place)
            result.add(UNKNOWN)
        elif FIELD.fullmatch(name):
            self._field(arguments, place, result)
        elif not given:
            return False
        elif name == "asyncio.to_thread":
            result.take(self._call(given[0], arguments._replace(positional=given[1:]), place))
        elif name == "functools.partial":
            self._partial(arguments, place, result)
        elif name == "functools.reduce" and given[1:]:
            items = heap.each(given[1])
            result.take(given[2] if given[2:] else items)
            result.take(self._call(given[0], Arguments([result, items], [], {}, []), place))
        elif name in ("builtins.sorted", "builtins.min", "builtins.max") and not given[1:]:
            self._order(name, arguments, place, result)
        elif name == "builtins.filter" and given[1:]:
            result.add(box := heap.box(place.node))
            box.rest.take(heap.each(given[1]))
            if list(given[0]) != [NONE]:
                self._call(given[0], Arguments([box.items], [], {}, []), place)
        elif last_name(place.node) == "run_in_executor" and given[1:] and not name:
            result.take(self._call(given[1], arguments._replace(positional=given[2:]), place))
        elif name == "submit":
            returned = self._call(given[0], arguments._replace(positional=given[1:]), place)
            heap.escape(returned, Escape("passed", *place))
            result.add(UNKNOWN)
        elif name in ("builtins.map", "map", "collections.defaultdict") and not arguments.starred:
            is_dict = name == "collections.defaultdict"
            if is_dict and len(arguments.cells()) > 1:
                return False
            result.add(box := heap.box(place.node, is_dict))
            row = Arguments(list(map(heap.each, given[1:])), [], {}, [])
            returned = self._call(given[0], row, place)
            heap.put(box, UNKNOWN, returned)
        else:
            return False
        return True

    def _field(self, arguments: Arguments, place: Place, result: Cell) -> None:
        options = arguments.keywords
        for default in filter(None, [*arguments.positional[:1], options.get("default")]):
            result.take(default)
        if factory := options.get("default_factory"):
            result.take(self._call(factory, Arguments([], [], {}, []), place))

    def _partial(self, arguments: Arguments, place: Place, result: Cell) -> None:
        first, *others = arguments.positional
        bound = Partial(self._heap.graph.cell(), arguments._replace(positional=others))

        def bind(callee: Value) -> None:
            # A chain's edits are made where it is built or called, which would not be here.
            if isinstance(callee, External) and (name := catalog.legacy_name(callee.dotted)):
                site = self._facts.sites.setdefault(place.node, Site(place, *name))
                self._heap.lose(Escape("passed", *place), Chain(site))
            if isinstance(callee, (External, Chain)):
                for value in callee, bound:
                    self._heap.lose(Escape("passed", *place), value)
                callee = UNKNOWN
            bound.callee.add(callee)

        first.watch(bind)
        result.add(bound)

    def _order(self, name: str, arguments: Arguments, place: Place, result: Cell) -> None:
        items = self._heap.each(arguments.positional[0])
        if key := arguments.keywords.get("key"):
            self._call(key, Arguments([items], [], {}, []), place)
        if name == "builtins.sorted":
            result.add(box := self._heap.box(place.node))
            box.rest.take(items)
        else:
            for cell in filter(None, [items, arguments.keywords.get("default")]):
                result.take(cell)

    def _thread(self, options: dict[str, Cell], place: Place) -> None:
        spread = [options["kwargs"]] if "kwargs" in options else []
        arguments = Arguments([], [], {}, spread)
        if (listed := options.get("args")) and (row := self._heap.row(listed)) is not None:
            arguments.positional.extend(row)
        elif listed:
            arguments.starred.append(self._heap.each(listed))
        self._call(options["target"], arguments, place)
