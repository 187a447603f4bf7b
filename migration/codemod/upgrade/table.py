"""Where each LangChain name lives on each line. tools/derive_table.py writes table.json."""

from __future__ import annotations

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

LINES = ("0.1", "0.2", "0.3", "1")
STAYS, CLASSIC = "=", "c"
PACKAGE = re.compile(r"langchain(_(classic|community|core|experimental|openai|text_splitters))?\b")


class Row(NamedTuple):
    origin: str
    kind: str
    destinations: list[Any]


@cache
def section(title: str) -> dict[str, Any]:
    return dict(_table()[title])


def since(line: str, first: str) -> bool:
    return LINES.index(line) >= LINES.index(first)


def covers(module: str) -> bool:
    """Tell whether `module` is in one of the packages that the table describes."""
    return PACKAGE.match(module) is not None


def canonical(module: str, name: str) -> str | None:
    """Return the one dotted path of a LangChain name, whichever release's path imports it.

    It is where 0.1.20 defines the name, such as `langchain.chains.llm.LLMChain`.
    """
    row = _row(module, name)
    return f"{row.origin}.{name}" if row else None


def kind(module: str, name: str) -> str:
    """Return what sort of class a name is, or "" if it is not a pydantic class or a handler.

    The sorts are chat, llm, model (either), retriever, tool, store, handler, prompt and pydantic.
    """
    row = _row(module, name)
    return row.kind if row else ""


def destination(module: str, name: str, line: str) -> str | None:
    """Return the module to import `name` from on `line`, or None if there is none."""
    row = _row(module, name)
    place = row.destinations[LINES.index(line)] if row else None
    if place is None:
        return None
    if place == STAYS:
        return module if line == "1" else _plain(module)
    found = module if place == CLASSIC else _modules()[place]
    return _classic(found) if line == "1" else found


def is_module(module: str) -> bool:
    """Tell whether any release had this module."""
    return _plain(module) in section("modules")


def names_module(package: str, name: str) -> bool:
    """Tell whether `from package import name` gives a module."""
    return is_module(f"{package}.{name}") and not offers(package, name)


def module_on(module: str, line: str, *, classic: bool = False) -> str | None:
    """Return what `module` is called on `line`. With `classic`, prefer langchain-classic's."""
    flags = section("modules").get(_plain(module), "----")
    stays = flags[LINES.index(line)] == STAYS
    if line == "1" and CLASSIC in flags and (classic or not stays or module != _plain(module)):
        return _classic(module)
    return _plain(module) if stays else None


def offers(module: str, name: str) -> bool:
    """Tell whether some release offered `name` in this very module."""
    return _listed_row(module, name) is not None


@cache
def _table() -> Any:
    return json.loads(Path(__file__).with_name("table.json").read_bytes())


@cache
def _modules() -> list[str]:
    return list(section("modules"))


def _listed_row(module: str, name: str) -> Row | None:
    module = _plain(module)
    for origin, sort, destinations, modules in section("names").get(name, ()):
        if any(_modules()[number] == module for number in modules):
            return Row(_modules()[origin], sort, destinations)
    return None


@cache
def _row(module: str, name: str) -> Row | None:
    if not covers(module):
        return None
    if row := _listed_row(module, name):
        return row
    # Editors import a class from any module that happens to use it.
    origins = {_modules()[origin] for origin, *_ in section("names").get(name, ())}
    origins = {origin for origin in origins if origin.startswith("langchain_core")} or origins
    if len(origins) != 1 or not is_module(module) or not re.match("[A-Z].*[a-z]", name):
        return None
    (origin,) = origins
    if row := _listed_row(origin, name):
        parent = origin.rpartition(".")[0]
        own = _modules().index(parent if "." in parent and offers(parent, name) else origin)
        return row._replace(
            destinations=[own if place in (STAYS, CLASSIC) else place for place in row.destinations]
        )
    return None


def _plain(module: str) -> str:
    return re.sub(r"^langchain_classic\b", "langchain", module)


def _classic(module: str) -> str:
    return re.sub(r"^langchain\b", "langchain_classic", module)
