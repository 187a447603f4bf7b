"""Where a call's arguments go, and what it returns."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import partial

from .. import catalog
from ..syntax import last_name
from .deferred import Deferred
from .facts import Escape, Facts
from .graph import Cell, Watcher
from .library import Library
from .members import Members, may_use_fields
from .values import (
    SCALAR,
    UNKNOWN,
    Arguments,
    Bound,
    Box,
    Chain,
    ChainMethod,
    Class,
    Constant,
    External,
    Foreign,
    Function,
    Instance,
    Made,
    Method,
    Partial,
    Place,
    Site,
    Value,
)

# What takes a function and calls it with one positional argument.
ONE_ARGUMENT_CALLERS = {"Tool", "imap", "apply", "progress_apply", "RunnableLambda"}
# What takes any Runnable, and uses nothing but its Runnable methods.
COMPOSERS = {
    *("RunnableParallel", "RunnableMap", "RunnableSequence", "RunnableBranch"),
    *("RunnablePassthrough", "RunnableWithMessageHistory", "add_routes"),
}
MODEL_COMES_FIRST = re.compile(
    r"\.(from_(llm|chain_type|prompts|string)|load_\w+_chain|answer_\w+|summarize_documents)$"
)
TEXT_CALLS = {"run", "arun", "predict", "apredict"}


class Calls:
    def __init__(self, facts: Facts, members: Members, library: Library) -> None:
        self._facts = facts
        self._members = members
        self._library = library
        self._heap = members.heap
        self._graph = members.heap.graph
        self._deferred = Deferred(facts, self._heap, self.call)
        self._applied: set[tuple[Partial, Place]] = set()
        self._callees: list[tuple[Cell, Watcher]] = []

    def call(self, callee: Cell, arguments: Arguments, place: Place) -> Cell:
        result = self._graph.cell()
        seen: set[Value] = set()

        def is_named() -> bool:  # or else it is called by way of `map` or the like
            return self._facts.cells.get(getattr(place.node, "func", place.node)) is callee

        def call(value: Value) -> None:
            if value in seen:
                return
            seen.add(value)
            if isinstance(value, External):
                self._note_model(value.dotted, arguments)
            if isinstance(value, (Function, Bound)):
                self._enter(value, arguments).watch(
                    partial(self._return, value, arguments, place, result)
                )
            elif isinstance(value, Class) and value.swappable_base and is_named():
                value.is_called = True
                result.add(Chain(self._build(Site(place, "LLMChain", own_class=value), arguments)))
            elif isinstance(value, Class) and "TypedDict" not in map(last_name, value.node.bases):
                result.add(Instance(value))
                self._facts.given_to[Instance(value)].update(arguments.keywords)
                self._construct(value, arguments, place)
            elif isinstance(value, Partial):
                if (value, place) not in self._applied:  # a partial may hold itself
                    self._applied.add((value, place))
                    whole = value.arguments.then(arguments)
                    result.take(self.call(value.callee, whole, place))
            elif isinstance(value, Instance):
                self._members.load(self._graph.cell(value), "__call__", place).watch(call)
            elif isinstance(value, Chain):
                self._members.touch(place, callee)
                result.add(UNKNOWN)
            elif isinstance(value, ChainMethod):
                is_bare = len(arguments.cells()) == len(arguments.positional) == 1
                self._facts.method_calls[value.place].add("bare" if is_bare else "other")
                result.add(SCALAR if _gives_text(value) else UNKNOWN)
            elif (
                isinstance(value, External)
                and (name := catalog.legacy_name(value.dotted))
                and is_named()
            ):
                site = Site(place, *name, is_wrapper=value.dotted.startswith("chainkeep."))
                result.add(Chain(self._build(site, arguments)))
            elif not (
                isinstance(value, Constant)
                or (is_named() and self._deferred.call(value, arguments, place, result))
                or self._library.call(value, arguments, place, result)
            ):
                self._call_unseen(value, arguments, place, result)

        callee.watch(call)
        self._callees.append((callee, call))
        return result

    def _note_model(self, callee: str, arguments: Arguments) -> None:
        if catalog.is_langchain(callee) or callee.startswith("chainkeep."):
            first = arguments.positional[:1] if MODEL_COMES_FIRST.search(callee) else []
            self._facts.given_as_models += filter(None, [arguments.keywords.get("llm"), *first])

    def call_the_unresolved(self) -> bool:
        """Take each call that has found no callee for one of unseen code. Say if there were any."""
        callees, self._callees = self._callees, []
        unresolved = [call for cell, call in callees if all(isinstance(v, Constant) for v in cell)]
        for call in unresolved:
            call(UNKNOWN)
        return bool(unresolved)

    def _return(
        self,
        callee: Function | Bound,
        arguments: Arguments,
        place: Place,
        result: Cell,
        value: Value,
    ) -> None:
        """A chain that a function builds anew for each call is told apart by the call."""
        function = callee.function if isinstance(callee, Bound) else callee
        is_new = isinstance(value, Chain) and function.returns == [
            self._facts.cells[value.site.call]
        ]
        if isinstance(value, Chain) and is_new and not arguments.starred and not arguments.spread:
            given = {**function.defaults, **arguments.keywords}
            given.update(zip(_positional_names(callee), arguments.positional))
            cells = self._facts.factory_calls.setdefault(place.node, {})
            cells.update(
                {cell: given[name] for name, cell in function.parameters.items() if name in given}
            )
            value = Chain(value.site, via=place.node)
        result.add(value)

    def _enter(self, callee: Function | Bound, arguments: Arguments) -> Cell:
        function = callee.function if isinstance(callee, Bound) else callee
        function.is_called = True
        signature, cells = function.node.args, function.parameters
        names = _positional_names(callee)
        for name, cell in zip(names, arguments.positional):
            cells[name].take(cell)
        unfilled = names[len(arguments.positional) :]
        for cell in arguments.starred:
            for name in unfilled:
                cells[name].take(cell)
        if function.varargs:
            for cell in [*arguments.positional[len(names) :], *arguments.starred]:
                function.varargs.rest.take(cell)
        for name, cell in arguments.keywords.items():
            if name in cells:
                cells[name].take(cell)
            elif function.kwargs:
                self._heap.put(function.kwargs, Constant(name), cell)
        for spread in arguments.spread:
            given = self._heap.box(spread, is_dict=True)
            spread.watch(partial(self._heap.merge, given))
            for name in [*unfilled, *(parameter.arg for parameter in signature.kwonlyargs)]:
                self._heap.get(given, Constant(name), cells[name])
            if function.kwargs:
                self._heap.merge(function.kwargs, given)
        return function.returned

    def _construct(self, built: Class, arguments: Arguments, place: Place) -> None:
        built.is_called = True

        def initialize(initializer: Value) -> None:
            if isinstance(initializer, Function):
                self._enter(Bound(initializer), arguments)
            elif not built.is_record:
                self._fill_fields(built, arguments, place)

        def inherit(ancestor: Value) -> None:
            if isinstance(ancestor, Class):
                ancestor.is_called = True
                if ancestor.is_record and "__init__" not in built.scope.bound:
                    self._fill_fields(built, arguments, place)
            elif isinstance(ancestor, External) and catalog.legacy_name(ancestor.dotted):
                site = Site(place, built.node.name, is_subclass=True)
                self._facts.sites.setdefault(place.node, site)

        built.ancestry.watch(inherit)
        self._members.held(built, "__init__").watch(initialize)

    def _fill_fields(self, built: Class, arguments: Arguments, place: Place) -> None:
        """Construct a dataclass or a pydantic model."""
        escape = Escape("passed", *place)
        given = dict(arguments.keywords)
        unplaced = [*arguments.positional, *arguments.starred, *arguments.spread]
        if built.is_row or (built.is_record and not built.node.bases):
            given.update(zip(built.declared, arguments.positional))
            unplaced = unplaced[len(arguments.positional) :]
        for cell in unplaced:
            self._heap.escape(cell, escape)
            for name in built.declared:
                if name not in given:
                    built.fields[name].add(UNKNOWN)
        for name, cell in given.items():
            built.fields[name].take(cell)
            if name not in built.declared:
                self._heap.escape(cell, escape)

        def check(ancestor: Value) -> None:
            if may_use_fields(ancestor, built):
                for cell in given.values():
                    self._heap.escape(cell, escape)

        built.ancestry.watch(check)

    def _build(self, site: Site, arguments: Arguments) -> Site:
        first = self._facts.sites.setdefault(site.place.node, site)
        if vars(first) != vars(site):
            self._facts.escapes.setdefault(first, Escape("inspected", *site.place))

        def hold(part: Site) -> None:
            self._facts.holdings[first, part] = None

        for cell in arguments.cells():
            self._hand_over(cell, site.place, hold)
        return first

    def compose(self, cell: Cell, place: Place) -> None:
        """Note that the chains in a cell become parts of a Runnable."""
        self._hand_over(cell, place, lambda site: self._facts.composed.setdefault(site, place))

    def _hand_over(
        self, cell: Cell, place: Place, take: Callable[[Site], object], lose: Watcher | None = None
    ) -> None:
        """Give each chain in a cell to `take`, however deep in containers, and lose the rest."""
        seen: set[Value] = set()
        lose = lose or partial(self._heap.lose, Escape("passed", *place))

        def hand_over(value: Value) -> None:
            if isinstance(value, Chain):
                take(value.site)
            elif not isinstance(value, Box):
                lose(value)
            elif value not in seen:
                seen.add(value)
                value.items.watch(hand_over)

        cell.watch(hand_over)

    def _call_unseen(self, callee: Value, arguments: Arguments, place: Place, result: Cell) -> None:
        name = last_name(place.node)
        call = place.node if isinstance(place.node, ast.Call) else None
        is_made = isinstance(callee, External) and catalog.is_langchain(callee.dotted)
        if name == "bind":
            result.add(Made("langchain_core.runnables.RunnableBinding", call, name))
        elif isinstance(callee, External):
            name = catalog.class_name(callee.dotted)
            result.add(Made(callee.dotted, call) if is_made else Foreign(callee.dotted))
        else:
            result.add(UNKNOWN)
        escape = Escape("passed", *place)
        if isinstance(callee, Method):
            self._heap.lose(escape, callee.owner)

        def lose(value: Value) -> None:
            if not (isinstance(value, ChainMethod) and name in ONE_ARGUMENT_CALLERS):
                self._heap.lose(escape, value)
                if isinstance(value, ChainMethod) and is_made:
                    self._facts.method_calls[value.place].add("described")

        for cell in arguments.cells():
            if name in COMPOSERS and isinstance(callee, External):
                self.compose(cell, place)
            elif is_made:  # LangChain may use what a list holds, but leaves the list as it is
                self._hand_over(cell, place, lambda site: lose(Chain(site)), lose)
            else:
                cell.watch(lose)


def _positional_names(callee: Function | Bound) -> list[str]:
    signature = (callee.function if isinstance(callee, Bound) else callee).node.args
    names = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    return names[isinstance(callee, Bound) :]


def _gives_text(method: ChainMethod) -> bool:
    site = method.chain.site
    return (
        last_name(method.place.node) in TEXT_CALLS
        and site.name in ("LLMChain", "ConversationChain", "RetrievalQA", "load_summarize_chain")
        and site.options.keys().isdisjoint({"output_parser", None})
    )
