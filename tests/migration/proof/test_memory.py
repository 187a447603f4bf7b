from collections import deque
from types import SimpleNamespace
from typing import Any

import pytest
from langchain_community.chat_message_histories import FileChatMessageHistory
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import HumanMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.runnables.history import RunnableWithMessageHistory

from chainkeep.chains import LLMChain
from chainkeep.migration import compare, to_lcel
from chainkeep.migration.proof.contents import MEMORY_KINDS
from chainkeep.migration.proof.plain import plain
from support import stock
from support.lines import LINE
from support.models import FakeChat, FakeLLM

if LINE in ("0.1", "0.2"):
    from langchain_core.pydantic_v1 import PrivateAttr
else:
    from pydantic import PrivateAttr


class Diary:
    def __init__(self):
        self.turns = []


class Own(MEMORY_KINDS[0]):
    """Keeps its turns in the place that `kept_in` names."""

    kept_in: str
    queue: Any
    diary: Any
    _private = PrivateAttr(default_factory=list)

    memory_variables = property(lambda self: ["history"])

    def turns(self):
        return {"deque": self.queue, "helper": self.diary.turns}.get(self.kept_in, self._private)

    def load_memory_variables(self, inputs):
        return {"history": "|".join(self.turns())}

    def save_context(self, inputs, outputs):
        self.turns().append(outputs["text"])

    def clear(self):
        self.turns().clear()


PROMPT = PromptTemplate.from_template("{history}\nUser: {input}")
TURNS = [{"input": "one"}, {"input": "two"}, {"input": "three"}]
MEMORIES = {
    "buffer": lambda: stock.ConversationBufferMemory(),
    "messages": lambda: stock.ConversationBufferMemory(return_messages=True),
    "window": lambda: stock.ConversationBufferWindowMemory(k=1),
    "string": lambda: stock.ConversationStringBufferMemory(),
    "summary": lambda: stock.ConversationSummaryMemory(llm=FakeLLM()),
    "summary buffer": lambda: stock.ConversationSummaryBufferMemory(
        llm=FakeLLM(), max_token_limit=3
    ),
    "entity": lambda: stock.ConversationEntityMemory(llm=FakeLLM()),
    "combined": lambda: stock.CombinedMemory(
        memories=[
            stock.ConversationBufferMemory(input_key="input"),
            stock.ConversationSummaryMemory(llm=FakeLLM(), memory_key="gist", input_key="input"),
        ]
    ),
    **{
        f"own {place}": lambda place=place: Own(kept_in=place, queue=deque(), diary=Diary())
        for place in ("deque", "helper", "private")
    },
}


def legacy(memory):
    return stock.LLMChain(llm=FakeLLM(), prompt=PROMPT, memory=memory)


def by_hand(memory, save=lambda text: text):
    def turn(inputs):
        values = {**inputs, **memory.load_memory_variables(inputs)}
        text = (PROMPT | FakeLLM()).invoke(values)
        if save:
            memory.save_context(values, {"text": save(text)})
        return {**values, "text": text}

    return RunnableLambda(turn)


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("kind", MEMORIES)
def test_both_start_from_the_users_memory_and_leave_it_alone(kind, shared):
    chain, untouched = legacy(MEMORIES[kind]()), legacy(MEMORIES[kind]())
    for each in chain, untouched:
        each.invoke({"input": "earlier"})
    own = MEMORIES[kind]()
    report = compare(chain, by_hand(chain.memory if shared else own), TURNS)
    assert report and not report.notes
    after, expected = (each.memory.load_memory_variables(TURNS[0]) for each in (chain, untouched))
    assert plain(after) == plain(expected)
    assert legacy(own).invoke(TURNS[0]) == legacy(MEMORIES[kind]()).invoke(TURNS[0])


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("kind", MEMORIES)
@pytest.mark.parametrize("save", [None, str.strip])
def test_a_dropped_or_changed_write_is_caught_on_the_last_input(kind, shared, save):
    chain = legacy(MEMORIES[kind]())
    assert not compare(
        chain, by_hand(chain.memory if shared else MEMORIES[kind](), save), TURNS[:1]
    )


# Stock puts the repr of a list of messages in a text prompt, and the wrappers do not.
@pytest.mark.parametrize("kind", [kind for kind in MEMORIES if kind != "messages"])
def test_stock_the_wrapper_and_lcel_agree(kind):
    chain = legacy(MEMORIES[kind]())
    chain.invoke({"input": "earlier"})
    wrapped = LLMChain(llm=FakeLLM(), prompt=PROMPT, memory=MEMORIES[kind]())
    for candidate in to_lcel(chain), wrapped, to_lcel(wrapped):
        report = compare(chain, candidate, TURNS)
        assert report and not report.notes


def test_a_write_that_cannot_be_seen_is_still_missed_if_dropped():
    class Remote(Own):
        def turns(self):
            return []

    chain = legacy(Remote(kept_in="", queue=None, diary=None))
    assert "not compared or undone" in str(compare(chain, by_hand(chain.memory), TURNS))
    assert not compare(chain, by_hand(chain.memory, None), TURNS)


def test_the_report_says_what_became_of_the_write():
    chain = legacy(MEMORIES["buffer"]())
    assert "did not write to memory" in str(compare(chain, by_hand(chain.memory, None), TURNS))
    changed = compare(chain, by_hand(chain.memory, str.strip), TURNS)
    assert "the memory differs at messages[1].content" in str(changed)


def test_later_inputs_see_earlier_turns():
    chain = legacy(MEMORIES["buffer"]())
    assert compare(chain, chain, TURNS)
    assert "Human: two" in chain.llm.prompts[-1]


def test_memory_is_put_back_after_an_interrupt():
    memory = MEMORIES["buffer"]()
    messages = memory.chat_memory.messages

    def interrupted(inputs):
        memory.save_context(inputs, {"text": "half"})
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(legacy(memory), RunnableLambda(interrupted), TURNS)
    assert memory.chat_memory.messages is messages and messages == []


def test_a_history_in_a_file_is_never_written(tmp_path):
    path = tmp_path / "history.json"

    def memory():
        return stock.ConversationBufferMemory(chat_memory=FileChatMessageHistory(str(path)))

    chain = legacy(memory())
    chain.invoke({"input": "earlier"})
    before = path.read_bytes(), path.stat().st_mtime_ns
    anew_each_time = RunnableLambda(lambda inputs: by_hand(memory()).invoke(inputs))
    assert compare(chain, anew_each_time, TURNS)
    assert "earlier" in chain.llm.prompts[-1] and "two" in chain.llm.prompts[-1]
    assert not compare(chain, by_hand(memory(), None), TURNS[:1])
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before


def test_a_message_history_can_replace_a_memory():
    prompt = ChatPromptTemplate.from_messages([MessagesPlaceholder("history"), ("user", "{input}")])
    chain = stock.LLMChain(llm=FakeChat(), prompt=prompt, memory=MEMORIES["messages"]())
    chain.invoke({"input": "earlier"})
    sessions = {}
    candidate = RunnableWithMessageHistory(
        prompt | FakeChat() | StrOutputParser(),
        lambda name: sessions.setdefault(name, InMemoryChatMessageHistory()),
        input_messages_key="input",
        history_messages_key="history",
    ).with_config(configurable={"session_id": "a"})
    assert compare(chain | (lambda result: result["text"]), candidate, TURNS)
    assert sessions["a"].messages == []


def test_a_vector_store_is_never_written():
    from langchain_community.vectorstores import InMemoryVectorStore

    store = InMemoryVectorStore.from_texts(["earlier"], DeterministicFakeEmbedding(size=4))
    memory = stock.VectorStoreRetrieverMemory(retriever=store.as_retriever())
    report = compare(legacy(memory), by_hand(memory), TURNS)
    assert report and "vector store" in str(report)
    assert not compare(legacy(memory), by_hand(memory, None), TURNS[:1])
    assert len(store.store) == 1


def test_an_entity_store_that_cannot_be_put_back_is_refused_before_paying():
    class Remote(stock.InMemoryEntityStore.__base__):
        get = set = delete = exists = clear = lambda *_: pytest.fail("it was used")

    chain = legacy(stock.ConversationEntityMemory(llm=FakeLLM(), entity_store=Remote()))
    with pytest.raises(ValueError, match="cannot undo writes to a Remote"):
        compare(chain, chain, TURNS)
    assert not chain.llm.requests


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("kind", MEMORIES)
def test_methods_that_were_bound_before_the_comparison_are_seen(kind, shared):
    chain = legacy(MEMORIES[kind]())
    chain.invoke({"input": "earlier"})
    memory = chain.memory if shared else MEMORIES[kind]()
    bound = SimpleNamespace(
        load_memory_variables=memory.load_memory_variables, save_context=memory.save_context
    )
    before = plain(memory.load_memory_variables(TURNS[0]))
    assert compare(chain, by_hand(bound), TURNS)
    assert plain(memory.load_memory_variables(TURNS[0])) == before


def test_a_bound_method_of_a_stored_history_is_refused_before_it_writes(tmp_path):
    history = FileChatMessageHistory(str(tmp_path / "history.json"))
    writer = RunnableLambda(history.add_message)
    with pytest.raises(ValueError, match="call it inside a function"):
        compare(writer, writer, [HumanMessage("lost?")])
    assert history.messages == []
