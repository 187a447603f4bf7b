"""Plans: lcel lcel lcel lcel"""

from langchain.chains import LLMChain, SequentialChain
from langchain.prompts import PromptTemplate

from fake_models import FakeLLM, show, show_requests

llm = FakeLLM()
plot = LLMChain(llm=llm, prompt=PromptTemplate.from_template("{era} {genre}"), output_key="plot")
cast = LLMChain(llm=llm, prompt=PromptTemplate.from_template("Cast {plot}"), output_key="cast")
everything = SequentialChain(chains=[plot, cast], input_variables=["era", "genre"], return_all=True)
last = SequentialChain(chains=[plot, cast], input_variables=["era", "genre"])

request = {"genre": "farce", "era": "Tudor"}
print(plot(request))
show("everything", everything(request))
print(last(request, return_only_outputs=True))
print(last.run(**request))
show_requests()
