"""Plans: builder builder lcel"""

from langchain import LLMChain, PromptTemplate
from langchain.callbacks.base import BaseCallbackHandler
from langchain.callbacks.manager import CallbackManager

from fake_models import FakeLLM, show, show_requests


class TaskCreationChain(LLMChain):
    @classmethod
    def from_llm(cls, llm, verbose: bool = True) -> LLMChain:
        prompt = PromptTemplate.from_template("List the tasks for {objective}")
        return cls(prompt=prompt, llm=llm, verbose=verbose)


class Echo(BaseCallbackHandler):
    def on_llm_start(self, serialized, prompts, **kwargs):
        show("asked", prompts)


class LocalLLM(FakeLLM):
    pass


llm = LocalLLM(callback_manager=CallbackManager([Echo()]))
tasks = TaskCreationChain.from_llm(llm).run(objective="a picnic")
show("ranked", LLMChain.from_string(llm, "Rank {tasks}").run(tasks))
show_requests()
