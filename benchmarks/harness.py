"""Times our code beside a peer in the same run, since only ratios carry between machines."""

import time
from collections.abc import Callable
from typing import NamedTuple, Optional


class Ratio(NamedTuple):
    measure: str
    peer: str
    ours: float  # seconds
    theirs: float
    limit: Optional[float] = None  # the most that ours / theirs should be


def best_times(*jobs: Callable[[], object], rounds: int = 15, calls: int = 1) -> list[float]:
    """Return each job's seconds per call in its best round.

    The jobs take turns, so that a busy moment on the machine does not fall on one alone.
    """
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            for _ in range(calls):
                job()
            best[index] = min(best[index], (time.perf_counter() - start) / calls)
    return best
