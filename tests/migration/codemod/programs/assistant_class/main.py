"""Plans: lcel lcel"""

from functools import cached_property
from typing import Optional

from langchain.chains import LLMChain
from langchain.prompts import PromptTemplate

from fake_models import FakeChat, show, show_requests


class Assistant:
    template = "Help with {task}"

    def __init__(self, llm):
        self.llm = llm
        self._chain: Optional[LLMChain] = None

    @property
    def chain(self) -> "LLMChain":
        if self._chain is None:
            self._chain = LLMChain(llm=self.llm, prompt=PromptTemplate.from_template(self.template))
        return self._chain

    def run(self, task):
        return self.chain.run(task=task)


class Critic(Assistant):
    template = "Find fault with {task}"

    @cached_property
    def grader(self):
        return LLMChain(llm=self.llm, prompt=PromptTemplate.from_template("Grade {work}"))

    def run(self, task):
        return self.grader.predict(work=super().run(task))


for helper in Assistant(FakeChat()), Critic(FakeChat()):
    show(type(helper).__name__, helper.run("taxes"))
show_requests()
