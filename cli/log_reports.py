"""Print what `logs stats` and `logs diff` found."""

from itertools import takewhile
from operator import eq
from typing import Any, Optional

from rich.cells import cell_len

from ..callbacks.reader.diff import Difference
from ..callbacks.reader.outline import is_plumbing
from ..callbacks.reader.wording import duration
from ..callbacks.text import printable
from .tree import one_line

_CONTEXT = 200  # characters shown on each side of the first that differs


def print_stats(summary: dict[str, list[dict[str, Any]]], *, fold: bool) -> None:
    rows = [
        [
            " ".join(filter(None, [step["name"], step["model"]])),
            f"{step['calls']:,}",
            f"{step['error_rate']:.1%}",
            duration(step["p50_ms"]) or "-",
            duration(step["p95_ms"]) or "-",
            *(
                "-" if n is None else f"{n:,}"
                for n in (step["input_tokens"], step["output_tokens"])
            ),
            f"{step['unfinished']:,} never ended" if step["unfinished"] else "",
        ]
        for step in summary["steps"]
        if step["top_level_calls"] or not (fold and is_plumbing(step["name"]))
    ]
    if rows:
        _print_table([["step", "calls", "errors", "p50", "p95", "tokens in", "out", ""], *rows])
    for router in summary["routers"]:
        counts = ", ".join(
            f"{name} {router[name]:,}" for name in ("decisions", "retries", "fallbacks")
        )
        print(f"\n{one_line(router['name'])}: {counts}")
        _print_table(
            [
                [f"  {route['destination']}", f"{route['count']:,}", f"{route['share']:.1%}"]
                for route in router["routes"]
            ]
        )


def print_difference(difference: Optional[Difference], left: str, right: str) -> None:
    print(f"- {one_line(left)}\n+ {one_line(right)}\n")
    if difference is None:
        print("No difference in steps, prompts, replies or outputs.")
        return
    path = [name for name in difference.path[1:-1] if not is_plumbing(name)]
    place = " > ".join([*difference.path[:1], *path, *difference.path[1:][-1:]])
    print(one_line(f"First difference: {difference.what}{' in ' if place else ''}{place}"))
    same = sum(takewhile(bool, map(eq, difference.left, difference.right)))
    start, end = max(same - _CONTEXT, 0), same + _CONTEXT
    texts = [difference.left, difference.right]
    only_spacing = texts[0].split() == texts[1].split()
    if only_spacing:
        print("Only the white space differs.")
    for sign, text in zip("-+", texts):
        excerpt = "…" * (start > 0) + text[start:end] + "…" * (len(text) > end)
        for line in printable(repr(excerpt) if only_spacing else excerpt).split("\n"):
            print(sign, line)


def _print_table(rows: list[list[str]]) -> None:
    """Names are never wrapped or cut, as rich's own tables would in a narrow terminal."""
    rows = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows)]
    for name, *figures in rows:
        cells = [figure.rjust(width) for figure, width in zip(figures, widths[1:])]
        print("  ".join([name + " " * (widths[0] - cell_len(name)), *cells]).rstrip())
