"""Stand-ins for memory that is kept outside the process, where a write could not be undone."""

from pathlib import PurePath
from typing import Any

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage


class HeldHistory(BaseChatMessageHistory):
    """Takes the place of a history in a file or database, which is then only read, once."""

    def __init__(self, messages: list[BaseMessage]) -> None:
        self.stored = list(messages)

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        return list(self.stored)

    def add_message(self, message: BaseMessage) -> None:
        self.stored.append(message)

    def clear(self) -> None:
        self.stored.clear()


class HeldDocuments:
    """Takes the writes of a memory that keeps its turns in a vector store."""

    def __init__(self, memory: Any) -> None:
        self._form = memory._form_documents
        self.documents: list[Any] = []

    def save_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        self.documents += self._form(inputs, outputs)

    async def asave_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        self.save_context(inputs, outputs)


def is_stored_history(value: Any) -> bool:
    return isinstance(value, BaseChatMessageHistory) and "messages" not in vars(value)


def is_vector_memory(value: Any) -> bool:
    return hasattr(type(value), "_form_documents")


def address(history: Any) -> tuple[Any, ...]:
    """Identify a stored history, for which a program may make a new object at each call."""
    names = [item for item in vars(history).items() if isinstance(item[1], (str, PurePath))]
    return (type(history), *names) if names else (id(history),)
