"""The routing policy: read a reply, and ask again while it has no safe reading."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..callbacks.secrets import scrub
from ..chains._compat import unvalidated
from ..chains.contract.error import quoted
from ..chains.steps import Answer, Run, Values
from ..chains.steps.switch import DEFAULT, is_standard
from ..parsers import RouteDecision, RouteParseError, RouteParser
from ..parsers.errors import excerpt


class Choices(NamedTuple):
    """What a switch allows its router."""

    names: Collection[str] | None = None
    has_default: bool = True
    rated: bool = False  # a confidence threshold applies


class Hearing:
    """One request's attempts at a route."""

    def __init__(self, parser: Any, choices: Choices, retries: int, seen: list[Any], run: Run):
        self.choices, self.retries, self.run = choices, retries, run
        self.caller_texts = [str(value) for value in seen]  # as the prompt shows them
        self.own_parser = None if parser is None or is_standard(parser) else parser
        self.reader = _reader(None if self.own_parser else parser, choices.names)
        self.route: Values | None = None
        self.complaint = ""
        self.failures: list[tuple[str, RouteParseError]] = []

    @property
    def attempts(self) -> int:
        return len(self.failures) + (self.route is not None)

    @property
    def is_over(self) -> bool:
        return self.route is not None or len(self.failures) > self.retries

    async def review(self, answer: Answer) -> str | None:
        """Return what to tell the model, or None if it is not to be asked again."""
        try:
            self.route = self._allowed(self._read(answer))
        except RouteParseError as error:
            return await self.refuse(_text(answer.value), error)
        return None

    async def refuse(self, reply: str, error: RouteParseError) -> str | None:
        self.failures.append((reply, error))
        if self.is_over:
            return None
        attempt = len(self.failures)
        await self.run.announce(
            "route.retry", attempt=attempt, reason=error.fault, raw_output=reply
        )
        names = self._valid_names()
        self.complaint = f"That reply could not be used. {error.fault} {names}Answer again."
        return self.complaint

    def error(self) -> RouteParseError:
        attempts = [
            f"{excerpt(scrub(reply), 150) or '(empty)'} -> {error.fault}"
            for reply, error in self.failures
        ]
        tries = "1 attempt" if len(attempts) == 1 else f"{len(attempts)} attempts"
        lines = [f"{self.run.where} got no usable route in {tries}."]
        lines += [f"{number}. {attempt}" for number, attempt in enumerate(attempts, 1)]
        if self.choices.names is not None:
            lines.append(f"The routes are {quoted(self.choices.names)}.")
            lines.append("Raise max_retries, or set silent_errors=True to take default_chain.")
        reply, last = self.failures[-1]
        error = RouteParseError(
            "\n  ".join(lines),
            fault=last.fault,
            unknown_destination=last.unknown_destination,
            attempts=attempts,
        )
        error.llm_output, error.next_inputs = excerpt(scrub(reply)), last.next_inputs
        return error

    def _read(self, answer: Answer) -> Values:
        value = answer.value
        if self.own_parser is not None:
            try:
                value = self.own_parser.parse(value)
            except (ValueError, LookupError) as error:
                raise unusable(error) from error
            if isinstance(value, Mapping) and isinstance(value.get("next_inputs"), dict):
                return {"destination": None, **value}
        reply = _text(value)
        if self.complaint and reply.lstrip().startswith(answer.prompt.strip()):
            reply = reply.rpartition(self.complaint)[2]  # the echo holds the refused replies too
        try:
            decision = self.reader.decide(
                reply,
                prompt=answer.prompt,
                caller_texts=self.caller_texts,
                cut_off=answer.cut_off,
                rated=self.choices.rated,
            )
        except RouteParseError as error:
            error.next_inputs = self.reader.inputs_of(RouteDecision(next_inputs=error.next_inputs))
            raise
        return self.reader.as_route(decision)

    def _allowed(self, route: Values) -> Values:
        name, names = route["destination"], self.choices.names
        if not name and not self.choices.has_default:
            fault = "There is no default route: choose the destination that fits best."
            raise RouteParseError(fault, fault=fault)
        if name and names is not None and not (isinstance(name, str) and name in names):
            fault = f"No destination is called {quoted([name])}."
            error = RouteParseError(fault, fault=fault, unknown_destination=str(name))
            error.next_inputs = route["next_inputs"]
            raise error
        return route

    def _valid_names(self) -> str:
        if self.choices.names is None:
            return ""
        default = getattr(self.own_parser or self.reader, "default_destination", DEFAULT)
        names = [*self.choices.names, *([default] if self.choices.has_default else [])]
        return f"The destination must be exactly one of: {', '.join(names)}. "


def unusable(error: Exception) -> RouteParseError:
    """Restate the error of a user's own parser."""
    fault = f"Reading it raised {type(error).__name__}: {scrub(str(error))}"
    return RouteParseError(fault, fault=fault)


def _reader(parser: Any, names: Collection[str] | None) -> RouteParser:
    """Return our parser with the options of the one that the program passed."""
    options = {
        name: getattr(parser, name)
        for name in ("default_destination", "next_inputs_type", "next_inputs_inner_key")
        if parser is not None
    }
    known = getattr(parser, "destinations", None) if names is None else tuple(names)
    reader: RouteParser = unvalidated(RouteParser, destinations=known, **options)
    return reader


def _text(value: Any) -> str:
    """A chain's own output parser may have made data of the reply."""
    if isinstance(value, str):
        return value
    value = getattr(value, "value", value)  # an enum's member
    fields = getattr(value, "__dict__", value)  # a pydantic model
    return value if isinstance(value, str) else json.dumps(fields, ensure_ascii=False, default=str)
