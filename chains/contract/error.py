"""ContractError, and the phrases that its messages share."""

import difflib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Optional

MOST_KEYS_LISTED = 20
LONGEST_KEY_SHOWN = 60


class ContractError(ValueError):
    """A chain is wired wrongly, or a run broke the keys that it declared."""

    def __init__(self, message: str, step: str = "", keys: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.step = step
        self.keys = list(keys)


@dataclass(frozen=True)
class Fault:
    step: str
    keys: Sequence[str]
    problem: str
    advice: Sequence[Optional[str]] = ()
    stock_refuses: bool = False  # whether stock LangChain, too, fails when the chain is built

    def __str__(self) -> str:
        return sentence(self.step, self.problem, *self.advice)

    def error(self) -> ContractError:
        return ContractError(str(self), self.step, self.keys)


def sentence(step: str, problem: str, *advice: Optional[str]) -> str:
    return "\n  ".join([f"{step} {problem}", *filter(None, advice)])


def quoted(keys: Collection[str]) -> str:
    return _bounded((repr(_short(key)) for key in keys), len(keys))


def listed(keys: Collection[str]) -> str:
    return _bounded((repr(_short(key))[1:-1] for key in keys), len(keys)) or "nothing"


def kind_of(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"


def nearest(key: str, candidates: Iterable[str]) -> Optional[str]:
    by_folded = {str(candidate).casefold(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(key.strip().casefold(), by_folded, n=1, cutoff=0.7)
    return by_folded[matches[0]] if matches else None


def did_you_mean(key: str, candidates: Iterable[str]) -> Optional[str]:
    near = nearest(key, candidates)
    return None if near is None else f"Did you mean {quoted([near])}?"


def _short(key: str) -> str:
    text = str(key)
    return text if len(text) <= LONGEST_KEY_SHOWN else text[:LONGEST_KEY_SHOWN] + "..."


def _bounded(names: Iterable[str], count: int) -> str:
    shown = ", ".join(islice(names, MOST_KEYS_LISTED))
    return shown if count <= MOST_KEYS_LISTED else f"{shown} and {count - MOST_KEYS_LISTED} more"
