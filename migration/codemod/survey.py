"""Reads a project, and reports on the chains in the part of it that was asked for."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection
from pathlib import Path

from .analysis import analyse
from .analysis.project import Module
from .analysis.values import Site
from .catalog import may_name_chain
from .files import Source, UnreadableSource, discover, project_root, read
from .planning import ADVICE, Obstacle, Plan, Planner
from .planning.literals import flag
from .report import Remark, Report, SiteReport, Spot

# Called with a stage's name, the files that it has done, and how many there may be.
Progress = Callable[[str, int, int], None]

VERBOSE = (
    "verbose=True is dropped, since plain LCEL prints nothing. To see each prompt and reply, "
    "start the program with `chainkeep run`, or call langchain_core.globals.set_debug(True)."
)


def no_progress(stage: str, done: int, total: int) -> None:
    pass


def scan(path: Path, progress: Progress = no_progress) -> Report:
    """Say what `migrate` would do with each chain at or under `path`."""
    survey = Survey(path, progress)
    return survey.report(survey.plan())


class Survey:
    def __init__(self, path: Path, progress: Progress) -> None:
        self.root = project_root(path)
        self.selected = set(discover(path))
        self.sources: dict[Path, Source] = {}
        self.locked: dict[Path, Obstacle] = {}
        self._unreadable: dict[Path, str] = {}
        is_whole = self.root == path.resolve()
        paths = sorted(self.selected.union(() if is_whole else discover(self.root)))
        for done, file in enumerate(paths):
            progress("reading", done, len(paths))
            try:
                self.sources[file] = read(file)
            except UnreadableSource as error:
                self._unreadable[file] = str(error)
        self.texts = {file: source.text for file, source in self.sources.items()}
        analysed = iter(range(len(paths)))
        self.facts = analyse(
            self.texts,
            self.root,
            lambda _: progress("analysing", next(analysed), len(paths)),
            may_name_chain,
        )
        self._planner = Planner(self.facts)

    def plan(self, chosen: Collection[Site] | None = None) -> Plan:
        return self._planner.plan(self._lock, chosen)

    def _lock(self, module: Module) -> Obstacle | None:
        if module.tree is None:
            return Obstacle("unread-file", "its file could not be read to the end", module)
        if module.path not in self.selected:
            return Obstacle("not-selected", "it is built or used outside the given path", module)
        return self.locked.get(module.path)

    def spot(self, path: Path, line: int | None) -> Spot:
        is_placed = line is not None and path in self.sources
        return Spot(path, *self.sources[path].locate(line or 1)) if is_placed else Spot(path)

    def report(self, plan: Plan) -> Report:
        report = Report(len(self.selected), unread=self._unread())
        for site, (name, why) in plan.decisions.items():
            if site.place.module.path in self.selected:
                report.sites.append(entry := self._entry(site, name, why))
                if name == "lcel" and flag(self.facts, site.options.get("verbose")) is not False:
                    report.notes.append(Remark(entry.spot, "verbose", VERBOSE))
        rebased = {
            site.own_class.node
            for site, (name, _) in plan.decisions.items()
            if site.own_class and name != "kept"
        }
        for node, (module, base) in self.facts.subclasses.items():
            if module.path in self.selected:
                report.sites.append(self._subclass(module, node, base, node in rebased))
        report.sites.sort(key=lambda site: _order(site.spot))
        report.notes.sort(key=lambda note: _order(note.spot))
        return report

    def _entry(self, site: Site, plan: str, why: Obstacle) -> SiteReport:
        spot = self.spot(site.place.module.path, site.call.lineno)
        cause = self.spot(why.module.path, why.line) if why.module else spot
        faults = tuple(map(str, self._planner.shapes.faults(site)))
        elsewhere = None if cause == spot else cause
        name, advice = site.own_class.node.name if site.own_class else site.name, ADVICE[why.code]
        return SiteReport(spot, name, plan, why.code, why.detail, elsewhere, advice, faults)

    def _subclass(self, module: Module, node: ast.ClassDef, base: str, moves: bool) -> SiteReport:
        spot, detail = self.spot(module.path, node.lineno), f"it defines a subclass of {base}"
        plan, code = ("builder", "own-class") if moves else ("kept", "subclass")
        return SiteReport(spot, node.name, plan, code, detail, None, ADVICE[code])

    def _unread(self) -> list[Remark]:
        found = []
        for path in sorted(self.selected):
            if path in self._unreadable:
                found.append(Remark(Spot(path), "unreadable", self._unreadable[path]))
                continue
            module = self.facts.modules[path]
            if error := module.error if module.is_notebook else module.syntax_error():
                found.append(Remark(Spot(path), "does-not-parse", error))
            for line, cause in self.sources[path].skipped.items():
                found.append(Remark(self.spot(path, line), "cell-not-read", cause))
        return found


def _order(spot: Spot | None) -> tuple[str, int, int]:
    return (str(spot.path), spot.cell or 0, spot.line or 0) if spot else ("", 0, 0)
