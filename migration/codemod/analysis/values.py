"""What an expression can stand for. Each object stands for all that one place in the code makes."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .graph import Cell, Cells
    from .project import Module
    from .scopes import Scope


class Place(NamedTuple):
    module: Module
    node: ast.expr


# The small values are tuples, which hash fast. Where two would be equal, `tag` tells them apart.
Value = object
UNKNOWN: Value = object()


class Constant(NamedTuple):
    value: object


class Scalar(NamedTuple):
    """A computed string or number, and the expression that computes it."""

    node: ast.expr | None = None
    tag: str = "scalar"


SCALAR = Scalar()
NONE = Constant(None)


class External(NamedTuple):
    """A module, class or function from outside the project."""

    dotted: str
    tag: str = "external"


class Made(NamedTuple):
    """What a LangChain class or function returned, or a method of what one returned."""

    dotted: str
    call: ast.Call | None = None
    method: str | None = None


class Foreign(NamedTuple):
    """What any other outside class or function returned. It is unknown but for its origin."""

    dotted: str
    tag: str = "foreign"


# Data from outside the code. It, or a row of it, may be a dict with any keys.
_LOADERS = ("json.load", "json.loads", "yaml.load", "yaml.safe_load", "csv.DictReader")
LOADED = frozenset(map(Foreign, (*_LOADERS, "dataclasses.asdict")))


class Imported(NamedTuple):
    """A module of the project, or a folder of them."""

    stem: str  # its path, without `.py` or `/__init__.py`
    tag: str = "imported"


@dataclass(eq=False)
class Box:
    """A list, tuple, set, dict or generator."""

    is_dict: bool
    slots: Cells  # by constant key or position
    rest: Cell  # what may be under any key
    items: Cell  # all of the above
    keys: Cell
    literal: ast.expr | None = None  # the display that says all that it holds, until it is changed
    has_attributes: bool = False  # whether `box.name` reads a slot, as in a SimpleNamespace


class RowType(NamedTuple):
    """What `namedtuple` returns."""

    names: tuple[str, ...]
    tag: str = "row type"


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    module: Module
    parameters: dict[str, Cell]
    returned: Cell
    role: str = "function"  # or "method", "classmethod" or "property"
    annotations: dict[str, Cell] = field(default_factory=dict)
    varargs: Box | None = None
    kwargs: Box | None = None
    returns: list[Cell] = field(default_factory=list)  # of each `return`
    defaults: dict[str, Cell] = field(default_factory=dict)
    is_called: bool = False


@dataclass(eq=False)
class Class:
    node: ast.ClassDef
    scope: Scope
    bases: Cell
    family: Cell  # itself and its subclasses
    ancestry: Cell  # itself and every base, near or far
    fields: Cells  # of its instances
    is_record: bool = False  # whether its constructor is made from its annotations
    is_row: bool = False  # a NamedTuple
    declared: list[str] = field(default_factory=list)
    stored: set[str] = field(default_factory=set)  # by `self.name = ...`
    # For a subclass of LLMChain that adds only factories: where it names that base.
    swappable_base: Place | None = None
    inherits_members: bool = False  # whether anything is looked up in its bases
    is_called: bool = False


class Instance(NamedTuple):
    of: Class


class Super(NamedTuple):
    of: Class
    tag: str = "super"


class Method(NamedTuple):
    """An attribute of a value whose methods the analysis knows, not yet called."""

    owner: Value
    name: str


class Bound(NamedTuple):
    function: Function


@dataclass(eq=False)
class Site:
    """A call that builds a legacy chain."""

    place: Place
    name: str
    factory: str | None = None
    is_wrapper: bool = False  # imported from chainkeep
    is_subclass: bool = False
    own_class: Class | None = None  # the subclass that is called, where it adds only factories

    @property
    def call(self) -> ast.Call:
        assert isinstance(self.place.node, ast.Call)
        return self.place.node

    @property
    def options(self) -> dict[str | None, ast.expr]:
        """The call's keyword arguments. None is the key of one after `**`."""
        return {keyword.arg: keyword.value for keyword in self.call.keywords}


class Chain(NamedTuple):
    site: Site
    is_part: bool = False  # a chain that the site's chain built for itself
    via: ast.AST | None = None  # the call of the factory that returned it


class ChainMethod(NamedTuple):
    """`chain.run` and its like, as read at one place."""

    chain: Chain
    place: Place


class Arguments(NamedTuple):
    positional: list[Cell]
    starred: list[Cell]  # what follows the first `*`, in no known order
    keywords: dict[str, Cell]
    spread: list[Cell]  # the dicts after `**`

    def cells(self) -> list[Cell]:
        return [*self.positional, *self.starred, *self.keywords.values(), *self.spread]

    def then(self, later: Arguments) -> Arguments:
        """Return these arguments followed by others."""
        positional = self.positional + ([] if self.starred else later.positional)
        starred = self.starred + (later.positional if self.starred else []) + later.starred
        keywords = {**self.keywords, **later.keywords}
        return Arguments(positional, starred, keywords, self.spread + later.spread)


@dataclass(eq=False)
class Partial:
    """What `functools.partial` returns."""

    callee: Cell
    arguments: Arguments
