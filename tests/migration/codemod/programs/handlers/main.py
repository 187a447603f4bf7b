"""Plans: lcel builder builder"""

from langchain.callbacks.base import BaseCallbackHandler
from langchain.chains import LLMChain
from langchain.prompts import PromptTemplate

from fake_models import FakeLLM, show_requests


class Prompts(BaseCallbackHandler):
    def on_llm_start(self, serialized, prompts, **kwargs):
        print("prompts", prompts)


class Outputs(BaseCallbackHandler):
    def on_chain_end(self, outputs, **kwargs):
        print("outputs", outputs)


prompt = PromptTemplate.from_template("Spell {word}")
LLMChain(llm=FakeLLM(), prompt=prompt).run("one", callbacks=[Prompts()])
LLMChain(llm=FakeLLM(), prompt=prompt).predict(word="two", callbacks=[Outputs()])
LLMChain(llm=FakeLLM(), prompt=prompt, callbacks=[Prompts(), Outputs()]).run("three")
show_requests()
