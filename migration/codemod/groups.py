"""Things that have been joined, directly or through others."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Groups(Generic[T]):
    def __init__(self) -> None:
        self._above: dict[T, T] = {}

    def leader(self, member: T) -> T:
        path = []
        while member in self._above:
            path.append(member)
            member = self._above[member]
        self._above.update(dict.fromkeys(path, member))
        return member

    def join(self, members: Iterable[T]) -> None:
        leaders = list(dict.fromkeys(map(self.leader, members)))
        for other in leaders[1:]:
            self._above[other] = leaders[0]
