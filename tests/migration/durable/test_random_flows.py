"""Random nests of flows give one result, from the same requests, however they are run."""

import contextlib
import itertools
import random
import zlib

import pytest

from chainkeep.chains import (
    ConditionalChain,
    LoopChain,
    MapChain,
    ParallelChain,
    RenameKeys,
    RunLimits,
    SequentialChain,
    StepPolicy,
)
from support import stock
from support.flows import GRAPHS, ask, code, needs_graph, run_on, saved_graph, thread
from support.models import FakeLLM, digest


def coin(key):
    return lambda values: zlib.crc32(str(values[key]).encode()) % 2


class Grower:
    def __init__(self, seed, width, answer=digest, compensate=id):
        self.random, self.width, self.compensate = random.Random(seed), width, compensate
        self.llm = FakeLLM(answer=answer)
        self.keys = (f"k{number}" for number in itertools.count())

    def grow(self, known, depth):
        kinds = [self.row, self.row, self.fork, self.branch, self.loop, self.map, self.wrap]
        return self.random.choice(kinds)(known, depth - 1) if depth else self.leaf(known)

    def leaf(self, known):
        reads, key = self.random.sample(known, min(len(known), 2)), next(self.keys)
        return ask(self.llm, key + "".join(f"{{{each}}}" for each in reads), key)

    def row(self, known, depth, cls=SequentialChain):
        steps, keys = [], list(known)
        for _ in range(3):
            steps.append(self.grow(keys, self.random.randint(0, depth)))
            keys += steps[-1].output_keys
        options = {"max_concurrency": self.width} if cls is SequentialChain else {}
        return cls(chains=steps, input_variables=known, return_all=True, **options)

    def fork(self, known, depth):
        steps = [self.grow(known, self.random.randint(0, depth)) for _ in range(3)]
        return ParallelChain(chains=steps, max_concurrency=self.width)

    def branch(self, known, depth):
        key, tested = next(self.keys), self.random.choice(known)
        paths = [self.grow(known, depth) for _ in range(2)]
        then, otherwise = [RenameKeys(chain=p, outputs={p.output_keys[0]: key}) for p in paths]
        return ConditionalChain(
            condition=coin(tested),
            input_variables=[tested],
            then=then,
            otherwise=self.random.choice([otherwise, None]),
            defaults={key: "skipped"},
        )

    def loop(self, known, depth):
        body = self.grow(known, depth)
        last = body.output_keys[-1]
        return LoopChain(chain=body, until=coin(last), feedback={body.input_keys[0]: last})

    def map(self, known, depth):
        body, items = self.grow(known, depth), next(self.keys)
        each = MapChain(
            chain=body,
            input_key=items,
            item_key=body.input_keys[0],
            output_key=next(self.keys),
            max_concurrency=self.width,
        )
        split = code(known[-1], items, lambda value: [str(value), "other"])
        return SequentialChain(chains=[split, each], input_variables=known)

    def wrap(self, known, depth):
        body = self.row(known, depth, self.random.choice([SequentialChain, stock.SequentialChain]))
        if self.random.random() < 0.5:
            return StepPolicy(chain=body, timeout=60, compensate=self.compensate)
        return RunLimits(chain=body, max_model_calls=1000)


@pytest.mark.parametrize("way", ["chain", "async chain", "lcel", *GRAPHS])
@pytest.mark.parametrize("seed", range(12))
def test_every_way_agrees_with_one_step_at_a_time(way, seed):
    plain, wide = Grower(seed, 1), Grower(seed, 3)
    expected = plain.grow(["x"], 3).invoke({"x": "start"})
    assert run_on(way, wide.grow(["x"], 3), {"x": "start"}) == expected
    assert sorted(wide.llm.prompts) == sorted(plain.llm.prompts)


@needs_graph
@pytest.mark.parametrize("seed", range(12))
def test_a_graph_that_fails_at_every_other_call_repeats_no_finished_one(seed):
    calls, answered = itertools.count(), []

    def flaky(prompt):
        if next(calls) % 2:
            raise ConnectionError
        answered.append(prompt)
        return digest(prompt)

    plain = Grower(seed, 1)
    expected = plain.grow(["x"], 3).invoke({"x": "start"})
    graph, config = saved_graph(Grower(seed, 1, flaky, None).grow(["x"], 3)), thread()
    for given in [{"x": "start"}, *[None] * len(plain.llm.prompts)]:
        with contextlib.suppress(ConnectionError):
            graph.invoke(given, config)
    assert (graph.invoke(None, config), answered) == (expected, plain.llm.prompts)
