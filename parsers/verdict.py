"""Turn a reply's statements into one decision, or say why there is none."""

import re
from typing import Any, Optional

from .decision import RouteDecision
from .errors import RouteParseError, excerpt, unreadable
from .names import Names
from .negation import is_taken_back
from .records import Bare
from .statements import Statement
from .strings import UNSURE

_SCHEMA_TYPE = re.compile(r"string\b")
_PLACEHOLDER = re.compile(r"<[^<>]*>|\.\.\.")
_ONE_WORD = re.compile(r"[\w-]+")
_SHARE = re.compile(r"\s*([0-9]*\.?[0-9]+)\s*(%?)\s*")


def verdict(statements: list[Statement], answer: str, names: Names, cut_off: bool) -> RouteDecision:
    statements = _binding([one for one in statements if not _is_schema(one, names)], names)
    if not statements:
        return RouteDecision(destination=_unless_default(_label(answer, names, cut_off), names))

    written = [_name(value, names) for one in statements for value in one.values("destination")]
    routes = {names.find(name) or name.strip() for name in written}
    if len(routes) > 1:
        raise unreadable("The reply names more than one destination.")
    route = routes.pop()
    if any(is_taken_back(one, route, names) for one in statements):
        raise unreadable("The reply names a destination and also rules it out.")

    next_inputs = _agreed(statements, "nextinputs")
    if not names.open_ended and names.find(route) is None:
        fault = f'"{excerpt(route, 60)}" is not one of the destinations.'
        error = RouteParseError(fault, fault=fault, unknown_destination=route)
        error.next_inputs = next_inputs
        raise error
    reason = _agreed(statements, "reason")
    return RouteDecision(
        destination=_unless_default(route, names),
        reason=reason if isinstance(reason, str) else None,
        confidence=_confidence(statements),
        next_inputs=next_inputs,
    )


def _is_schema(statement: Statement, names: Names) -> bool:
    """Say whether this repeats the format that was asked for, as in `"destination": "<name>"`."""
    return all(
        isinstance(value, str)
        and (
            _PLACEHOLDER.fullmatch(value) or (isinstance(value, Bare) and _SCHEMA_TYPE.match(value))
        )
        and names.find(value) is None
        for value in statement.values("destination")
    )


def _binding(statements: list[Statement], names: Names) -> list[Statement]:
    """Beside an object, `destination: ...` is prose about it, unless it names a destination."""
    if not any(one.braced for one in statements):
        return statements
    return [
        one
        for one in statements
        if one.braced
        or any(isinstance(v, str) and names.find(v) for v in one.values("destination"))
    ]


def _label(answer: str, names: Names, cut_off: bool) -> str:
    if cut_off:  # even a whole name may be the start of a longer one
        raise unreadable("The reply was cut off before it named a destination.")
    if name := names.find_label(answer):
        return name
    raise unreadable("The reply does not state one destination.")


def _name(value: Any, names: Names) -> str:
    if value is UNSURE:
        raise unreadable("The destination's name is cut off or unclear.")
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, str) and value.strip():
        is_prose = isinstance(value, Bare) and not _ONE_WORD.fullmatch(value)
        if not is_prose or names.find(value):
            return str(value)
    raise unreadable("The destination must be exactly one name.")


def _unless_default(route: str, names: Names) -> Optional[str]:
    return None if route == names.default else route


def _agreed(statements: list[Statement], key: str) -> Any:
    """Return the complete value given for `key`, unless there are two that differ."""
    deciding = [one for one in statements if one.braced] or statements
    values = [value for one in deciding for value in one.values(key) if value is not UNSURE]
    if not values or any(value != values[0] for value in values[1:]):
        return None
    return str(values[0]) if isinstance(values[0], Bare) else values[0]


def _confidence(statements: list[Statement]) -> Optional[float]:
    """Return the lowest confidence given, so that a repeat cannot lift one over a threshold."""
    shares = []
    for value in (value for one in statements for value in one.values("confidence")):
        if isinstance(value, str) and (share := _SHARE.fullmatch(value[:40])):
            value = float(share[1]) / (100 if share[2] else 1)
        if type(value) in (int, float) and 0 <= value <= 1:
            shares.append(float(value))
    return min(shares, default=None)
