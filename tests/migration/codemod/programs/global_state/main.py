"""Plans: lcel lcel"""

import langchain
from langchain.prompts import PromptTemplate

from fake_models import FakeChat, FakeLLM, show, show_requests

_chain = None


def set_up(formal):
    global _chain
    if formal:
        _chain = langchain.LLMChain(
            llm=FakeLLM(), prompt=PromptTemplate.from_template("Dear {who}")
        )
    else:
        from langchain.chains import LLMChain

        _chain = LLMChain(llm=FakeChat(), prompt=PromptTemplate.from_template("Hi {who}"))


def greeter():
    chain = _chain
    return lambda who: chain.run(who=who)


for formal in (True, False):
    set_up(formal)
    show("greeting", greeter()("all"))
show_requests()
