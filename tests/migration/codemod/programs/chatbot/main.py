"""Plans: builder builder"""

from dataclasses import dataclass

from langchain.chains import ConversationChain, LLMChain
from langchain.memory import ConversationBufferMemory
from langchain.prompts import PromptTemplate

from fake_models import FakeChat, show, show_requests


@dataclass
class Session:
    user: str
    chain: ConversationChain


sessions = {}


def reply(user, text):
    if user not in sessions:
        sessions[user] = Session(user, ConversationChain(llm=FakeChat()))
    return sessions[user].chain.predict(input=text)


show("replies", [reply("a", "Hi"), reply("b", "Hello"), reply("a", "Bye")])
show("buffer", sessions["a"].chain.memory.buffer)
notes = LLMChain(
    llm=FakeChat(),
    prompt=PromptTemplate.from_template("{log}\nNote: {entry}"),
    memory=ConversationBufferMemory(memory_key="log"),
)
notes.run("one")
print(notes("two"))
show_requests()
