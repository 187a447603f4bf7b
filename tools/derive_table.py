"""Derive migration/codemod/upgrade/table.json from the published LangChain packages.

    python tools/derive_table.py SCRATCH_FOLDER

It needs uv and Python 3.10 or later. A second run reuses what is in the folder.
"""

from __future__ import annotations

import json
import re
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from catalog import Catalog, Entry, modern, plain
from releases import LINES, early_names, survey_lines

TABLE = Path(__file__).resolve().parents[1] / "migration/codemod/upgrade/table.json"
STAYS, CLASSIC = "=", "c"


def find(module: str, name: str, line: str, catalogs: dict[str, Catalog]) -> Entry | None:
    """Return the object on `line` that an import means, whichever release it was written for."""
    catalog = catalogs[line]
    if entry := catalog.at(module, name):
        return entry
    known = [entry for other in catalogs.values() if (entry := other.at(module, name))]
    for entry in known:
        for path in (entry.origin, *entry.offered):
            if found := catalog.at(plain(path), name):
                return found
    return catalog.namesake(module, name)


def destination(module: str, name: str, line: str, catalogs: dict[str, Catalog]) -> str | None:
    """Return the module to import from on `line`, or STAYS, or CLASSIC, or None if it is gone."""
    catalog = catalogs[line]
    entry = find(module, name, line, catalogs)
    partner = catalog.partner(entry or find(module, name, "0.3", catalogs))
    if partner and line != "0.1":
        return partner.home
    if entry is None:
        return None
    if module in entry.paths and (line == "0.1" or not entry.warns(module)):
        return STAYS
    twin = modern(module)
    if entry.home.startswith("langchain_classic") and twin in entry.paths and not entry.warns(twin):
        return CLASSIC
    return plain(entry.home)


def names_table(early: dict[str, set[str]], catalogs: dict[str, Catalog]) -> dict[str, Any]:
    """Return rows of [origin, kind, destination on each line, modules], by name."""
    paths = {(module, name) for module, names in early.items() for name in names}
    for catalog in catalogs.values():
        paths |= {(plain(module), e.name) for e in catalog.entries for module in e.paths}
    groups: dict[str, dict[Any, list[str]]] = defaultdict(lambda: defaultdict(list))
    for module, name in sorted(paths):
        found = [entry for line in LINES if (entry := find(module, name, line, catalogs))]
        # The origin on the oldest line is the path that legacy code and its docs know.
        origin = origin_of(found[0], catalogs) if found else module
        places = tuple(destination(module, name, line, catalogs) for line in LINES)
        groups[name][origin, found[-1].kind if found else "", places].append(module)
    return {
        name: [[*key, modules] for key, modules in groups[name].items()] for name in sorted(groups)
    }


def origin_of(entry: Entry, catalogs: dict[str, Catalog]) -> str:
    oldest = (find(plain(entry.origin), entry.name, line, catalogs) for line in LINES)
    return plain(next(filter(None, oldest)).origin)


def successors_table(catalogs: dict[str, Catalog]) -> dict[str, str]:
    """Return the class in another package that LangChain names for each one that it removed."""
    return {
        f"{origin_of(entry, catalogs)}.{entry.name}": entry.replacement
        for catalog in catalogs.values()
        for entry in catalog.entries
        if entry.replacement and not destination(entry.origin, entry.name, "1", catalogs)
    }


def defaults_table(catalogs: dict[str, Catalog]) -> dict[str, Any]:
    """Return, by model class, each sampling default that is not the same on every line."""
    table: dict[str, Any] = {}
    for entry in catalogs["0.1"].entries:
        for field in ("temperature", "top_p", "top_k", "max_tokens"):
            if entry.defaults.get(field) is None:
                continue
            values = []
            for line, catalog in catalogs.items():
                found = find(entry.origin, entry.name, line, catalogs) or entry
                found = catalog.partner(found) or found if line != "0.1" else found
                values.append(found.defaults.get(field, entry.defaults[field]))
            if len(set(values)) > 1:
                table.setdefault(f"{entry.origin}.{entry.name}", {})[field] = values
    return table


def prompts_table(catalogs: dict[str, Catalog]) -> dict[str, Any]:
    """Return each prompt whose wording changed, with its editions and the names that reach it."""
    oldest = catalogs["0.1"]

    @cache
    def editions(entry: Entry) -> list[int]:
        found = [find(entry.origin, entry.name, line, catalogs) for line in LINES]
        texts = [(other and other.wording) or entry.wording for other in found]
        return [texts.index(text) for text in texts]

    table: dict[str, Any] = {}
    for user in oldest.entries:
        for prompt in oldest.reached_from(user):
            path = f"{prompt.origin}.{prompt.name}"
            if re.search("(?i)prompt|instructions", path) and any(editions(prompt)):
                row = table.setdefault(path, [editions(prompt), []])
                row[1].append(f"{user.origin}.{user.name}")
    return dict(sorted(table.items()))


def build(folder: Path) -> dict[str, dict[str, Any]]:
    early = early_names(folder)
    catalogs = {line: Catalog(found) for line, found in survey_lines(folder, early).items()}
    known = set(early).union(*(map(plain, catalog.modules) for catalog in catalogs.values()))
    numbers = {module: number for number, module in enumerate(sorted(known))}
    modules = {
        module: "".join(STAYS if module in c.modules else "-" for c in catalogs.values())
        + CLASSIC * (module != modern(module) in catalogs["1"].modules)
        for module in numbers
    }

    def numbered(value: Any) -> Any:
        is_list = isinstance(value, (list, tuple))
        return [numbered(item) for item in value] if is_list else numbers.get(value, value)

    return {
        "modules": modules,
        "names": {name: numbered(rows) for name, rows in names_table(early, catalogs).items()},
        "successors": successors_table(catalogs),
        "defaults": defaults_table(catalogs),
        "prompts": prompts_table(catalogs),
    }


def dump(table: dict[str, dict[str, Any]]) -> str:
    """Write an entry a line."""
    sections = []
    for title, entries in table.items():
        rows = (json.dumps({key: row}, separators=(",", ":"))[1:-1] for key, row in entries.items())
        sections.append(f'"{title}":{{\n' + ",\n".join(rows) + "\n}")
    return "{" + ",\n".join(sections) + "}\n"


if __name__ == "__main__":
    TABLE.write_text(dump(build(Path(sys.argv[1]))), encoding="utf-8")
