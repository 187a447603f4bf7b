"""Splits a folder of unrelated programs, so that doubt about one does not spread to the others."""

from __future__ import annotations

import os
from collections import defaultdict

from ..groups import Groups
from .project import Module, Project


def partition(whole: Project) -> list[Project]:
    """Keep together what lies under one folder of modules, and what imports join."""
    folders = {module.folder for module in whole.modules.values()}
    zones: dict[str, list[Module]] = defaultdict(list)
    for module in whole.modules.values():
        zones[_zone(module.folder, folders)].append(module)
    if len(zones) <= 1:
        return [whole]
    groups: Groups[str] = Groups()
    zones_under = defaultdict(list)
    for zone in zones:
        for folder in _upwards(zone):
            zones_under[folder].append(zone)
    for zone, modules in zones.items():
        for module in modules:
            for stem in whole.imported_by(module):
                under = zones_under.get(stem) or [_zone(os.path.dirname(stem), folders)]
                groups.join([zone, *under])
    parts: dict[str, list[Module]] = defaultdict(list)
    for zone, modules in zones.items():
        parts[groups.leader(zone)] += modules
    return [Project(modules, whole.root) for modules in parts.values()]


def _zone(folder: str, folders: set[str]) -> str:
    """Return the outermost of `folders` that holds `folder`."""
    return next((outer for outer in reversed(_upwards(folder)) if outer in folders), folder)


def _upwards(folder: str) -> list[str]:
    found = [folder]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found
