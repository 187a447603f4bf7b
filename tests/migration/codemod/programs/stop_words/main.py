"""Plans: builder builder lcel builder"""

from langchain.chains import LLMChain
from langchain.prompts import PromptTemplate

from fake_models import FakeLLM, show, show_requests

llm = FakeLLM()
prompt = PromptTemplate.from_template("Think about {goal}")


def think(chain, **inputs):
    return chain.predict(**inputs)


show("forwarded", think(LLMChain(llm=llm, prompt=prompt), goal="tea", stop=["END"]))
show("erased", LLMChain(llm=llm.bind(stop=["END"]), prompt=prompt).run("tea"))
show("options", LLMChain(llm=llm, prompt=prompt, llm_kwargs={"seed": 1}).run("tea"))
inputs = {"goal": "cake"}
inputs["stop"] = ["Note"]
show("added", LLMChain(llm=llm, prompt=prompt).run(inputs))
show_requests()
