"""The chosen fields of a model's request and reply. Everything else may hold a key."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, Optional

from .events import TOKEN_LIMIT, Event

_ROLES = {"human": "user", "ai": "assistant"}
_MODEL_KEYS = ("model_name", "model", "model_id", "ls_model_name", "deployment_name")
_SETTINGS = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "stop", "seed")
_FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason")
_REASONING = ("reasoning", "reasoning_content", "thinking", "redacted_thinking")
_TOKEN_KEYS = {
    "input_tokens": ("input_tokens", "prompt_tokens", "prompt_eval_count"),
    "output_tokens": ("output_tokens", "completion_tokens", "eval_count"),
}


def message_fields(message: Any) -> Event:
    kind = message.type.removesuffix("MessageChunk").lower()
    role = vars(message).get("role") or _ROLES.get(kind, kind)
    fields = {"role": role, "content": message.content}
    if message.name:
        fields["name"] = message.name
    if calls := _tool_calls(message):
        fields["tool_calls"] = calls
    return fields


def request_fields(params: Mapping[str, Any], metadata: Mapping[str, Any]) -> Event:
    fields: Event = {}
    if model := _first([params, metadata], _MODEL_KEYS, str):
        fields["model"] = model
    settings = {key: params[key] for key in _SETTINGS if params.get(key) is not None}
    if tools := params.get("tools") or params.get("functions"):
        described = (tool.get("function", tool) for tool in tools if isinstance(tool, dict))
        settings["tools"] = [tool.get("name") or tool.get("type") for tool in described]
    if settings:
        fields["settings"] = settings
    return fields


def reply_fields(result: Any) -> Event:
    """Read an `LLMResult`. Providers and LangChain lines each put the counts somewhere else."""
    generations = [generation for batch in result.generations for generation in batch]
    sources = [result.llm_output or {}]
    texts, calls = [], []
    for generation in generations:
        sources.append(generation.generation_info or {})
        message = vars(generation).get("message")
        texts.append(generation.text if message is None else _reply_text(message))
        if message is not None:
            calls += _tool_calls(message)
            sources += [vars(message).get("usage_metadata") or {}, message.response_metadata]
    sources = list(filter(None, sources))

    fields: Event = {"outputs": texts}
    if calls:
        fields["tool_calls"] = calls
    elif all(map(_is_blank, texts)):
        fields["empty"] = True
    if sources:
        usages = [source.get(key) for source in sources for key in ("token_usage", "usage")]
        sources += [usage for usage in usages if usage and isinstance(usage, Mapping)]
        found = {name: _first(sources, keys, int) for name, keys in _TOKEN_KEYS.items()}
        found["model"] = _first(sources, _MODEL_KEYS, str)
        found["finish_reason"] = _finish_reason(sources)
        fields.update((name, value) for name, value in found.items() if value is not None)
    return fields


def was_cut_off(generation: Any) -> bool:
    fields = reply_fields(SimpleNamespace(generations=[[generation]], llm_output=None))
    return fields.get("finish_reason", "").lower() in TOKEN_LIMIT


def _finish_reason(sources: list[Mapping[str, Any]]) -> Optional[str]:
    """The Responses API's own `finish_reason` is only "incomplete": the cause stands beside it."""
    details = [source.get("incomplete_details") or {} for source in sources]
    return _first(details, ("reason",), str) or _first(sources, _FINISH_KEYS, str)


def _is_blank(reply: Any) -> bool:
    """Whether the program got no answer, however much the model reasoned."""
    if isinstance(reply, list):
        return all(map(_is_blank, reply))
    if isinstance(reply, dict):
        kind = reply.get("type")
        return kind in _REASONING or (kind == "text" and _is_blank(reply.get("text")))
    return not reply or (isinstance(reply, str) and reply.isspace())


def _reply_text(message: Any) -> Any:
    """The text of a reply, or its blocks where some of them are not text."""
    content = message.content
    if isinstance(content, str):
        return content or message.additional_kwargs.get("refusal") or ""
    if all(isinstance(block, str) or block.get("type") == "text" for block in content):
        return "".join(b if isinstance(b, str) else b.get("text", "") for b in content)
    return content


def _tool_calls(message: Any) -> list[Event]:
    fields = vars(message)
    if fields.get("tool_calls") or fields.get("invalid_tool_calls"):
        calls = [*message.tool_calls, *message.invalid_tool_calls]
        return [{"name": call["name"], "args": call["args"]} for call in calls]
    if call := message.additional_kwargs.get("function_call"):
        return [{"name": call.get("name"), "args": call.get("arguments")}]
    return []


def _first(sources: list[Mapping[str, Any]], keys: tuple[str, ...], kind: type) -> Optional[Any]:
    for source in sources:
        for key in keys:
            if key in source and isinstance(source[key], kind):
                return source[key]
    return None
