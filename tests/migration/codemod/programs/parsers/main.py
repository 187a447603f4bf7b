"""Plans: lcel lcel builder builder"""

from langchain.chains import LLMChain
from langchain.output_parsers import CommaSeparatedListOutputParser
from langchain.prompts import PromptTemplate
from langchain.schema import BaseOutputParser

from fake_models import FakeLLM, show, show_requests


class FirstWord(BaseOutputParser):
    def parse(self, text):
        return text.split()[0]


class Counter(FirstWord):
    def parse_result(self, result, *, partial=False):
        return len(result)


llm, commas = FakeLLM(), CommaSeparatedListOutputParser()
listing = PromptTemplate(
    template="List {things}, comma separated.", input_variables=["things"], output_parser=commas
)
show("list", LLMChain(llm=llm, prompt=listing, output_parser=commas).run("trees"))
show("word", LLMChain(llm=llm, prompt=listing, output_parser=FirstWord()).predict(things="x"))
show("count", LLMChain(llm=llm, prompt=listing, output_parser=Counter()).run("y"))
old_style = LLMChain(llm=llm, prompt=listing)
show("parsed", old_style.predict_and_parse(things="birds"))
show_requests()
