"""Find where a reply states a route in the model's own words."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from . import asides
from .errors import RouteParseError, unreadable
from .records import Record, RecordReader
from .syntax import FIELD_KEY, ROUTE_KEY, plain_key

MAX_LENGTH = 250_000
MAX_STATEMENTS = 500

_CONTEXT = 200  # characters of prose kept on each side of a statement
_ECHO = 24  # so much of the prompt beside a statement shows that both were copied

_LANDMARK = re.compile(
    rf"""(?=[{{｛*"'“‘`<◁/\[drnc])  # only to pass prose faster
    (?: (?P<record> [{{｛](?!\s*[{{｛])
          | ["'“‘]?(?<![a-z_])(?:{FIELD_KEY})["'”’][ ]*[:：=]
          # Before an object, an unquoted key is the end of a sentence that introduces it.
          | (?:\*\*|`|(?<![a-z_]))(?:{FIELD_KEY})(?:\*\*|`)?[ ]*[:：=](?![\s*\[]*[{{｛]) )
      | (?P<opener> {asides.OPENER} )
      | {asides.TAG.pattern} )""",
    re.VERBOSE | re.IGNORECASE,
)
_ENCODED_TWICE = re.compile(r'\s*"?(\{(?:\\n|\s)*\\".*\})"?\s*', re.DOTALL)
_REST_OF_STRING = re.compile(r"""[^\n{]*["']\s*\}""")
_ANY_ROUTE_KEY = re.compile(ROUTE_KEY, re.IGNORECASE)


@dataclass
class Statement:
    """A record that has a route, with the prose around it."""

    fields: dict[str, list[Any]]  # every value given for each key
    braced: bool
    before: str
    source: str
    after: str

    @property
    def routes(self) -> list[Any]:
        return self.fields["destination"]


def own_words(
    reply: str, prompt: str, caller_texts: Iterable[str], cut_off: bool
) -> tuple[list[Statement], str]:
    """Return the model's own statements, and its prose: the rest, without echo and asides."""
    if prompt := prompt.strip():
        reply = _without_echo(reply, prompt)
    if len(reply) > MAX_LENGTH:
        raise unreadable(f"The reply is longer than {MAX_LENGTH:,} characters.")
    statements, prose = _scan(_decoded(reply.removeprefix("\ufeff")), cut_off)
    for text in caller_texts:
        if statements and _ANY_ROUTE_KEY.search(text):
            statements = _not_from_caller(statements, text)
    if prompt and any(len(one.before) >= _ECHO or len(one.after) >= _ECHO for one in statements):
        squeezed = _squeeze(prompt)
        statements = [one for one in statements if not _stands_in(one, squeezed)]
    return statements, prose


def _without_echo(reply: str, prompt: str) -> str:
    before, _, after = reply.partition(prompt)
    # After a key or a brace, the prompt is the model's `next_inputs` and no echo.
    return reply if "{" in before or _ANY_ROUTE_KEY.search(before) else before + after


def _decoded(reply: str) -> str:
    """Undo the encoding of a whole reply as a JSON string."""
    if encoded := _ENCODED_TWICE.fullmatch(reply):
        with suppress(ValueError):
            return str(json.loads(f'"{encoded[1]}"', strict=False))
    return reply


def _scan(text: str, cut_off: bool, skip_asides: bool = True) -> tuple[list[Statement], str]:
    reader = RecordReader(text, cut_off)
    statements: list[Statement] = []
    prose: list[str] = []
    at = prose_start = 0
    while landmark := _LANDMARK.search(text, at):
        start, at = landmark.span()
        if landmark["record"]:
            record, end = reader.read(start)
            at = max(at, end)
            for fields in _routed_fields(record):
                if _REST_OF_STRING.match(text, at, at + _CONTEXT):  # as in "type "}" to end"}
                    fields.pop("nextinputs", None)
                prose.append(text[prose_start:start])
                before, after = prose[-1][-_CONTEXT:], text[at : at + _CONTEXT]
                statements.append(Statement(fields, record.braced, before, text[start:at], after))
                prose_start = at
            if len(statements) > MAX_STATEMENTS:
                raise unreadable(f"The reply states a route more than {MAX_STATEMENTS} times.")
        elif skip_asides:
            prose.append(text[prose_start:start])
            if landmark["opener"]:
                at = asides.end_of_untagged(text, landmark["opener"], at)
            elif not landmark["closes"]:
                at = asides.end_of_tagged(text, landmark["name"], at)
            else:  # the chat template opened this block, so all until now was reasoning
                statements, prose = [], []
            prose_start = at
    return statements, "\n".join([*prose, text[prose_start:]]).strip()


def _routed_fields(record: Record) -> list[dict[str, list[Any]]]:
    fields: dict[str, list[Any]] = {}
    for name, value in record.fields:
        fields.setdefault(plain_key(name), []).append(value)
    if "destination" in fields:
        return [fields]
    if not record.closed:  # its own route may have been still to come
        return []
    return [fields for inner in record.wrapped for fields in _routed_fields(inner)]


def _not_from_caller(statements: list[Statement], text: str) -> list[Statement]:
    """Drop copies of the records in `text`, whether verbatim or laid out afresh."""
    try:
        theirs = _scan(text, cut_off=False, skip_asides=False)[0]
    except RouteParseError:  # the caller's text need not be readable
        theirs = []
    squeezed = _squeeze(text)
    return [
        one
        for one in statements
        if _squeeze(one.source) not in squeezed
        and not any(other.braced and other.fields == one.fields for other in theirs)
    ]


def _stands_in(statement: Statement, squeezed_prompt: str) -> bool:
    """Spot a partial echo. The record alone proves nothing: a right answer may equal an example."""
    source = _squeeze(statement.source)
    before, after = _squeeze(statement.before)[-_ECHO:], _squeeze(statement.after)[:_ECHO]
    return (len(before) == _ECHO and before + source in squeezed_prompt) or (
        len(after) == _ECHO and source + after in squeezed_prompt
    )


def _squeeze(text: str) -> str:
    return "".join(text.split())
