"""Keep a run's exchanges with models, and answer another run from them."""

import re
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn, Optional, Protocol

from .differences import ABSENT, Difference, Words, first_difference, shared_start
from .replies import Reply
from .requests import Request, fingerprint, subject_of, without_matches


class Exchange(NamedTuple):
    request: Request
    reply: Reply


class Diverged(BaseException):
    """A run asked for a reply that there is not.

    It is no Exception, so that retries and fallbacks do not take it for a model's failure.
    """

    # `agenerate` reads these from whatever is no Exception, before it raises it.
    generations = ()
    llm_output = None


class Tape(Protocol):
    def begin(self, model: Any, requests: list[Request]) -> tuple[list[Reply], bool]:
        """Return a reply for each request, and whether the model is to be called to fill them."""

    def ran_out(self, reply: Reply) -> NoReturn:
        """The caller wants the rest of an unfinished reply."""


class Recorder:
    """Lets each call through, unless `earlier` holds its reply already."""

    def __init__(self, earlier: Sequence[Exchange] = ()) -> None:
        self.exchanges: list[Exchange] = []
        self._earlier = _Unused([e for e in earlier if e.reply.finished and not e.reply.error])

    def begin(self, model: Any, requests: list[Request]) -> tuple[list[Reply], bool]:
        known = self._earlier.take(requests) if self._earlier.exchanges else None
        replies = known or [Reply() for _ in requests]
        self.exchanges.extend(list(map(Exchange, requests, replies)))
        return replies, not known

    def ran_out(self, reply: Reply) -> NoReturn:
        raise AssertionError("only finished replies are reused")


class Player:
    """Gives each reply once, to the same request. Order counts only among equal requests."""

    def __init__(
        self, exchanges: Sequence[Exchange], ignore: Sequence[re.Pattern[str]] = ()
    ) -> None:
        self.unexpected: Optional[Difference] = None
        self._ignore = ignore
        self._unused = _Unused(
            [Exchange(without_matches(request, ignore), reply) for request, reply in exchanges]
        )

    def begin(self, model: Any, requests: list[Request]) -> tuple[list[Reply], bool]:
        requests = [without_matches(request, self._ignore) for request in requests]
        replies = self._unused.take(requests)
        if replies is None:
            for request in requests:
                if not self._unused.take([request]):
                    self.stop(self._explain(request))
        return replies or [], False

    def ran_out(self, reply: Reply) -> NoReturn:
        number = [id(exchange.reply) for exchange in self._unused.exchanges].index(id(reply)) + 1
        sides = Words("cancelled it, or left its stream early"), Words("waited for all of it")
        self.stop(Difference(f"request {number} was not read to the same point", *sides))

    def stop(self, difference: Difference) -> NoReturn:
        self.unexpected = self.unexpected or difference
        raise Diverged(difference.what)

    def missing(self) -> Optional[Difference]:
        for number, request in self._unused.numbered()[:1]:
            return Difference(f"request {number} is missing", _gist(request), ABSENT)
        return None

    def _explain(self, request: Request) -> Difference:
        text, subject = fingerprint(request), subject_of(request) or ""

        def likeness(numbered: tuple[int, Request]) -> tuple[bool, int]:
            other = fingerprint(numbered[1])
            shared = shared_start(text, other) + shared_start(text[::-1], other[::-1])
            return numbered[1].get(subject) == request[subject], shared

        repeated = any(exchange.request == request for exchange in self._unused.exchanges)
        unused = self._unused.numbered()
        if unused and not repeated:
            number, nearest = max(unused, key=likeness)
            if difference := first_difference(f"request {number}", nearest, request):
                return difference
        what = "an extra request repeats an earlier one" if repeated else "an extra request"
        return Difference(what, ABSENT, _gist(request))


class _Unused:
    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        self.exchanges = exchanges
        self._lock = threading.Lock()
        self._queues: defaultdict[str, deque[int]] = defaultdict(deque)
        for index, exchange in enumerate(exchanges):
            self._queues[fingerprint(exchange.request)].append(index)

    def take(self, requests: list[Request]) -> Optional[list[Reply]]:
        """Take a reply for every request, or for none."""
        keys = [fingerprint(request) for request in requests]
        with self._lock:
            if any(len(self._queues[key]) < needed for key, needed in Counter(keys).items()):
                return None
            return [self.exchanges[self._queues[key].popleft()].reply for key in keys]

    def numbered(self) -> list[tuple[int, Request]]:
        with self._lock:
            indexes = sorted(index for queue in self._queues.values() for index in queue)
        return [(index + 1, self.exchanges[index].request) for index in indexes]


def _gist(request: Request) -> Any:
    content = request[subject_of(request) or ""]
    last = content[-1] if isinstance(content, list) and content else content
    return last.get("content") if isinstance(last, dict) else last
