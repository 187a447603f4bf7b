"""Turn a reply's statements into one decision, or say why there is none."""

import re
from typing import Any, Optional

from .decision import RouteDecision
from .errors import RouteParseError, excerpt, unreadable
from .names import BULLET, Names
from .negation import is_taken_back
from .records import Bare
from .statements import Statement
from .strings import UNSURE

_PLACEHOLDER = re.compile(r"<[^<>]*>|\.\.\.")
_BARE_PLACEHOLDER = re.compile(rf"{_PLACEHOLDER.pattern}|string\b.*")
_LINE = re.compile(r"^(?!```\w*\r?$)[ ,]*(\S.*)", re.MULTILINE)
_NO_WORDS = re.compile(r"(?:```\w*)?[\s`\[\]{},]*")
_ONE_WORD = re.compile(r"[\w-]+")
_SHARE = re.compile(r"\s*([0-9]*\.?[0-9]+)\s*(%?)\s*")


def verdict(
    statements: list[Statement], prose: str, names: Names, cut_off: bool, rated: bool
) -> RouteDecision:
    statements = [one for one in statements if not _is_schema(one, names)]
    if len(statements) > 1:
        statements = _binding(statements, names)
    if not statements:
        return RouteDecision(destination=_unless_default(_label(prose, names, cut_off), names))

    if _NO_WORDS.fullmatch(prose):
        prose = ""
    routes = {_route(value, names) for one in statements for value in one.routes}
    for line in _labels(statements, prose):
        if name := names.find_label(line):
            routes.add((name, True))
    if len(routes) > 1:
        raise unreadable("The reply names more than one destination.")
    route, exists = routes.pop()
    if prose and any(is_taken_back(one, route, names) for one in statements):
        raise unreadable("The reply names a destination and also rules it out.")

    fields = _merged(statements)
    next_inputs = _agreed(fields.get("nextinputs", []))
    if not exists:
        fault = f'"{excerpt(route, 60)}" is not one of the destinations.'
        error = RouteParseError(fault, fault=fault, unknown_destination=route)
        error.next_inputs = next_inputs
        raise error
    stated = fields.get("confidence", [])
    confidence = _confidence(stated) if stated else None
    if rated and confidence is None and any(value is not None for value in stated):
        raise unreadable("The confidence must be a number from 0 to 1.")
    reason = _agreed(fields.get("reason", []))
    return RouteDecision(
        destination=_unless_default(route, names),
        reason=reason if isinstance(reason, str) else None,
        confidence=confidence,
        next_inputs=next_inputs,
    )


def _is_schema(statement: Statement, names: Names) -> bool:
    """Say whether this repeats the format that was asked for, as in `"destination": "<name>"`."""
    for value in statement.routes:
        pattern = _BARE_PLACEHOLDER if isinstance(value, Bare) else _PLACEHOLDER
        if not (isinstance(value, str) and pattern.fullmatch(value)) or names.find(value):
            return False
    return True


def _binding(statements: list[Statement], names: Names) -> list[Statement]:
    """Beside an object, `destination: ...` is prose about it, unless it names a destination."""
    if not any(one.braced for one in statements):
        return statements
    return [
        one
        for one in statements
        if one.braced or any(isinstance(v, str) and names.find(v) for v in one.routes)
    ]


def _labels(statements: list[Statement], prose: str) -> list[str]:
    """Return what else may be an answer: a line of prose outside a list, or a `route` field."""
    labels = [line for line in _LINE.findall(prose) if not BULLET.match(line)] if prose else []
    for one in statements:
        labels += map(str, one.fields.get("route", ()))
    return labels


def _label(answer: str, names: Names, cut_off: bool) -> str:
    if cut_off:  # even a whole name may be the start of a longer one
        raise unreadable("The reply was cut off before it named a destination.")
    if name := names.find_label(answer):
        return name
    raise unreadable("The reply does not state one destination.")


def _route(value: Any, names: Names) -> tuple[str, bool]:
    """Return the name that `value` gives, and whether such a destination exists."""
    if value is UNSURE:
        raise unreadable("The destination's name is cut off or unclear.")
    if isinstance(value, list) and value and value.count(value[0]) == len(value):
        value = value[0]
    if isinstance(value, str) and value.strip():
        if name := names.find(value):
            return str(name), True
        if not isinstance(value, Bare) or _ONE_WORD.fullmatch(value):
            return value.strip(), names.open_ended
    raise unreadable("The destination must be exactly one name.")


def _unless_default(route: str, names: Names) -> Optional[str]:
    return None if route == names.default else route


def _merged(statements: list[Statement]) -> dict[str, list[Any]]:
    if len(statements) == 1:
        return statements[0].fields
    fields: dict[str, list[Any]] = {}
    for one in [one for one in statements if one.braced] or statements:
        for key, values in one.fields.items():
            fields.setdefault(key, []).extend(values)
    return fields


def _agreed(values: list[Any]) -> Any:
    """Return the one complete value among `values`, unless there are two that differ."""
    agreed = None
    for value in values:
        if value is UNSURE or value is None:
            continue
        if agreed is not None and value != agreed:
            return None
        agreed = value
    return str(agreed) if isinstance(agreed, Bare) else agreed


def _confidence(values: list[Any]) -> Optional[float]:
    """Return the lowest confidence given, so that a repeat cannot lift one over a threshold."""
    shares = []
    for value in values:
        if isinstance(value, str) and (share := _SHARE.fullmatch(value[:40])):
            value = float(share[1]) / (100 if share[2] else 1)
        if type(value) in (int, float) and 0 <= value <= 1:
            shares.append(float(value))
    return min(shares, default=None)
