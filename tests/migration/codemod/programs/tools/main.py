"""Plans: lcel builder builder"""

from concurrent.futures import ThreadPoolExecutor

from langchain.chains import ConversationChain, LLMChain
from langchain.prompts import PromptTemplate
from langchain.tools import Tool

from fake_models import FakeLLM, show, show_requests

llm = FakeLLM()
chain = LLMChain(llm=llm, prompt=PromptTemplate.from_template("Define {word}"))
tools = [Tool(name="define", func=chain.run, description="Defines a word")]
with ThreadPoolExecutor(1) as pool:
    show("mapped", list(pool.map(chain.run, ["ash", "elm"])))
chain = ConversationChain(llm=llm)
tools.append(Tool.from_function(chain.run, "chat", "Chats"))
show("tools", [tool.run("oak") for tool in tools])
rhyme = LLMChain(llm=llm, prompt=PromptTemplate.from_template("Rhyme {word}"), tags=["verse"]).run
show("alias", rhyme("yew"))
show_requests()
