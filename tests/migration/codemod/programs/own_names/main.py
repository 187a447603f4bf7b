"""Plans: builder"""

from langchain import chains

from fake_models import FakeLLM, show, show_requests


class LLMChain:
    def __init__(self, llm, prompt):
        self.prompt = prompt

    def run(self, text):
        return self.prompt + text


class Conversation:
    def __init__(self):
        self.chain = chains.ConversationChain(llm=FakeLLM())

    def __call__(self, text):
        return self.chain(text)["response"]


chain = LLMChain(llm=None, prompt="own ")
show("own", chain.run("class"))
show("theirs", Conversation()("Hello"))
show_requests()
