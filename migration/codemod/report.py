"""What `scan` and `migrate` tell their user."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .files import Change


class Spot(NamedTuple):
    path: Path
    line: int | None = None
    cell: int | None = None


@dataclass(frozen=True)
class SiteReport:
    spot: Spot
    name: str  # of the class or loader
    plan: str  # "lcel", "builder", "wrapper" or "kept"
    reason: str  # a stable code
    detail: str = ""
    cause: Spot | None = None  # the use that decides it
    advice: str = ""
    faults: tuple[str, ...] = ()


class Remark(NamedTuple):
    spot: Spot | None
    code: str
    message: str


@dataclass
class Report:
    files: int = 0
    sites: list[SiteReport] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    unread: list[Remark] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)

    @property
    def plans(self) -> Counter[str]:
        return Counter(site.plan for site in self.sites)
