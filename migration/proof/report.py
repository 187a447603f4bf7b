"""The verdict of `compare`."""

from dataclasses import dataclass, field
from typing import Optional

from ...callbacks.text import printable, shorten
from .differences import Difference, count

_ROUTES_SHOWN = 20


@dataclass(repr=False)
class Report:
    """True if the two chains did the same. Its text is the verdict."""

    inputs: int = 0  # how many were run: a comparison stops at the first difference
    requests: int = 0
    difference: Optional[Difference] = None
    untaken_routes: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def same(self) -> bool:
        return self.difference is None

    def __bool__(self) -> bool:
        return self.same

    def __str__(self) -> str:
        if self.difference:
            shown = self.difference.describe(("legacy", "candidate"))
            return "\n".join([f"Different on input {self.inputs}: {shown}", *self.notes])
        lines = [
            f"Same on {count(self.inputs, 'input')} ({count(self.requests, 'model request')}). "
            "This holds for these inputs only."
        ]
        for router, routes in self.untaken_routes.items():
            names = [shorten(route, 60) for route in routes[:_ROUTES_SHOWN]]
            if len(routes) > _ROUTES_SHOWN:
                names.append(f"and {len(routes) - _ROUTES_SHOWN:,} more")
            lines.append(f"Routes never taken in {router}: {', '.join(names)}")
        return printable("\n".join(lines + self.notes))

    __repr__ = __str__
