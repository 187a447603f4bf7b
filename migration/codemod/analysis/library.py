"""What built-in and well-known functions do with the values that they are given."""

from __future__ import annotations

import ast
import re
from functools import partial

from .facts import Escape, Facts
from .graph import Cell
from .members import Members
from .project import Module, Project
from .values import (
    SCALAR,
    UNKNOWN,
    Arguments,
    Box,
    Chain,
    Class,
    Constant,
    External,
    Imported,
    Instance,
    Made,
    Method,
    Place,
    RowType,
    Scalar,
    Value,
)

# They keep nothing of their arguments, and return a string, a number or None.
READERS = {
    *("print", "input", "len", "str", "repr", "format", "int", "float", "bool", "id", "round"),
    *("any", "all", "json.dumps", "pprint.pprint", "rich.print"),
    *("IPython.display.display", "display"),
    *("textwrap.dedent", "textwrap.fill", "inspect.cleandoc", "os.getenv", "os.environ.get"),
    *("logging.debug", "logging.info", "logging.warning", "logging.error", "functools.wraps"),
}
TEXT_WIDGETS = {"text_input", "text_area", "chat_input"}
COPIERS = {"list", "tuple", "set", "frozenset", "reversed", "iter", "tqdm.tqdm"}
COPIERS |= {"collections.deque", "itertools.cycle", "itertools.islice", "random.sample"}
PASS_THROUGH = {"asyncio.run", "asyncio.create_task", "typing.cast", "copy.copy", "copy.deepcopy"}
DICTS = {"dict", "collections.OrderedDict", "types.SimpleNamespace"}
REFLECTION = {"isinstance", "hasattr", "type", "callable", "getattr", "setattr", "vars", "globals"}
REFLECTION |= {"importlib.import_module"}
YAML_WRITER = re.compile(r"yaml\.(safe_)?dump(_all)?")
SHIFTERS = {"pop", "popleft", "appendleft", "remove", "insert", "reverse", "rotate"}
SPLITTERS = {"split", "rsplit", "splitlines", "partition", "rpartition"}


class Library:
    def __init__(self, project: Project, facts: Facts, members: Members) -> None:
        self._project = project
        self._facts = facts
        self._members = members
        self._heap = members.heap
        self._graph = members.heap.graph

    def call(self, callee: Value, arguments: Arguments, place: Place, result: Cell) -> bool:
        """Follow a call, or return False if what it does is not known."""
        if isinstance(callee, Method):
            return self._method(callee, arguments, place, result)
        if isinstance(callee, RowType) and not (arguments.starred or arguments.spread):
            result.add(self._named_row(callee, arguments, place))
            return True
        if isinstance(callee, Class):  # a TypedDict
            return self._container("dict", arguments, place, result)
        if not isinstance(callee, External):
            return False
        name = callee.dotted.removeprefix("builtins.")
        if YAML_WRITER.fullmatch(name):
            place.module.tells_types = True
        if name in READERS or (
            name.startswith("streamlit.") and name.rpartition(".")[2] in TEXT_WIDGETS
        ):
            result.add(Scalar(place.node))
            return True
        if name == "asyncio.gather":
            result.add(self._listing(place, *arguments.positional, *arguments.starred))
            return True
        if arguments.starred:
            return False
        if name in REFLECTION:
            return self._reflection(name, arguments.positional, place, result)
        return self._container(name, arguments, place, result)

    def _container(self, name: str, arguments: Arguments, place: Place, result: Cell) -> bool:
        heap, given = self._heap, arguments.positional
        if name in PASS_THROUGH and given:
            result.take(given[-1])
        elif name in ("next", "random.choice") and given:
            for cell in [heap.each(given[0]), *given[1:]]:
                result.take(cell)
        elif name in COPIERS:
            result.add(self._listing(place, *map(heap.each, given[:1])))
        elif name == "enumerate" and given:
            result.add(self._rows(place, self._graph.cell(SCALAR), heap.each(given[0])))
        elif name == "itertools.chain":
            result.add(self._listing(place, *map(heap.each, given)))
        elif name in ("zip", "itertools.product") and "repeat" not in arguments.keywords:
            result.add(self._rows(place, *map(heap.each, given)))
        elif name == "collections.namedtuple" and (names := _field_names(place.node)):
            result.add(RowType(names))
        elif name in DICTS:
            result.add(box := heap.box(place.node, is_dict=True))
            box.has_attributes = name == "types.SimpleNamespace"
            self._update(box, arguments)
        else:
            return False
        return True

    def _reflection(self, name: str, given: list[Cell], place: Place, result: Cell) -> bool:
        nodes = place.node.args if isinstance(place.node, ast.Call) else []
        if len(nodes) != len(given):  # it is called by way of `map` or the like
            return False
        escape = Escape("inspected", *place)
        texts = [getattr(node, "value", None) for node in nodes[:2]]
        first, second, *_ = [text if isinstance(text, str) else None for text in [*texts, 0, 0]]

        def inspect(value: Value) -> None:
            if isinstance(value, Chain):
                self._heap.lose(escape, value)

        def open_up(value: Value) -> None:
            self._heap.lose(escape, value)
            self._heap.lose_members(escape, value)

        def test_against(kind: Value) -> None:
            is_builtin = isinstance(kind, External) and kind.dotted.startswith("builtins.")
            if not is_builtin and not isinstance(kind, Box):
                given[0].watch(inspect)

        def read_any(owner: Value) -> None:
            if isinstance(owner, (Instance, Class)):
                self._heap.member_names(owner, partial(read, self._graph.cell(owner)))
            else:
                open_up(owner)
                result.add(UNKNOWN)

        def read(owner: Cell, member: str) -> None:
            if spelling.fullmatch(member):
                result.take(self._members.load(owner, member, place))

        def tell_type(value: Value) -> None:
            place.module.tells_types |= value in (UNKNOWN, SCALAR)

        if name == "isinstance" and given[1:]:
            self._heap.flattened(given[1]).watch(test_against)
        elif name in ("hasattr", "type", "callable") and given:
            given[0].watch(inspect)
            if name == "type":
                given[0].watch(tell_type)
        elif name == "getattr" and second:
            given[0].watch(inspect)
            for cell in [self._members.load(given[0], second, place), *given[2:]]:
                result.take(cell)
            return True
        elif name == "getattr" and given[1:]:
            spelling = re.compile(_pattern(nodes[1]))
            given[0].watch(read_any)
            for cell in given[2:]:
                result.take(cell)
            return True
        elif name == "vars" and given:
            given[0].watch(open_up)
        elif name == "setattr" and given:
            given[0].watch(partial(self._forget_field, second))
            return False
        elif name == "globals":
            open_up(Imported(place.module.stem))
        elif name == "importlib.import_module":
            stems = self._project.find(place.module, first) if first else self._project.by_stem
            for stem in stems:
                if first:
                    result.add(Imported(stem))
                elif _may_offer_chains(self._project.by_stem[stem]):
                    self._heap.lose(escape, Imported(stem))
            if first and stems:
                return True
        else:
            return False
        result.add(UNKNOWN)
        return True

    def _forget_field(self, name: str | None, owner: Value) -> None:
        if isinstance(owner, Instance):
            for field in [name] if name else sorted(owner.of.stored):
                owner.of.fields[field].add(UNKNOWN)

    def _method(self, method: Method, arguments: Arguments, place: Place, result: Cell) -> bool:
        owner, name = method.owner, method.name
        if not isinstance(place.node, ast.Call):
            return False
        if isinstance(owner, Box):
            return not arguments.starred and self._box_method(owner, name, arguments, place, result)
        if name == "as_retriever":
            result.add(Made("langchain_core.vectorstores.VectorStoreRetriever", place.node))
        elif isinstance(owner, Made):
            if name not in ("partial", "bind") and not name.startswith("with_"):
                return False
            result.add(Made(owner.dotted, place.node, name))
            if name != "partial":
                result.add(owner)  # its options still apply
            for cell in arguments.cells():
                self._heap.escape(cell, Escape("passed", *place))
        elif name in SPLITTERS:
            result.add(self._listing(place, self._graph.cell(SCALAR)))
        else:
            result.add(Scalar(place.node))
        return True

    def _box_method(
        self, box: Box, name: str, arguments: Arguments, place: Place, result: Cell
    ) -> bool:
        heap, given = self._heap, arguments.positional
        if name not in ("get", "keys", "values", "items", "copy", "index", "count"):
            box.literal = None
        if name in SHIFTERS and not box.is_dict:
            box.rest.take(box.items)  # positions shift
        if name in ("get", "pop", "setdefault", "set") and box.is_dict and given:
            given[0].watch(lambda key: heap.get(box, key, result))
            for cell in [*given[1:], *arguments.keywords.values()]:
                result.take(cell)
                if name.startswith("set"):
                    given[0].watch(partial(heap.put, box, cell=cell))
        elif name in ("pop", "popleft"):
            result.take(box.items)
        elif name in ("append", "appendleft", "add", "insert") and given:
            box.rest.take(given[-1])
        elif name == "update" and box.is_dict:
            self._update(box, arguments)
        elif name in ("extend", "update") and given:
            box.rest.take(heap.each(given[0]))
        elif name == "copy":
            result.add(box)
        elif name in ("keys", "values"):
            result.add(self._listing(place, box.keys if name == "keys" else box.items))
        elif name == "items":
            result.add(self._rows(place, box.keys, box.items))
        elif name == "popitem":
            result.take(self._rows(place, box.keys, box.items).items)
        elif name in ("index", "count", "remove", "clear", "reverse", "rotate", "move_to_end"):
            result.add(SCALAR)
        else:
            return False
        return True

    def _update(self, box: Box, arguments: Arguments) -> None:
        for cell in [*arguments.positional, *arguments.spread]:
            cell.watch(partial(self._heap.merge, box))
        for key, cell in arguments.keywords.items():
            self._heap.put(box, Constant(key), cell)

    def _listing(self, place: Place, *items: Cell) -> Box:
        box = self._heap.box(place.node)
        for cell in items:
            box.rest.take(cell)
        return box

    def _named_row(self, kind: RowType, arguments: Arguments, place: Place) -> Box:
        row = self._heap.box(place.node)
        row.has_attributes = True
        given = {**dict(zip(kind.names, arguments.positional)), **arguments.keywords}
        for index, name in enumerate(kind.names):
            for key in index, name:
                self._heap.put(row, Constant(key), given.get(name, self._graph.cell(UNKNOWN)))
        return row

    def _rows(self, place: Place, *columns: Cell) -> Box:
        row = self._heap.box((place.node, "row"))
        for index, column in enumerate(columns):
            self._heap.put(row, Constant(index), column)
        return self._listing(place, self._graph.cell(row))


def _may_offer_chains(module: Module) -> bool:
    return "langchain" in module.text and not module.is_notebook


def _field_names(call: ast.expr) -> tuple[str, ...]:
    """Return the fields in a call of `namedtuple`, if it spells them out."""
    try:
        names = ast.literal_eval(call.args[1])  # type: ignore[attr-defined]
    except (ValueError, IndexError, TypeError):
        return ()
    return tuple(re.findall(r"\w+", names if isinstance(names, str) else repr(names)))


def _pattern(name: ast.expr) -> str:
    """Return what a computed name must match, as `cmd_.*` for `f"cmd_{verb}"`."""
    if isinstance(name, ast.Constant):
        return re.escape(str(name.value))
    if isinstance(name, ast.BinOp) and isinstance(name.op, ast.Add):
        parts = [name.left, name.right]
    else:
        parts = name.values if isinstance(name, ast.JoinedStr) else []
    return re.sub(r"(\.\*)+", ".*", "".join(map(_pattern, parts))) or ".*"
