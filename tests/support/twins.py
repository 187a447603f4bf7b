"""Build one design twice, from stock classes and from ours, and see what each does.

A design is a function of a `Scene`. `scene.LLMChain` is then the stock class or its builder.
"""

import asyncio
import contextlib
import functools
import io
import operator
from typing import Any
from unittest import mock

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from chainkeep.migration import builders, to_lcel
from chainkeep.migration.codemod.catalog import KINDS

from . import stock
from .models import FakeChat, FakeLLM, digest

CALLS = ["invoke", "ainvoke", "stream", "astream"]
WAYS = ["to_lcel", "builders"]


def documents(count=3, words=4):
    return [
        Document(page_content=f"page {n} " + "word " * words, metadata={"source": f"s{n}", "n": n})
        for n in range(count)
    ]


class Shelf(BaseRetriever):
    found: Any
    note: Any

    def _get_relevant_documents(self, query, *, run_manager):
        self.note(query)
        return list(self.found)


class Scene:
    """Makes the models, retrievers and memories of one build, and keeps what happens to them."""

    def __init__(self, way="stock"):
        self.way, self.models, self.memories, self.queries = way, [], [], []
        self.order = []  # of all requests, whichever model they went to

    def __getattr__(self, name):
        if self.way == "builders" and name in KINDS:
            return getattr(builders, KINDS[name].builder)
        return getattr(stock, name)

    def llm(self, answer=digest, *, chat=False, **fields):
        def noting(prompt):
            self.order.append(prompt)
            return answer(prompt)

        self.models.append((FakeChat if chat else FakeLLM)(answer=noting, **fields))
        return self.models[-1]

    def retriever(self, found=None):
        found = documents() if found is None else found
        return Shelf(found=found, note=lambda query: self.queries.append(query))

    def memory(self, kind="ConversationBufferMemory", **fields):
        self.memories.append(getattr(stock, kind)(**fields))
        return self.memories[-1]

    def build(self, design):
        chain = design(self)
        return to_lcel(chain) if self.way == "to_lcel" else chain

    def play(self, design, inputs, call="invoke"):
        """Return all that can be seen of calling the design on each input in turn."""
        # The newest line gives each message a random id, which a text prompt would show.
        fixed_ids = mock.patch("langchain_core.utils.utils.uuid4", str, create=True)
        with fixed_ids, contextlib.redirect_stdout(io.StringIO()) as printed:
            chain = self.build(design)
            results = [outcome(chain, given, call) for given in inputs]
        return {
            # A model answers the items of an async batch in any order.
            "order": [] if call.startswith("a") else self.order,
            "requests": [sorted(model.requests, key=repr) for model in self.models],
            "queries": self.queries,
            "results": results,
            "memories": [memory.chat_memory.messages for memory in self.memories],
            "printed": printed.getvalue(),
        }


def outcome(chain, given, call):
    """Return the result, the sum of the chunks, or the built-in type of the exception."""
    given = dict(given) if isinstance(given, dict) else given
    try:
        if call.startswith("a"):
            chunks = asyncio.run(_async_chunks(chain, given, call))
        else:
            chunks = list(chain.stream(given)) if call == "stream" else [chain.invoke(given)]
    except Exception as error:
        return next(
            cls for cls in type(error).__mro__ if not cls.__module__.startswith("chainkeep")
        )
    return functools.reduce(operator.add, chunks)


async def _async_chunks(chain, given, call):
    if call == "ainvoke":
        return [await chain.ainvoke(given)]
    return [chunk async for chunk in chain.astream(given)]


def assert_as_stock(design, *inputs, ways=WAYS, calls=CALLS):
    """Return what stock did, having checked that ours does the same."""
    for call in reversed(calls):
        expected = Scene().play(design, inputs, call)
        for way in ways:
            assert Scene(way).play(design, inputs, call) == expected, (way, call)
    return expected
