"""Library functions that call a function which they are given: `map`, executors and threads."""

from __future__ import annotations

from collections.abc import Callable

from .facts import Escape
from .graph import Cell
from .heap import Heap, last_name
from .values import UNKNOWN, Arguments, External, Made, Method, Place, Value

EXECUTOR = Made("concurrent.futures.ThreadPoolExecutor")


class Deferred:
    def __init__(self, heap: Heap, call: Callable[[Cell, Arguments, Place], Cell]) -> None:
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
        elif not given:
            return False
        elif name == "asyncio.to_thread":
            result.take(self._call(given[0], arguments._replace(positional=given[1:]), place))
        elif callee is UNKNOWN and last_name(place.node) == "run_in_executor" and given[1:]:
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
            items = Arguments(list(map(heap.each, given[1:])), [], {}, [])
            returned = self._call(given[0], items, place)
            heap.put(box, UNKNOWN, returned)
        else:
            return False
        return True

    def _thread(self, options: dict[str, Cell], place: Place) -> None:
        spread = [options["kwargs"]] if "kwargs" in options else []
        arguments = Arguments([], [], {}, spread)
        if (listed := options.get("args")) and (row := self._heap.row(listed)) is not None:
            arguments.positional.extend(row)
        elif listed:
            arguments.starred.append(self._heap.each(listed))
        self._call(options["target"], arguments, place)
