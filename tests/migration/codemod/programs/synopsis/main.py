"""Plans: lcel lcel lcel lcel"""

from langchain.chains import LLMChain, SimpleSequentialChain
from langchain.prompts import PromptTemplate

from fake_models import FakeChat, FakeLLM, show, show_requests

synopsis = LLMChain(llm=FakeLLM(), prompt=PromptTemplate.from_template("A play called {title}"))
review = LLMChain(llm=FakeChat(), prompt=PromptTemplate.from_template("Review [{synopsis}]"))
both = SimpleSequentialChain(chains=[synopsis, review])
tidy = SimpleSequentialChain(chains=[synopsis, review], strip_outputs=True, output_key="review")

show("run", both.run("Dusk"))
show("keyword", both.run(input="Noon"))
show("indexed", both({"input": "Dawn"})["output"])
print(tidy("Night"))
show_requests()
