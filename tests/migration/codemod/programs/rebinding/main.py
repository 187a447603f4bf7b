"""Plans: lcel lcel builder lcel"""

from langchain.chains import ConversationChain, LLMChain
from langchain.prompts import PromptTemplate

from fake_models import FakeLLM, show, show_requests

llm = FakeLLM()
prompt = PromptTemplate.from_template("Name a {animal}.")
chain = LLMChain(llm=llm, prompt=prompt)
show("first", chain.run("cat"))

prompt = PromptTemplate.from_template("Name a {colour} {animal}.")
chain = LLMChain(llm=llm, prompt=prompt, output_key="name")
print(chain({"colour": "grey", "animal": "dog"}))

chain = ConversationChain(llm=llm)
show("third", [chain.run("Hello"), chain.predict(input="Again")])

for animal in ("ox", "hen"):
    chain = LLMChain(llm=llm, prompt=prompt)
    show(animal, chain({"colour": "red", "animal": animal})["text"])
show_requests()
