"""Give each side of a comparison its own copy of memory, and leave the user's as it was.

Memory is found as it is used, so it does not matter how a hand-written chain reaches it.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Callable, Optional

from langchain_core.chat_history import BaseChatMessageHistory

from ...chains._compat import legacy
from .differences import ABSENT, Difference, first_difference
from .hooks import hooked
from .plain import plain
from .snapshot import Snapshot
from .stores import HeldDocuments, HeldHistory, address, is_stored_history, is_vector_memory

_HISTORY_USES = {
    *("messages", "aget_messages", "add_message", "add_messages", "aadd_messages"),
    *("add_user_message", "add_ai_message", "clear", "aclear"),
}
_MEMORY_WRITES = {"save_context", "asave_context"}
_MEMORY_USES = {
    *_MEMORY_WRITES,
    *("load_memory_variables", "aload_memory_variables", "buffer", "clear", "aclear"),
}
# The fields in which stock memory keeps what it was told, as opposed to its settings.
_CONTENT = ("messages", "buffer", "moving_summary_buffer", "entity_cache", "entities")


@dataclass(eq=False)
class _Memory:
    holder: Any
    original: Snapshot
    content: dict[str, Any]  # at the start, for the other side's own memory to start from
    twin: Optional["_Memory"] = None


@dataclass
class _State:
    start: dict[str, Any]
    end: dict[str, Any] = field(default_factory=dict)
    snapshot: Optional[Snapshot] = None


class Sandbox:
    def __init__(self) -> None:
        self.holds_documents = False
        self._kinds = (legacy("schema.BaseMemory"), BaseChatMessageHistory)
        self._known: dict[int, _Memory] = {}
        self._stand_ins: dict[Any, tuple[Any, Any]] = {}
        self._legacy: dict[_Memory, _State] = {}
        self._candidate: dict[_Memory, _State] = {}
        self._lock = threading.RLock()
        self._busy = False

    @contextmanager
    def side(self, *, is_legacy: bool) -> Iterator[None]:
        """Run one side on memory as that side last left it."""
        states = self._legacy if is_legacy else self._candidate

        def hook(owner: Any, name: str, read: Callable[[], Any]) -> Any:
            holder = self._use(owner, name, states)
            return read() if holder is owner else getattr(holder, name)

        try:
            for state in states.values():
                if state.snapshot:
                    state.snapshot.restore()
            with ExitStack() as hooks:
                for kind, uses in zip(self._kinds, (_MEMORY_USES, _HISTORY_USES)):
                    hooks.enter_context(hooked(kind, uses, hook))
                yield
            for memory, state in states.items():
                state.end = self._view(memory.holder)
                state.snapshot = Snapshot(memory.holder, apart=self._kinds)
        finally:
            for memory in states:
                memory.original.restore()

    def difference(self) -> Optional[Difference]:
        """Compare what each side has written, pairing shared objects first."""
        before, after = _written(self._legacy), _written(self._candidate)
        pairs = [(before.pop(m), after.pop(m)) for m in list(before) if m in after]
        rest = list(after.values())
        unmatched = []
        for written in before.values():
            if written in rest:
                rest.remove(written)
            else:
                unmatched.append(written)
        blank: dict[str, Any] = {}
        for old, new in [*pairs, *zip([*unmatched, blank], [*rest, blank])]:
            if difference := first_difference("the memory", old, new):
                if new is blank:
                    return Difference("the candidate did not write to memory", old, ABSENT)
                return difference
        return None

    def _use(self, owner: Any, name: str, states: dict[_Memory, _State]) -> Any:
        """Note a use of memory, and return the object that is to serve it."""
        with self._lock:
            if self._busy or isinstance(owner, HeldHistory):
                return owner
            self._busy = True
            try:
                holder = self._holder(owner, name)
                if id(holder) not in self._known:
                    original = Snapshot(holder, apart=self._kinds)
                    self._known[id(holder)] = _Memory(holder, original, deepcopy(_content(holder)))
                memory = self._known[id(holder)]
                if memory not in states:
                    states[memory] = _State({})  # from here on it is put back, whatever happens
                    if states is self._candidate and memory not in self._legacy:
                        self._start_like_legacy(memory)
                    states[memory].start = self._view(holder)
                return holder
            finally:
                self._busy = False

    def _holder(self, owner: Any, name: str) -> Any:
        if is_stored_history(owner):
            key: Any = address(owner)
            if key not in self._stand_ins:
                self._stand_ins[key] = owner, HeldHistory(owner.messages)
        elif is_vector_memory(owner) and name in _MEMORY_WRITES:
            key, self.holds_documents = id(owner), True
            self._stand_ins.setdefault(key, (owner, HeldDocuments(owner)))
        else:
            store = vars(owner).get("entity_store")
            if store is not None and _entities(owner) is None:
                raise UnsafeMemory(
                    f"compare cannot undo writes to a {type(store).__name__}: "
                    "give the memory an InMemoryEntityStore for the comparison"
                )
            return owner
        return self._stand_ins[key][1]

    def _start_like_legacy(self, memory: _Memory) -> None:
        """Fill a memory of the candidate's own from the one that it replaces."""
        free = [
            other
            for other in self._legacy
            if not other.twin
            and other not in self._candidate
            and other.content.keys() == memory.content.keys()
        ]
        if free:
            twin = next((other for other in free if other.content == memory.content), free[0])
            twin.twin = memory
            for name, value in deepcopy(twin.content).items():
                own = _content(memory.holder)[name]
                if isinstance(own, (list, dict)):
                    own.clear()
                    own.extend(value) if isinstance(own, list) else own.update(value)
                else:
                    vars(memory.holder)[name] = value

    def _view(self, holder: Any) -> dict[str, Any]:
        """Return a memory's own data, without the models and other memory that it refers to."""
        if isinstance(holder, BaseChatMessageHistory):
            return {"messages": plain(_content(holder)["messages"])}
        data = (str, int, float, list, dict, set, tuple)
        fields = {**vars(holder), **_content(holder)}
        if hasattr(fields.get("kg"), "get_triples"):
            fields["kg"] = fields["kg"].get_triples()
        return {
            name: plain(value)
            for name, value in fields.items()
            if isinstance(value, data)
            and not (isinstance(value, list) and any(isinstance(v, self._kinds) for v in value))
        }


class UnsafeMemory(BaseException):
    """Passes through the chain that met the memory, and leaves `compare` as a ValueError."""


def _entities(memory: Any) -> Optional[dict[str, Any]]:
    store = getattr(vars(memory).get("entity_store"), "store", None)
    return store if isinstance(store, dict) else None


def _content(holder: Any) -> dict[str, Any]:
    if isinstance(holder, HeldHistory):
        return {"messages": holder.stored}
    fields = {**vars(holder), "entities": _entities(holder)}
    return {name: fields[name] for name in _CONTENT if fields.get(name) is not None}


def _written(states: dict[_Memory, _State]) -> dict[_Memory, dict[str, Any]]:
    changes = {
        memory: {name: value for name, value in state.end.items() if state.start.get(name) != value}
        for memory, state in states.items()
    }
    return {memory: changed for memory, changed in changes.items() if changed}
