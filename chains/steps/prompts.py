"""Read a prompt template's slots, and continue a prompt after a reply that was refused."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from string import Formatter
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, get_buffer_string
from langchain_core.prompt_values import ChatPromptValue, PromptValue, StringPromptValue
from langchain_core.prompts import FewShotPromptTemplate, MessagesPlaceholder, PromptTemplate

LONGEST_REPLY_QUOTED = 2000


def templates(prompt: Any) -> list[str]:
    """Return the f-string templates in a prompt. Other formats can loop, and mean their braces."""
    found = []
    for piece in _pieces(prompt):
        if getattr(piece, "template_format", None) == "f-string":
            if isinstance(piece, PromptTemplate):
                found.append(piece.template)
            elif isinstance(piece, FewShotPromptTemplate):
                found += [piece.prefix, *_examples(piece), piece.suffix]
    return found


def _examples(prompt: FewShotPromptTemplate) -> list[str]:
    """A few-shot prompt fills in its examples first, and then reads the result as a template."""
    form = prompt.example_prompt
    if type(form) is not PromptTemplate or form.partial_variables:  # formatting runs user code
        return []
    keys = form.input_variables
    complete = [example for example in prompt.examples or () if set(keys) <= example.keys()]
    return [form.format(**{key: example[key] for key in keys}) for example in complete]


def with_dialogue(
    values: dict[str, Any], prompt: Any, sources: Mapping[str, Any]
) -> dict[str, Any]:
    """Turn remembered messages into text, where the prompt would otherwise print their reprs."""
    keys = sources.keys() & values.keys()
    return {**values, **{key: _dialogue(values[key], key, prompt, sources[key]) for key in keys}}


def _dialogue(value: Any, key: str, prompt: Any, memory: Any) -> Any:
    if not (isinstance(value, list) and all(isinstance(each, BaseMessage) for each in value)):
        return value
    slots = {name for text in templates(prompt) for _, name, _, _ in Formatter().parse(text)}
    holders = {p.variable_name for p in _pieces(prompt) if isinstance(p, MessagesPlaceholder)}
    if key not in slots - holders:
        return value
    speakers = getattr(memory, "human_prefix", "Human"), getattr(memory, "ai_prefix", "AI")
    return get_buffer_string(value, *speakers)


def follow_up(prompt: PromptValue, reply: str, complaint: str, *, chat: bool) -> PromptValue:
    # Some providers refuse an empty message.
    reply = reply[:LONGEST_REPLY_QUOTED] if reply.strip() else "(no answer)"
    if isinstance(prompt, StringPromptValue) and not chat:
        return StringPromptValue(text=f"{prompt.text}\n{reply}\n\n{complaint}\n")
    turn = [AIMessage(content=reply), HumanMessage(content=complaint)]
    return ChatPromptValue(messages=[*prompt.to_messages(), *turn])


def _pieces(prompt: Any) -> Iterator[Any]:
    yield prompt
    inner = getattr(prompt, "messages", None) or getattr(prompt, "prompt", None) or []
    for piece in inner if isinstance(inner, list) else [inner]:
        yield from _pieces(piece)
