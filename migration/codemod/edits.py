"""What planning decides and the rewrites carry out. Nothing here needs LibCST."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import NamedTuple

from .analysis.values import Place

BUILDERS = "chainkeep.migration.builders"


class Name(NamedTuple):
    """A name that new code imports."""

    module: str
    name: str


RUNNABLE = Name("langchain_core.runnables", "Runnable")
PASSTHROUGH = Name("langchain_core.runnables", "RunnablePassthrough")
PICK = Name("langchain_core.runnables", "RunnablePick")
LAMBDA = Name("langchain_core.runnables", "RunnableLambda")
TO_TEXT = Name("langchain_core.output_parsers", "StrOutputParser")
TEMPLATE = Name("langchain_core.prompts", "PromptTemplate")
ITEMGETTER = Name("operator", "itemgetter")


class Key(NamedTuple):
    """An output key: its text, or else the chain's attribute that holds it at run time."""

    text: str | None
    attribute: str = ""


@dataclass(frozen=True)
class Edit:
    place: Place


@dataclass(frozen=True)
class Rename(Edit):
    """Build `new` with the same arguments."""

    new: Name
    factory: str | None = None
    is_checked: bool = False


@dataclass(frozen=True)
class Retype(Edit):
    """Replace a class in an annotation, or as a base."""

    old: str
    new: Name


@dataclass(frozen=True)
class ModelPipe(Edit):
    """`prompt | llm | parser`, which gives a dict if there is a key to assign it to."""

    assign_to: str | None


@dataclass(frozen=True)
class SimplePipe(Edit):
    """`first | second`. With keys, it takes a dict and gives one."""

    strips: bool
    keys: tuple[str, str] | None


@dataclass(frozen=True)
class KeyedPipe(Edit):
    """Steps that each add to a dict. A step without a key gives the whole dict itself."""

    keys: tuple[str | None, ...]
    pick: tuple[str, ...] | None


@dataclass(frozen=True)
class Invoke(Edit):
    """Call `invoke` or `ainvoke` in place of a legacy method."""

    method: str
    replaces_method: bool  # or else the chain itself is called
    given: ast.expr | None  # the one argument to pass on, or None to gather the keywords
    wrap_in: str | None = None  # the key to put it under
    unwraps: bool = False  # whether to pass on only the value of a dict display
    config: tuple[str, ...] = ()  # the keywords that go into `config`
    keeps: tuple[str, ...] = ()  # the keywords that stay
    pick: Key | None = None
    spreads_dict: bool = False  # whether a lone `**value` is certainly a dict


@dataclass(frozen=True)
class Result(Edit):
    """Get from the new call's result what the old call gave."""

    key: Key | None = None
    wrap_in: str | None = None
    parses: bool = False  # with the prompt's parser


@dataclass(frozen=True)
class Unindex(Edit):
    """Drop the `["text"]` after a call that now gives the text itself."""


@dataclass(frozen=True)
class MethodValue(Edit):
    """Replace `chain.run` where it is handed on as a function."""

    method: str


@dataclass(frozen=True)
class Wrap(Edit):
    """Replace `chain.method` by `function(chain<inner>)<outer>`."""

    function: Name
    inner: str = ""
    outer: str = ""


@dataclass(frozen=True)
class EachRow(Edit):
    """Replace `chain.apply(rows)` by a comprehension."""
