"""RouteParser beside stock's parser and json_repair, and on the replies that cost it most."""

import json
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import json_repair

from chainkeep.chains._compat import LINE, legacy
from chainkeep.parsers import RouteParser
from chainkeep.parsers.statements import MAX_LENGTH

from .harness import Ratio, best_times

REPLIES = Path(__file__).parent.parent / "tests/parsers/route_replies.jsonl"
MEMORY_CAP = 64 * 2**20
OPEN_INPUT = '{"destination": "billing", "next_inputs": '

# A start, and what is repeated after it.
COSTLY = {
    "braces": ("", "{"),
    "empty objects": ("", "{}"),
    "open comments": ("", "{/*"),
    "prose": ("", "not billing "),
    "keys without braces": ("", "reason: a\n"),
    "reasoning blocks": ("", "<think></think>"),
    "stray quotes": (OPEN_INPUT, '"a'),
    "escapes": (OPEN_INPUT + '"\n', "\\n"),
    "list items": (OPEN_INPUT + "[", "1,"),
    "lines of prose": ('{"destination": "billing"}', "\nnot tech"),
    "comments": ("", " /* */"),
    "an open key": ('{"', "\\n"),
}


def attempt(read: Callable[[str], object], reply: str) -> None:
    with suppress(ValueError):
        read(reply)


def peak_bytes(job: Callable[[], object]) -> int:
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def typical() -> Iterator[Ratio]:
    rows = [json.loads(line) for line in REPLIES.read_bytes().splitlines()]
    stock = legacy("chains.router.llm_router.RouterOutputParser")()
    ours = [
        partial(RouteParser(r["destinations"]).decide, prompt=r.get("prompt", "")) for r in rows
    ]

    def read_all(readers: list[Callable[[str], object]]) -> None:
        for read, row in zip(readers, rows):
            attempt(read, row["reply"])

    peers = [[stock.parse] * len(rows), [json_repair.loads] * len(rows)]
    times = best_times(*(partial(read_all, readers) for readers in (ours, *peers)), rounds=40)
    mine, stocks, repairs = (seconds / len(rows) for seconds in times)
    yield Ratio("Mean reply", "RouterOutputParser", mine, stocks, 0.5 if LINE < (0, 2) else None)
    yield Ratio("Mean reply", "json_repair", mine, repairs, 1.0)


def at_the_limit() -> Iterator[Ratio]:
    """Linear time gives a ratio of 1, and quadratic time one of 10."""
    decide = RouteParser(["billing", "tech"]).decide
    for shape, (start, unit) in COSTLY.items():
        long, short = (
            partial(attempt, decide, start + unit * ((size - 100) // len(unit)) + '"}')
            for size in (MAX_LENGTH, MAX_LENGTH // 10)
        )
        peak = peak_bytes(long)
        if peak > MEMORY_CAP:
            raise MemoryError(f"A reply of {shape} took {peak:,} bytes.")
        whole, tenth = best_times(long, short, rounds=3)
        label = f"Longest reply of {shape} (peak {peak / 2**20:.1f} MiB)"
        yield Ratio(label, "ten of a tenth the length", whole, tenth * 10, 2.0)


def measure() -> Iterator[Ratio]:
    yield from typical()
    yield from at_the_limit()
