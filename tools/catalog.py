"""Look up objects in the survey of one LangChain line."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

from survey import PACKAGES


def plain(module: str) -> str:
    return re.sub(r"^langchain_classic\b", "langchain", module)


def modern(module: str) -> str:
    return re.sub(r"^langchain\b", "langchain_classic", module)


class Entry:
    """One object. `origin` is the module that defines it, and `home` its shortest public one."""

    def __init__(self, found: dict[str, Any]) -> None:
        self.name: str = found["name"]
        self.kind: str = found["kind"]
        self.paths: dict[str, dict[str, bool]] = found["paths"]
        self.uses: list[int] = found["uses"]
        self.defaults: dict[str, Any] = found.get("defaults", {})
        self.wording: str = found.get("wording", "")
        self.replacement: str = found.get("replacement", "")
        self.offered = [module for module, path in self.paths.items() if path["offers"]]
        self.origin: str = min(self.paths, key=self._rank_as_origin)
        parents = [m for m in self.offered if "." in m and self.origin.startswith(m + ".")]
        package = self.origin.partition(".")[0]
        if package in self.offered and not self.warns(package):
            parents.append(package)
        self.home: str = min([self.origin, *(m for m in parents if not self.warns(m))], key=len)

    def warns(self, module: str) -> bool:
        """Tell whether `module` only forwards the name, with a deprecation warning."""
        package, _, inner = plain(module).partition(".")
        is_own = bool(inner) and plain(self.origin).startswith("langchain.")
        return self.paths[module]["lazy"] and package == "langchain" and not is_own

    def _rank_as_origin(self, module: str) -> tuple[bool, bool, int, bool, int]:
        path, package = self.paths[module], PACKAGES.index(module.partition(".")[0])
        return not path["defines"], path["lazy"], package, not path["offers"], -len(module)


class Catalog:
    def __init__(self, survey: dict[str, Any]) -> None:
        self.modules = set(survey["modules"])
        self.entries = [Entry(found) for found in survey["objects"]]
        self._by_path = {(module, e.name): e for e in self.entries for module in e.paths}
        self._by_name: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self._by_name[entry.name].append(entry)

    def at(self, module: str, name: str) -> Entry | None:
        return self._by_path.get((module, name)) or self._by_path.get((modern(module), name))

    def namesake(self, module: str, name: str) -> Entry | None:
        """Return the one object that a name which left `module` can have become."""
        words = set(module.split(".")[1:]) - {"base", "prompt", "prompts", "utils", "tool"}
        is_class = bool(re.match("[A-Z].*[a-z]", name))

        def shared(entry: Entry) -> int:
            return max(len(words.intersection(path.split("."))) for path in entry.paths)

        # Many modules have a PROMPT or a `load`, so those need a likeness in the path too.
        least = 0 if is_class else len(words) if name.isupper() else len(words) // 2
        found = [
            entry
            for entry in self._by_name.get(name, ())
            if shared(entry) >= least
            and (is_class or shared(entry))
            and (entry.paths[entry.origin]["defines"] or module.endswith(entry.origin))
        ]
        best = [entry for entry in found if shared(entry) == max(map(shared, found))]
        return best[0] if len(best) == 1 else None

    def partner(self, entry: Entry | None) -> Entry | None:
        """Return langchain-openai's class for one of langchain-community's OpenAI classes."""
        if entry and re.fullmatch(r"langchain_community\.\w+\.(azure_)?openai", entry.origin):
            return self.at("langchain_openai", entry.name)
        return None

    def reached_from(self, entry: Entry) -> list[Entry]:
        """Return `entry` and all that its code names, directly or not, outside langchain-core."""
        reached = [entry]
        for user in reached:
            if user is entry or not user.origin.startswith("langchain_core"):
                reached += [self.entries[n] for n in user.uses if self.entries[n] not in reached]
        return reached
