"""Reading and writing attributes."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial

from .. import catalog
from .facts import Escape, Facts
from .graph import Cell, Fixed
from .heap import Heap
from .project import Module, Project
from .scopes import Scope
from .values import (
    NONE,
    SCALAR,
    UNKNOWN,
    Bound,
    Box,
    Chain,
    ChainMethod,
    Class,
    Constant,
    External,
    Foreign,
    Function,
    Imported,
    Instance,
    Made,
    Method,
    Place,
    Scalar,
    Super,
    Value,
)

CHAIN_CALLS = {
    *("run", "arun", "predict", "apredict", "predict_and_parse", "apredict_and_parse"),
    *("__call__", "acall", "invoke", "ainvoke"),
}
# Dicts that a web framework keeps for the application, and that it never looks into.
SESSIONS = {"streamlit.session_state", "chainlit.user_session"}
PLAIN_BASES = {"object", "ABC", "Generic", "Protocol", "NamedTuple"}
# They take an object of any class as a field, and call none that a subclass declares.
TOLERANT_BASES = {"Chain", "BaseTool", "BaseRetriever", "BaseCallbackHandler"}
LOGGERS = {"logging.getLogger", "structlog.get_logger"}
LOG_LEVELS = {"debug", "info", "warning", "error", "exception", "critical"}
MADE_METHODS = {"partial", "bind", "with_config", "with_retry", "with_fallbacks", "submit", "map"}
PROMPT_EDITS = {"messages", "append", "extend", "partial_variables"}
BOX_METHODS = {*dir(dict), "set", "_replace", "_asdict", "__dict__"}
LONGEST_PATH = 8


class Members:
    def __init__(self, project: Project, facts: Facts, enter: Callable[[Module], Scope]) -> None:
        self.heap = Heap(facts, self.held)
        self.heap.member_names = self._names
        self._graph = self.heap.graph
        self._project = project
        self._facts = facts
        self._enter = enter
        self._inherited: dict[tuple[Class | Instance, str], Cell] = {}
        self._exports: dict[tuple[str, str], Cell] = {}
        self.star_imports: dict[Module, Cell] = {}
        self.users: dict[Module, None] = {}
        self.sessions: dict[str, Box] = {}

    def touch(self, place: Place, chains: Cell) -> None:
        self._facts.touches[place] = chains
        self.users[place.module] = None

    def load(self, owner: Cell, name: str, place: Place) -> Cell:
        if isinstance(owner, Fixed) and isinstance(value := next(iter(owner)), External):
            return self._graph.cell(self.external(f"{value.dotted}.{name}"))
        result = self._graph.cell()
        owner.watch(partial(self._load, owner, name, place, result))
        return result

    def _load(self, owner: Cell, name: str, place: Place, result: Cell, value: Value) -> None:
        if name == "__class__" and value in (UNKNOWN, SCALAR):
            place.module.tells_types = True
        if isinstance(value, External):
            result.add(self.external(f"{value.dotted}.{name}"))
        elif isinstance(value, (Instance, Class, Super, Imported)):
            if name == "__dict__":
                self.heap.lose_members(Escape("inspected", *place), value)
            self.held(value, name).watch(partial(self._bind, value, result))
        elif isinstance(value, Chain):
            self.touch(place, owner)
            self._load_from_chain(value, name, place, result)
        elif isinstance(value, Box) and value.has_attributes and name not in BOX_METHODS:
            self.heap.get(value, Constant(name), result)
        elif isinstance(value, Foreign) and value.dotted in LOGGERS and name in LOG_LEVELS:
            result.add(External("builtins.print"))
        elif isinstance(value, (Box, Scalar, Constant)):
            if value != NONE:
                result.add(Method(value, name))
        elif name == "as_retriever" or (isinstance(value, Made) and name in MADE_METHODS):
            result.add(Method(value, name))
        else:
            result.add(UNKNOWN)
            if value is UNKNOWN or isinstance(value, Foreign):
                self.heap.ask_unknown(name, Escape("inspected", *place))
            elif name in PROMPT_EDITS:
                self._facts.changed.add(value)

    def external(self, dotted: str) -> Value:
        if dotted in SESSIONS:
            box = self.sessions[dotted.rpartition(".")[2]] = self.heap.box(dotted, is_dict=True)
            box.has_attributes = True
            return box
        return External(dotted) if dotted.count(".") < LONGEST_PATH else UNKNOWN

    def _load_from_chain(self, chain: Chain, name: str, place: Place, result: Cell) -> None:
        given = chain.site.options.get(name)
        if name in CHAIN_CALLS:
            result.add(ChainMethod(chain, place))
        elif name not in catalog.PARTS and name not in catalog.PART_COLLECTIONS:
            result.add(UNKNOWN)
        elif given and not chain.is_part:
            result.take(self._facts.cells[given])
        elif name in catalog.PARTS:
            result.add(Chain(chain.site, is_part=True))
        else:
            box = self.heap.box((chain.site, name), is_dict=name != "chains")
            self.heap.put(box, UNKNOWN, self._graph.cell(Chain(chain.site, is_part=True)))
            result.add(box)

    def _bind(self, owner: Value, result: Cell, member: Value) -> None:
        if (
            not isinstance(member, Function)
            or member.role == "function"
            or (isinstance(owner, Class) and member.role != "classmethod")
        ):
            result.add(member)
        elif member.role == "property":
            member.is_called = True
            result.take(member.returned)
        else:
            result.add(Bound(member))

    def held(self, owner: Value, name: str) -> Cell:
        """Return what an instance, a class or a module holds under a name."""
        if isinstance(owner, Imported):
            return self._export(owner.stem, name)
        if isinstance(owner, Class):
            return self._class_member(owner, name)
        if isinstance(owner, Super):
            self._from_bases(owner.of, name, result := self._graph.cell())
            return result
        assert isinstance(owner, Instance)
        if (owner, name) not in self._inherited:
            cell = self._graph.union(owner.of.fields[name], self._class_member(owner.of, name))
            self._inherited[owner, name] = cell
        return self._inherited[owner, name]

    def _class_member(self, owner: Class, name: str) -> Cell:
        if (owner, name) not in self._inherited:
            cell = self._inherited[owner, name] = self._graph.union(owner.scope.variables[name])
            if name not in owner.scope.bound:
                self._from_bases(owner, name, cell)
        return self._inherited[owner, name]

    def _from_bases(self, owner: Class, name: str, result: Cell) -> None:
        def add(member: Value) -> None:
            if member is not UNKNOWN or name not in owner.stored:
                result.add(member)

        def inherit(base: Value) -> None:
            if isinstance(base, Class):
                self._class_member(base, name).watch(add)
            elif not is_plain_base(base):
                add(UNKNOWN)

        owner.inherits_members = True
        owner.bases.watch(inherit)

    def modules(self, importer: Module, dotted: str) -> list[Value]:
        return list(map(Imported, self._project.find(importer, dotted)))

    def _export(self, stem: str, name: str) -> Cell:
        if (stem, name) not in self._exports:
            cell = self._exports[stem, name] = self._graph.cell()
            child, module = self._project.child(stem, name), self._project.by_stem.get(stem)
            if child and not (module and _hides_child(module, name)):
                cell.add(Imported(child))
            if module:
                module.exported.add(name)
                scope = self._enter(module)
                cell.take(scope.variables[name])
                if module.tree is None or "__getattr__" in scope.bound:
                    cell.add(UNKNOWN)
                elif name not in scope.bound:
                    self.from_star_imports(module, name, cell)
            elif not child:
                cell.add(UNKNOWN)
        return self._exports[stem, name]

    def from_star_imports(self, module: Module, name: str, result: Cell) -> None:
        def take(source: Value) -> None:
            if isinstance(source, Imported):
                result.take(self._export(source.stem, name))
            elif isinstance(source, External):
                dotted = f"{source.dotted}.{name}"
                if catalog.legacy_name(dotted):
                    result.add(External(dotted))
                elif not catalog.legacy_name(f"langchain.{name}"):
                    result.add(UNKNOWN)

        if module in self.star_imports:
            self.star_imports[module].watch(take)

    def store(self, owner: Cell, name: str, cell: Cell, place: Place) -> None:
        escape = Escape("passed", *place)

        def through_setter(member: Value) -> None:
            if isinstance(member, Function) and member.role == "property":
                self.heap.escape(cell, escape)

        def to_base(own: Class, ancestor: Value) -> None:
            if may_use_fields(ancestor, own):
                self.heap.escape(cell, escape)

        def store(value: Value) -> None:
            if isinstance(value, Instance):
                if name in catalog.PARTS or name in catalog.PART_COLLECTIONS:
                    value.of.ancestry.watch(partial(to_base, value.of))
                value.of.fields[name].take(cell)
                self._class_member(value.of, name).watch(through_setter)
            elif isinstance(value, Class):
                value.scope.variables[name].take(cell)
            elif isinstance(value, Imported) and value.stem in self._project.by_stem:
                self._enter(self._project.by_stem[value.stem]).variables[name].take(cell)
            elif isinstance(value, Box):
                self.heap.put(value, Constant(name), cell)
            elif value != NONE:
                self.heap.escape(cell, escape)
                self._facts.changed.add(value)
                if isinstance(value, Chain):
                    self.touch(place, owner)

        owner.watch(store)

    def _names(self, owner: Value, found: Callable[[str], None]) -> None:
        def of_class(ancestor: Value) -> None:
            if isinstance(ancestor, Class):
                for name in sorted({*ancestor.scope.bound, *ancestor.stored}):
                    found(name)

        if isinstance(owner, (Class, Instance)):
            (owner if isinstance(owner, Class) else owner.of).ancestry.watch(of_class)
        elif isinstance(owner, Imported) and owner.stem in self._project.by_stem:
            for name in sorted(self._enter(self._project.by_stem[owner.stem]).bound):
                found(name)


def _hides_child(package: Module, name: str) -> bool:
    """After `from .blog import blog`, a package's `blog` is no longer its module."""
    statements = package.tree.body if package.tree else ()
    return any(
        (statement.module or "").rpartition(".")[2] == name == (alias.asname or alias.name)
        for statement in statements
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    )


def is_plain_base(base: Value) -> bool:
    return isinstance(base, External) and base.dotted.rpartition(".")[2] in PLAIN_BASES


def may_use_fields(base: Value, own: Class) -> bool:
    """Whether a base class may refuse or call what its subclass `own` declares."""
    name = base.dotted.rpartition(".")[2] if isinstance(base, External) else ""
    if isinstance(base, External) and catalog.is_langchain(base.dotted) and name in TOLERANT_BASES:
        return False
    if name == "BaseModel":
        return "arbitrary_types_allowed=True" not in ast.unparse(own.node).replace(" ", "")
    return not (isinstance(base, Class) or is_plain_base(base))
