"""Keep up the list in which a project's own model notes its calls, as a test's fake often does.

A replayed model does not run, so a program that prints or checks that list would find it empty.
"""

import dis
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from types import FunctionType
from typing import Any

from .plain import is_projects, plain

Notes = dict[str, list[Any]]  # what was appended, as JSON data, under each list's name


class CallLists:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # Calls that overlap share a list, and each item goes to the first of them that ends.
        self._calls: Counter[int] = Counter()
        self._claimed: dict[int, int] = {}

    @contextmanager
    def noting(self, model: Any, notes: Notes) -> Iterator[None]:
        lists = _lists_of(model)
        with self._lock:
            for items in lists.values():
                self._claimed.setdefault(id(items), len(items))
                self._calls[id(items)] += 1
        try:
            yield
        finally:
            with self._lock:
                for name, items in lists.items():
                    if added := items[self._claimed[id(items)] :]:
                        notes[name] = plain(added, typed=True)
                    self._claimed[id(items)] += len(added)
                    self._calls[id(items)] -= 1
                    if not self._calls[id(items)]:
                        del self._calls[id(items)], self._claimed[id(items)]

    def replay(self, model: Any, notes: Notes) -> None:
        lists = _lists_of(model) if notes else {}
        for name in notes.keys() & lists.keys():
            lists[name].extend(_with_tuples(notes[name]))


def assigns(model: Any, name: str) -> bool:
    """Whether the project's own code for this model changes the attribute, once it is built."""
    return name in _assigned(model.__class__)


@lru_cache(maxsize=256)
def _assigned(cls: type) -> set[str]:
    return {
        instruction.argval
        for function in _own_functions(cls)
        if function.__name__ != "__init__"
        for instruction in dis.get_instructions(function)
        if instruction.opname == "STORE_ATTR"
    }


def _lists_of(model: Any) -> dict[str, list[Any]]:
    """Return the lists that the model's code names: its attributes, globals and closures."""
    found: dict[str, Any] = {}
    for function in _own_functions(model.__class__):
        for name in function.__code__.co_names:
            found.setdefault(name, function.__globals__.get(name))
            if not isinstance(getattr(type(model), name, None), property):
                found[f"self.{name}"] = getattr(model, name, None)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with suppress(ValueError):  # it is not assigned yet
                found[name] = cell.cell_contents
    return {name: value for name, value in found.items() if type(value) is list}


@lru_cache(maxsize=256)
def _own_functions(cls: type) -> list[FunctionType]:
    """Return the methods that the project wrote, and its functions that they call."""
    found: list[FunctionType] = []
    pending = [member for base in cls.__mro__ for member in vars(base).values()]
    for one in pending:
        is_own = isinstance(one, FunctionType) and is_projects(one.__code__.co_filename)
        if is_own and one not in found:
            found.append(one)
            pending += map(one.__globals__.get, one.__code__.co_names)
    return found


def _with_tuples(data: Any) -> Any:
    if isinstance(data, list):
        return [_with_tuples(item) for item in data]
    if not isinstance(data, dict):
        return data
    if data.get("<type>") == "tuple":
        return tuple(_with_tuples(data["value"]))
    return {key: _with_tuples(item) for key, item in data.items()}
