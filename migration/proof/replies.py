"""A model's reply, which can be given again whole or as a stream, however it first came."""

import json
import operator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Callable, Optional

from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import (
    ChatGeneration,
    ChatGenerationChunk,
    Generation,
    GenerationChunk,
    LLMResult,
)

from .fakes import Notes


@dataclass
class Reply:
    generations: list[Any] = field(default_factory=list)
    chunks: list[Any] = field(default_factory=list)  # in place of generations, if streamed
    vector: Optional[list[float]] = None  # in place of either, for an embedding
    llm_output: Optional[dict[str, Any]] = None
    tokens: list[str] = field(default_factory=list)  # what the model itself told the callbacks
    error: Optional[Callable[[], Exception]] = None  # gives what the model raised
    finished: bool = False  # not if the caller cancelled the call or left the stream
    cancelled_after: Optional[float] = None  # seconds
    notes: Notes = field(default_factory=dict)

    def whole(self) -> list[Any]:
        """Return copies of the generations, since LangChain and parsers write to them."""
        if not self.chunks:
            return deepcopy(self.generations)
        chunks = deepcopy(self.chunks)
        if isinstance(chunks[0], ChatGenerationChunk):
            return list(generate_from_stream(iter(chunks)).generations)
        total = reduce(operator.add, chunks)
        return [Generation(text=total.text, generation_info=total.generation_info)]

    def streamed(self) -> list[Any]:
        if not self.generations:
            return deepcopy(self.chunks)
        whole = deepcopy(self.generations[0])
        content: Any = whole.message.content if isinstance(whole, ChatGeneration) else whole.text
        *start, end = self.tokens if self.tokens and "".join(self.tokens) == content else [content]
        if not isinstance(whole, ChatGeneration):
            last = GenerationChunk(text=end, generation_info=whole.generation_info)
            return [*(GenerationChunk(text=text) for text in start), last]
        info = whole.generation_info
        return [
            *(ChatGenerationChunk(message=AIMessageChunk(content=text)) for text in start),
            ChatGenerationChunk(message=_last_chunk(whole.message, end), generation_info=info),
        ]


def _last_chunk(message: Any, content: Any) -> AIMessageChunk:
    calls = [{**c, "args": json.dumps(c["args"])} for c in getattr(message, "tool_calls", ())]
    calls += getattr(message, "invalid_tool_calls", ())
    kept = ("additional_kwargs", "response_metadata", "usage_metadata", "id", "name")
    fields: dict[str, Any] = {
        name: getattr(message, name) for name in kept if hasattr(message, name)
    }
    fields["tool_call_chunks"] = [
        {"name": call["name"], "args": call["args"], "id": call["id"], "index": index}
        for index, call in enumerate(calls)
    ]
    return AIMessageChunk(content=content, **fields)


def joined(replies: list[Reply]) -> LLMResult:
    """Return a text model's result for a batch, whose prompts may first have been sent apart."""
    outputs = [reply.llm_output for reply in replies if reply.llm_output is not None]
    output = deepcopy(outputs[0]) if outputs else None
    for other in outputs[1:]:
        for name, count in (other.get("token_usage") or {}).items():
            if output is not None and isinstance(count, int):
                usage = output.setdefault("token_usage", {})
                usage[name] = usage.get(name, 0) + count
    return LLMResult(generations=[reply.whole() for reply in replies], llm_output=output)
