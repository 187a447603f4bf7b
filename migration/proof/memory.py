"""Give each side of a comparison its own copy of memory, and leave the user's as it was.

Memory is found as it is used, so it does not matter how a hand-written chain reaches it.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Callable, Optional

from .contents import MEMORY_KINDS, content_of, does_its_own_saving, entities_of, fields_of, view_of
from .differences import ABSENT, Difference, first_difference
from .hooks import hooked, reader_of_attribute, self_of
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
_UNSEEN = {"turn": "(kept outside the memory object)"}


@dataclass(eq=False)
class _Memory:
    holder: Any
    original: Snapshot
    content: dict[str, Any]  # at the start, for the other side's own memory to start from
    is_replaced: bool = False


@dataclass
class _State:
    start: dict[str, Any]
    end: dict[str, Any] = field(default_factory=dict)
    snapshot: Optional[Snapshot] = None
    was_saved_to: bool = False


class Sandbox:
    def __init__(self) -> None:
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

        def hook(uses: set[str], owner: Any, name: str, read: Callable[[], Any]) -> Any:
            if name in uses:
                holder = self._use(owner, name, states)
                return read() if holder is owner else getattr(holder, name)
            # In `RunnableLambda(memory.save_context)` the method was read before we came, and is
            # noticed only as it reads the memory's fields.
            reader = reader_of_attribute()
            method = reader.f_code.co_name
            is_bound = method in uses and self_of(reader) is owner
            if is_bound and self._use(owner, method, states) is not owner:
                raise UnsafeMemory(
                    f"compare cannot keep {type(owner).__name__}.{method} from its store when "
                    "the method itself is passed around: call it inside a function"
                )
            return read()

        try:
            for state in states.values():
                if state.snapshot:
                    state.snapshot.restore()
            with ExitStack() as hooks:
                for kind, uses in zip(MEMORY_KINDS, (_MEMORY_USES, _HISTORY_USES)):
                    hooks.enter_context(hooked(kind, None, partial(hook, uses)))
                yield
            for memory, state in states.items():
                state.end = view_of(memory.holder)
                state.snapshot = Snapshot(memory.holder)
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

    def caveats(self) -> list[str]:
        notes = set()
        for memory, written in _written(self._legacy).items():
            if isinstance(memory.holder, HeldDocuments):
                notes.add("Writes to vector store memory were compared, but not recalled.")
            elif written is _UNSEEN:
                kind = type(memory.holder).__name__
                notes.add(f"What {kind} saves is kept elsewhere: it was not compared or undone.")
        return sorted(notes)

    def _use(self, owner: Any, name: str, states: dict[_Memory, _State]) -> Any:
        """Note a use of memory, and return the object that is to serve it."""
        with self._lock:
            if self._busy or isinstance(owner, HeldHistory):
                return owner
            self._busy = True
            try:
                holder = self._holder(owner, name)
                if id(holder) not in self._known:
                    original = Snapshot(holder)
                    self._known[id(holder)] = _Memory(
                        holder, original, deepcopy(content_of(holder))
                    )
                memory = self._known[id(holder)]
                if memory not in states:
                    states[memory] = _State({})  # from here on it is put back, whatever happens
                    if states is self._candidate and memory not in self._legacy:
                        self._start_like_legacy(memory)
                    states[memory].start = view_of(holder)
                states[memory].was_saved_to |= name in _MEMORY_WRITES
                return holder
            finally:
                self._busy = False

    def _holder(self, owner: Any, name: str) -> Any:
        if is_stored_history(owner):
            key: Any = address(owner)
            if key not in self._stand_ins:
                self._stand_ins[key] = owner, HeldHistory(owner.messages)
        elif is_vector_memory(owner) and name in _MEMORY_WRITES:
            key = id(owner)
            self._stand_ins.setdefault(key, (owner, HeldDocuments(owner)))
        else:
            store = vars(owner).get("entity_store")
            if store is not None and entities_of(owner) is None:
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
            if not other.is_replaced
            and other not in self._candidate
            and other.content.keys() == memory.content.keys()
        ]
        if free:
            kind = type(memory.holder)
            twin = max(free, key=lambda m: (type(m.holder) is kind, m.content == memory.content))
            twin.is_replaced = True
            # In a class of the user's own, the content is whatever the legacy chain changed.
            old, new = fields_of(twin.holder), fields_of(memory.holder)
            changed = _written(self._legacy).get(twin, {}).keys() & old.keys() & new.keys()
            start = {**{name: old[name] for name in changed}, **twin.content}
            for name, value in deepcopy(start).items():
                own = new[name]
                if isinstance(own, (list, dict)):
                    own.clear()
                    own.extend(value) if isinstance(own, list) else own.update(value)
                else:
                    setattr(memory.holder, name, value)


class UnsafeMemory(BaseException):
    """Passes through the chain that met the memory, and leaves `compare` as a ValueError."""


def _written(states: dict[_Memory, _State]) -> dict[_Memory, dict[str, Any]]:
    found = {}
    for memory, state in states.items():
        if changed := {k: value for k, value in state.end.items() if state.start.get(k) != value}:
            found[memory] = changed
        elif state.was_saved_to and does_its_own_saving(memory.holder):
            found[memory] = _UNSEEN
    return found
