"""`CHAINKEEP_CASES=10000 pytest tests/migration/test_random_chains.py` makes the long run."""

import os
from collections import Counter

import pytest

from chainkeep.chains import ContractError
from support.random_chains import Design, inputs_for
from support.twins import CALLS, WAYS, Scene

CASES = int(os.environ.get("CHAINKEEP_CASES", "100"))

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def outcomes(seed, ways, *, wrap):
    """Return the type of each result of a seed's chain, having checked that `ways` agree."""
    case = Design(seed, wrap=wrap), inputs_for(seed), CALLS[seed % len(CALLS)]
    expected = Scene().play(*case)
    for way in ways:
        assert Scene(way).play(*case) == expected, f"seed {seed}, {way}"
    return [result if isinstance(result, type) else dict for result in expected["results"]]


def test_stock_chains_their_conversions_and_the_builders_agree():
    seen = Counter(each for seed in range(CASES) for each in outcomes(seed, WAYS, wrap=False))
    print(seen)
    assert seen[dict] > 1.5 * CASES
    assert seen[ValueError]
    assert seen[OSError] + seen[TimeoutError]  # which only a planted failure raises


def test_trees_of_wrappers_and_stock_chains_agree_with_their_conversions():
    seen = Counter()
    for seed in range(CASES):
        try:
            seen.update(outcomes(seed, ["to_lcel"], wrap=True))
        except ContractError:  # a wrapper refused the design
            seen["refused"] += 1
    print(seen)
    assert seen[dict] > CASES
