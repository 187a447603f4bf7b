"""Works out the new text of every file that a migration changes. It writes nothing."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from .analysis.project import Module
from .analysis.values import Site
from .catalog import may_name_chain
from .edits import Edit
from .files.lines import origins
from .planning import Obstacle
from .report import Remark, Report, SiteReport
from .rewrites import NotRewritable, rewrite
from .survey import Progress, Survey, no_progress
from .upgrade import upgrade
from .wrappers import tested_classes, to_wrappers, wrapper_module


class NoSuchChain(Exception):
    """No chain is built at a place that the user named."""


def migrate(
    path: Path,
    *,
    to: str = "lcel",
    target: str | None = "1",
    lines: Collection[tuple[int | None, int]] = (),
    progress: Progress = no_progress,
) -> Report:
    """Convert the chains at or under `path`, then upgrade those files for the line `target`.

    `lines` holds the cell and line of each chain to convert, where not all are wanted.
    """
    survey = Survey(path, progress)
    if to == "wrappers":
        report, texts = _wrap(survey)
    else:
        report, texts = _convert(survey, _chosen(survey, lines) if lines else None, progress)
    if target:
        progress("upgrading", 0, 1)
        converted = {**survey.texts, **texts}
        upgraded = upgrade(converted, survey.selected, target, survey.root)
        for file, text in upgraded.texts.items():
            if cause := _cannot_save(survey, file, text):
                report.notes.append(Remark(survey.spot(file, None), "not-upgraded", cause))
            else:
                texts[file] = text
        old_lines = {
            file: origins(survey.texts[file], converted[file])
            for file in {note.path for note in upgraded.notes}
            if file in texts
        }
        for where, line, code, message in upgraded.notes:
            if where in old_lines and line:
                line = old_lines[where].get(line, line)
            report.notes.append(Remark(survey.spot(where, line) if where else None, code, message))
    report.changes = [(survey.sources[file], text) for file, text in sorted(texts.items())]
    return report


def _convert(
    survey: Survey, chosen: set[Site] | None, progress: Progress
) -> tuple[Report, dict[Path, str]]:
    """A file that cannot be rewritten keeps its chains, which changes the plans of other files."""
    while True:
        plan, texts, locked = survey.plan(chosen), {}, len(survey.locked)
        by_module: dict[Module, list[Edit]] = {} if chosen else {m: [] for m in _idle(survey)}
        for edit in plan.edits:
            by_module.setdefault(edit.place.module, []).append(edit)
        for done, (module, planned) in enumerate(by_module.items()):
            progress("rewriting", done, len(by_module))
            try:
                texts[module.path] = rewrite(survey.facts, module, planned)
                cause = _cannot_save(survey, module.path, texts[module.path])
            except NotRewritable as error:
                cause = str(error)
            if cause:
                survey.locked[module.path] = Obstacle("not-rewritable", cause, module)
        if len(survey.locked) == locked:
            changed = {path: text for path, text in texts.items() if text != survey.texts[path]}
            return survey.report(plan), changed


def _idle(survey: Survey) -> list[Module]:
    """Return the files that may import a legacy class, and build none. Their imports are tidied."""
    busy = {site.place.module for site in survey.facts.sites.values()}
    modules = map(survey.facts.modules.get, sorted(survey.selected - survey.locked.keys()))
    return [m for m in modules if m and m not in busy and may_name_chain(m.text) and m.tree]


def _cannot_save(survey: Survey, path: Path, text: str) -> str | None:
    try:
        survey.sources[path].render(text)
    except ValueError as error:
        return str(error)
    return None


def _chosen(survey: Survey, lines: Collection[tuple[int | None, int]]) -> set[Site]:
    chosen = set()
    sites = [s for s in survey.facts.sites.values() if s.place.module.path in survey.selected]
    for cell, line in lines:
        found = {
            site
            for site in sites
            for number in range(site.call.lineno, (site.call.end_lineno or 0) + 1)
            if survey.spot(site.place.module.path, number)[1:] == (line, cell)
        }
        if not found:
            place = f"line {line}" + (f" of cell {cell}" if cell else "")
            raise NoSuchChain(f"no chain is built on {place}: `chainkeep scan` lists the places")
        chosen |= found
    return chosen


def _wrap(survey: Survey) -> tuple[Report, dict[Path, str]]:
    texts, tested = {}, {}
    for path in sorted(survey.selected & survey.texts.keys()):
        module = survey.facts.modules[path]
        if module.tree and "Chain" in module.text:
            tested[path] = tested_classes(survey.facts, module)
            text = to_wrappers(survey.facts, module, tested[path])
            if text != module.text and not _cannot_save(survey, path, text):
                texts[path] = text

    def entry(site: SiteReport) -> SiteReport:
        site = replace(site, cause=None, advice="")
        if site.reason in ("subclass", "own-class"):
            return replace(site, plan="kept", reason="subclass")
        if not wrapper_module(site.name):
            return replace(site, plan="kept", reason="no-wrapper", detail="it has no wrapper")
        if site.name in tested.get(site.spot.path, ()):
            detail = "its file tests for the class, and a stock chain would fail that test"
            return replace(site, plan="kept", reason="inspected", detail=detail)
        return replace(site, plan="wrapper", reason="exact", detail="")

    report = survey.report(survey.plan())
    return replace(report, sites=list(map(entry, report.sites)), notes=[]), texts
