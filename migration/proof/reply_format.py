"""A reply as JSON that every LangChain line can read, whichever wrote it."""

import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any, Callable

from langchain_core import messages, outputs

from ...chains._compat import field_names
from .plain import is_blank, plain
from .replies import Reply

Data = dict[str, Any]

_MESSAGE_FIELDS = (
    *("id", "name", "additional_kwargs", "response_metadata", "usage_metadata"),
    *("tool_calls", "invalid_tool_calls", "tool_call_chunks", "chunk_position"),
)


def encode_reply(reply: Reply, clean: Callable[[Any], Any]) -> Data:
    """`clean` takes the secrets out of JSON data."""
    text = "".join(reply.tokens or [chunk.text for chunk in reply.chunks])
    whole = clean([_generation(one) for one in reply.whole()])
    if clean(text) != text or (reply.chunks and whole != [_generation(*reply.whole())]):
        # A secret that arrived in pieces can be found only once they are joined.
        reply = replace(reply, generations=reply.whole(), chunks=[], tokens=[])
    data = {
        "generations": whole if reply.generations else None,
        "chunks": _abbreviated([_generation(chunk) for chunk in reply.chunks]),
        "tokens": reply.tokens,
        "llm_output": _without_headers(plain(reply.llm_output)),
        "error": reply.error and _error(reply.error()),
        "unfinished": not reply.finished or None,
        "cancelled_after": reply.cancelled_after,
        "notes": reply.notes,
    }
    return _filled({**clean(data), "vector": reply.vector})


def decode_reply(data: Data, *, is_chat: bool) -> Reply:
    chunks: list[Data] = []
    for chunk in data.get("chunks", ()):
        chunks.append({**chunks[-1], "content": chunk} if isinstance(chunk, str) else chunk)
    return Reply(
        generations=[_rebuilt(one, is_chat, False) for one in data.get("generations", ())],
        chunks=[_rebuilt(chunk, is_chat, True) for chunk in chunks],
        vector=[float(number) for number in data["vector"]] if "vector" in data else None,
        llm_output=data.get("llm_output"),
        tokens=list(data.get("tokens", ())),
        error=_rebuilt_error(data["error"]) if "error" in data else None,
        finished=not data.get("unfinished"),
        cancelled_after=float(data["cancelled_after"]) if "cancelled_after" in data else None,
        notes={name: list(items) for name, items in data.get("notes", {}).items()},
    )


def _filled(data: Data) -> Data:
    return {name: value for name, value in data.items() if not is_blank(value)}


def _without_headers(metadata: Any) -> Any:
    """Response headers hold cookies and account ids."""
    return metadata and {name: value for name, value in metadata.items() if name != "headers"}


def _generation(generation: Any) -> Data:
    message = getattr(generation, "message", None)
    fields = {name: plain(getattr(message, name, None)) for name in _MESSAGE_FIELDS}
    if str(fields["id"]).startswith(("lc_", "run-")):  # LangChain's own, which is random
        del fields["id"]
    if fields["tool_call_chunks"]:  # from which a chunk works out the other two
        del fields["tool_calls"], fields["invalid_tool_calls"]
    for call in (call for name in fields if "tool_call" in name for call in fields[name] or ()):
        call.pop("type", None)  # which 0.1 does not know, and later lines add themselves
    fields["response_metadata"] = _without_headers(fields["response_metadata"])
    fields["info"] = _without_headers(plain(generation.generation_info))
    content = generation.text if message is None else message.content
    return {"content": plain(content), **_filled(fields)}


def _abbreviated(chunks: list[Data]) -> list[Any]:
    """Write a chunk as its text alone where the rest is as in the chunk before."""
    return chunks[:1] + [
        chunk["content"]
        if isinstance(chunk["content"], str) and chunk == {**last, "content": chunk["content"]}
        else chunk
        for last, chunk in zip(chunks, chunks[1:])
    ]


def _rebuilt(data: Data, is_chat: bool, is_chunk: bool) -> Any:
    if not is_chat:
        text_class = outputs.GenerationChunk if is_chunk else outputs.Generation
        return text_class(text=data["content"], generation_info=data.get("info"))
    message_class = messages.AIMessageChunk if is_chunk else messages.AIMessage
    known = field_names(message_class)
    fields = {name: data[name] for name in _MESSAGE_FIELDS if name in data and name in known}
    chat_class: Any = outputs.ChatGenerationChunk if is_chunk else outputs.ChatGeneration
    message = message_class(content=data["content"], **fields)
    return chat_class(message=message, generation_info=data.get("info"))


def _error(error: Exception) -> Data:
    classes = [cls for cls in type(error).__mro__ if issubclass(cls, Exception)]
    return {
        "classes": [f"{cls.__module__}.{cls.__name__}" for cls in classes],
        "message": str(error),
        "attributes": {
            name: plain(value)
            for name, value in vars(error).items()
            if isinstance(value, (str, int, dict, type(None))) and not name.startswith("_")
        },
    }


def _rebuilt_error(data: Data) -> Callable[[], Exception]:
    """Return a function that makes the error, since the program has yet to import its class."""
    paths, message, attributes = list(data["classes"]), str(data["message"]), {**data["attributes"]}

    def make() -> Exception:
        for path in paths:
            module, _, name = path.rpartition(".")
            base = getattr(sys.modules.get(module), name, None)  # a recording imports nothing
            if isinstance(base, type) and issubclass(base, Exception):
                with suppress(TypeError):  # some cannot be subclassed
                    # Constructors want live objects, such as an HTTP response, so none is called.
                    members = {"__module__": module, "__init__": Exception.__init__}
                    error: Exception = type(name, (base,), {**members, "__str__": _text})(message)
                    vars(error).update(attributes)
                    return error
        return Exception(message)

    return make


def _text(error: Exception) -> str:
    return str(error.args[0])
