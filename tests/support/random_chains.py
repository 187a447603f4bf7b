"""Random nested chains with memory, routers and failures. One seed always gives one design."""

import itertools
import json
import random
import zlib

from langchain_core.documents import Document
from langchain_core.output_parsers import CommaSeparatedListOutputParser
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate

from chainkeep import chains, routers

from . import stock
from .models import digest
from .twins import documents

template = PromptTemplate.from_template
ERRORS = [OSError, KeyError, ValueError, TimeoutError]


def pick(options, text):
    """Choose by the text, so that both sides meet the same choice at the same request."""
    return options[zlib.crc32(text.encode()) % len(options)]


def inputs_for(seed):
    rng, turns = random.Random(seed), []
    for turn in range(3):
        given = {"input": f"say {turn} {{x}}", "question": f" why {seed}? "}
        extra = rng.choice([{}] * 6 + [{"stop": ["END"]}, {"unused": 1}, {"text": "old"}])
        turns.append(rng.choice([{**given, **extra}] * 20 + [{"input": "alone"}, {}]))
    return turns


class Design:
    """Called with a Scene, builds the seed's chain. With `wrap`, some parts are our wrappers."""

    def __init__(self, seed, *, wrap=False):
        self.seed, self.wrap = seed, wrap

    def __call__(self, scene):
        self.scene, self.rng, self.numbers = scene, random.Random(self.seed), itertools.count()
        self.shared = scene.memory(memory_key="shared", input_key="input")
        return self.chain(["input", "question"], "text", self.rng.randint(1, 3))

    def chance(self, share):
        return self.rng.random() < share

    def key(self):
        return f"key{next(self.numbers)}"

    def cls(self, name):
        wrapper = getattr(chains, name, None) or getattr(routers, name, None)
        if self.chance(0.5) and self.wrap and wrapper:
            return wrapper
        return getattr(self.scene, name)

    def new(self, name, **fields):
        return self.cls(name)(verbose=self.chance(0.1), **fields)

    def llm(self, answer=digest, *, in_batches=False):
        faults = [None] * 3 + ERRORS if self.chance(0.07) else [None]

        def answer_or_fail(prompt):
            fault = pick(faults, prompt)
            return fault("planted") if fault else answer(prompt)

        # A chat model runs an async batch at once, so which requests precede a failure is a race.
        is_racy = in_batches and any(faults)
        return self.scene.llm(answer_or_fail, chat=self.chance(0.5) and not is_racy)

    def memory(self, said, answered, *, always=False, may_guess=True, **fields):
        if not (always or self.chance(0.25)):
            return None
        fields = {"memory_key": self.key(), "return_messages": self.chance(0.3), **fields}
        if self.chance(0.93) or not may_guess:  # otherwise it has to guess, and may fail
            fields.update(input_key=said, output_key=answered)
        kind, options = self.rng.choice(
            [
                ("Buffer", dict),
                ("BufferWindow", lambda: {"k": 1}),
                ("Summary", lambda: {"llm": self.llm()}),
                ("TokenBuffer", lambda: {"llm": self.llm(), "max_token_limit": 12}),
            ]
        )
        return self.scene.memory(f"Conversation{kind}Memory", **fields, **options())

    def chain(self, keys, out, depth, *, single=False):
        """Return a chain that reads some of `keys` and writes `out`; if `single`, only those."""
        kinds = [self.model] * 3 + [self.conversation, self.transform, self.retrieval]
        if depth:
            kinds = [*kinds[2:], *[self.sequence, self.simple_sequence, self.switch] * 3]
            kinds += [self.over_documents, self.sourced, self.conversational]
        return self.rng.choice(kinds)(keys, out, depth - 1, single)

    def model(self, keys, out, depth, single):
        read = self.rng.sample(keys, self.rng.randint(1, min(len(keys), 3)))
        memory = None if single else self.memory(read[0], out)
        if not single and "input" in read and self.chance(0.2):
            memory = self.shared
        slots = [*read, *(memory.memory_variables if memory else ())]
        text = f"{self.key()} {{tone}} " + " ".join(f"{{{slot}}}" for slot in slots)
        prompt = self.rng.choice([template, ChatPromptTemplate.from_template])(text)
        llm = self.llm()
        final_only = single or bool(memory) or out != "text"  # only one step may add that key
        options = self.rng.choice(
            [{}] * 6
            + [{"llm_kwargs": {"seed": 1}}, {"llm": llm.bind(stop=["Note"], top=2)}]
            + [{"output_parser": CommaSeparatedListOutputParser()}]
            + [{"return_final_only": final_only, "llm": self.scene.llm()}]
        )
        fields = {"llm": llm, "prompt": prompt.partial(tone="dry"), "memory": memory, **options}
        return self.new("LLMChain", output_key=out, **fields)

    def conversation(self, keys, out, depth, single):
        said = self.rng.choice(keys)
        memory = self.memory(said, out, always=True)
        prompt = template(f"{{{memory.memory_key}}}\nYou: {{{said}}}")
        fields = {"prompt": prompt, "memory": memory, "input_key": said, "output_key": out}
        return self.new("ConversationChain", llm=self.llm(), **fields)

    def transform(self, keys, out, depth, single):
        read = self.rng.choice(keys)
        manners = ["plain"] * 2 + self.rng.choice([[]] * 6 + [["raises", "omits"], ["leaks"]])

        def transform(inputs):
            text = str(inputs[read])
            manner = pick(manners, text)
            if manner == "raises":
                raise pick(ERRORS, text)("planted")
            extra = {read: "overwritten", "extra": 1} if manner == "leaks" else {}
            return {} if manner == "omits" else {out: f" {text.upper()} ", **extra}

        keys = {"input_variables": [read], "output_variables": [out]}
        return self.new("TransformChain", transform=transform, **keys)

    def sequence(self, keys, out, depth, single):
        memory = None if single else self.memory(keys[0], out)
        known, steps = [*keys, *(memory.memory_variables if memory else ())], []
        for key in [self.key() for _ in range(self.rng.randint(0, 2))]:
            steps.append(self.chain(known, key, depth))
            known = [*known, key]
        steps.append(self.chain(known, out, depth, single=single and len(known) == 1))
        outputs = [{"output_variables": [out]}]
        if not single and out == "text":
            written = [max(step.output_keys) for step in steps]  # stock may hold them in a set
            outputs += [{}, {"return_all": True}, {"output_variables": written}]
        fields = {"input_variables": keys, "memory": memory, **self.rng.choice(outputs)}
        return self.new("SequentialChain", chains=steps, **fields)

    def simple_sequence(self, keys, out, depth, single):
        steps = [
            self.chain(["input"], "text", depth, single=True) for _ in range(self.rng.randint(1, 3))
        ]
        return self.in_a_row(steps, keys, out)

    def in_a_row(self, steps, keys, out):
        said = self.rng.choice(keys)
        fields = {"strip_outputs": self.chance(0.5), "memory": self.memory(said, out)}
        return self.new(
            "SimpleSequentialChain", chains=steps, input_key=said, output_key=out, **fields
        )

    def switch(self, keys, out, depth, single):
        def reply(prompt):
            name = pick(["a", "b", "DEFAULT"] * 5 + ["c", None], prompt)
            route = json.dumps({"destination": name, "next_inputs": digest(prompt)})
            return f"```json\n{route}\n```" if name else "No idea."

        said = self.rng.choice(keys)
        prompt = template(f"Route {{{said}}}", output_parser=stock.RouterOutputParser())
        a, b, default = (self.chain(["input"], "text", depth, single=True) for _ in range(3))
        switch = self.new(
            "MultiPromptChain",
            router_chain=self.cls("LLMRouterChain").from_llm(self.llm(reply), prompt),
            destination_chains={"a": a, "b": b},
            default_chain=default,
            silent_errors=self.chance(0.5),
            memory=self.memory(said, "text"),
        )
        return switch if out == "text" else self.in_a_row([switch], keys, out)

    def combiner(self, read, **fields):
        def ask(text, answer=digest, **options):
            prompt = template(f"{self.key()} {text}", **options)
            return self.new("LLMChain", llm=self.llm(answer, in_batches=True), prompt=prompt)

        def stuff(text="{page}", **fields):
            fields["document_variable_name"] = "page"
            return self.new("StuffDocumentsChain", llm_chain=ask(text), **fields)

        about = f"{{page}} {{{read}}}"
        kind = self.rng.choice(["Stuff", "Refine", "MapRerank", "MapReduce", "MapReduce"])
        if kind == "Stuff":
            return stuff(about, **fields)
        if kind == "Refine":
            fields.update(initial_llm_chain=ask(about), refine_llm_chain=ask(about + " {before}"))
            fields.update(initial_response_name="before")
        elif kind == "MapRerank":
            parser = stock.RegexParser(regex=r"(.*) = (\w+)", output_keys=["answer", "score"])
            scores = ["1", "2", "3"] * 9 + ["none"]
            model = ask(about, lambda p: f"{len(p)} = {pick(scores, p)}", output_parser=parser)
            fields.update(llm_chain=model, rank_key="score", answer_key="answer")
        else:
            # Stock would collapse for ever at the two tight limits.
            limit, retries = self.rng.choice([(3000, None), (9, None), (9, 2), (6, 3), (3, 3)])
            reduce = self.new(
                "ReduceDocumentsChain",
                combine_documents_chain=stuff(),
                collapse_documents_chain=stuff() if self.chance(0.5) else None,
                token_max=limit,
                collapse_max_retries=retries,
            )
            fields.update(llm_chain=ask(about), reduce_documents_chain=reduce)
        fields.update(document_variable_name="page", return_intermediate_steps=self.chance(0.05))
        return self.new(f"{kind}DocumentsChain", **fields)

    def over_documents(self, keys, out, depth, single):
        read, pages = self.rng.choice(keys), self.key()

        def split(inputs):
            return {pages: [Document(word) for word in str(inputs[read]).split()[:5]]}

        # One that guesses takes the documents for what was said. That always fails, and a wrapper
        # around the stock class meets the failure sooner than its conversion does.
        memory = self.memory(read, out, may_guess=not self.wrap)
        steps = [
            self.new(
                "TransformChain", transform=split, input_variables=[read], output_variables=[pages]
            ),
            self.combiner(read, input_key=pages, output_key=out, memory=memory),
        ]
        fields = {"input_variables": keys, "output_variables": [out]}
        return self.new("SequentialChain", chains=steps, **fields)

    def retrieving(self, name, **fields):
        found = documents(self.rng.choice([0, 1, 2, 3, 3, 4, 4]))
        return self.new(name, retriever=self.scene.retriever(found), **fields)

    def retrieval(self, keys, out, depth, single):
        said = self.rng.choice(keys)
        return self.retrieving(
            "RetrievalQA",
            combine_documents_chain=self.combiner("question"),
            input_key=said,
            output_key=out,
            memory=self.memory(said, out),
            return_source_documents=out == "text" and not single,
        )

    def sourced(self, keys, out, depth, single):
        if single:
            return self.retrieval(keys, out, depth, single)
        said = self.rng.choice(keys)
        return self.retrieving(
            "RetrievalQAWithSourcesChain",
            combine_documents_chain=self.combiner(said),
            question_key=said,
            answer_key=out,
            sources_answer_key=self.key(),
            reduce_k_below_max_tokens=self.chance(0.5),
            max_tokens_limit=13,
        )

    def conversational(self, keys, out, depth, single):
        if single or "question" not in keys:
            return self.retrieval(keys, out, depth, single)
        history = {"memory_key": "chat_history", "return_messages": self.chance(0.95)}
        rewrite = template("{chat_history} / {question}")
        return self.retrieving(
            "ConversationalRetrievalChain",
            question_generator=self.new("LLMChain", llm=self.llm(), prompt=rewrite),
            combine_docs_chain=self.combiner(self.rng.choice(["question", "chat_history"])),
            memory=self.memory("question", out, always=True, **history),
            output_key=out,
            rephrase_question=self.chance(0.7),
            response_if_no_docs_found=self.rng.choice([None, "Nothing."]),
            max_tokens_limit=self.rng.choice([None, 13]),
        )
