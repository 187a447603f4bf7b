"""Short ways to build chains, from our classes or from stock's."""

import json
from types import SimpleNamespace

from langchain_core.prompts import PromptTemplate

from chainkeep import chains, routers

from . import stock
from .models import FakeLLM

ours = SimpleNamespace(
    **{name: getattr(chains, name) for name in chains.__all__ if name.endswith("Chain")},
    **{name: getattr(routers, name) for name in routers.__all__},
)
LIBRARIES = {"ours": ours, "stock": stock}


class Kit:
    """Builds leaves from one library, all on one model that keeps its requests."""

    def __init__(self, library=ours, llm=None):
        self.library, self.llm = library, llm or FakeLLM()

    def ask(self, template, key="text", **fields):
        prompt = PromptTemplate.from_template(template)
        return self.library.LLMChain(llm=self.llm, prompt=prompt, output_key=key, **fields)

    def transform(self, function, inputs, outputs, **fields):
        return self.library.TransformChain(
            transform=function, input_variables=inputs, output_variables=outputs, **fields
        )

    def router(self, *replies, template="Route: {input}", parser=None, **fields):
        parser = parser or stock.RouterOutputParser()
        prompt = PromptTemplate.from_template(template, output_parser=parser)
        self.router_llm = FakeLLM(replies=replies)
        return self.library.LLMRouterChain.from_llm(self.router_llm, prompt, **fields)

    def switch(self, router, default=None, *, routes=None, **fields):
        """Always our MultiPromptChain, whatever its parts are."""
        return routers.MultiPromptChain(
            router_chain=router,
            destination_chains=routes or {name: self.ask(name + ": {input}") for name in "ab"},
            default_chain=default or self.ask("default: {input}"),
            **fields,
        )


def sequence(*steps, inputs=("x",), **fields):
    return chains.SequentialChain(chains=list(steps), input_variables=list(inputs), **fields)


def route(destination, text="rewritten", **more):
    reply = {"destination": destination, "next_inputs": text, **more}
    return f"```json\n{json.dumps(reply)}\n```"
