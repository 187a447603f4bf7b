"""The prompts behind `from_prompts` and `from_routes`."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core._api.deprecation import suppress_langchain_deprecation_warning
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import Runnable, RunnablePassthrough

from ..chains._compat import legacy
from ..chains.steps import Values
from ..chains.steps.switch import DEFAULT
from ..parsers import RouteParser

BRIEF_PROMPT = """\
Choose the one destination that fits the request. Do not answer the request.

Destinations:
{destinations}

<request>
{{{input_key}}}
</request>

Reply with one line of JSON and nothing else:
{form}"""


def stock_router_prompt(infos: Sequence[Mapping[str, str]], *, escaped: bool) -> PromptTemplate:
    listing = _listing([(info["name"], info["description"]) for info in infos])
    template = legacy("chains.router.multi_prompt_prompt.MULTI_PROMPT_ROUTER_TEMPLATE")
    return PromptTemplate(
        template=template.format(destinations=_as_text(listing) if escaped else listing),
        input_variables=["input"],
        output_parser=legacy("chains.router.llm_router.RouterOutputParser")(),
    )


def route_prompt(info: Mapping[str, str]) -> PromptTemplate:
    return PromptTemplate(template=info["prompt_template"], input_variables=["input"])


def no_history() -> Any:
    """Return a memory that stays empty, so that no caller's text reaches the next one's prompt."""
    with suppress_langchain_deprecation_warning():
        return legacy("memory.simple.SimpleMemory")(memories={"history": ""})


def brief_prompt(described: Mapping[str, str], input_key: str, *, rated: bool) -> PromptTemplate:
    """Ask for a name and a reason only. Stock has the model retype the whole request."""
    form = '{"destination": "<name>", "reason": "<at most ten words>"'
    form += ', "confidence": <0 to 1>}' if rated else "}"
    listing = _as_text(_listing(list(described.items())))
    template = BRIEF_PROMPT.format(destinations=listing, input_key=input_key, form=_as_text(form))
    parser = RouteParser(described, next_inputs_type=None)
    return PromptTemplate.from_template(template, output_parser=parser)


def with_default(described: Mapping[str, str]) -> dict[str, str]:
    return {**described, DEFAULT: "none of the others fits"}


def structured(llm: Any, names: Sequence[str], *, rated: bool) -> Runnable[Any, str]:
    """Have the provider hold the reply to a schema, and pass it on as text for the one parser."""
    fields: Values = {
        "destination": {"type": "string", "enum": list(names)},
        "reason": {"type": "string", "description": "At most ten words."},
        **({"confidence": {"type": "number", "description": "From 0 to 1."}} if rated else {}),
    }
    schema = {"title": "route", "description": "Where the request goes.", "type": "object"}
    schema_with_fields = {**schema, "properties": fields, "required": list(fields)}
    try:
        bound: Runnable[Any, Any] = llm.with_structured_output(schema_with_fields, include_raw=True)
    except NotImplementedError as error:
        problem = f"{type(llm).__name__} has no structured output. Leave out structured=True."
        raise TypeError(problem) from error
    # LLMChain binds `stop` to the first part, and on 0.2 the structured model refuses it.
    return RunnablePassthrough() | bound | reply_as_text


def reply_as_text(result: Values) -> str:
    parsed = result.get("parsed")
    return json.dumps(parsed, ensure_ascii=False) if parsed else str(result["raw"].content)


def _listing(routes: Sequence[tuple[str, str]]) -> str:
    return "\n".join(f"{name}: {description}" for name, description in routes)


def _as_text(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
