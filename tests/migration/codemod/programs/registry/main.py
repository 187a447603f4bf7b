"""Plans: lcel"""

from langchain.chains import LLMChain
from langchain.prompts import PromptTemplate

from fake_models import FakeLLM, show, show_requests

TEMPLATES = {"joke": "Joke about {subject}", "poem": "Poem on {theme}"}
chains = {}
for name, template in TEMPLATES.items():
    chains[name] = LLMChain(llm=FakeLLM(), prompt=PromptTemplate.from_template(template))

for name in ("poem", "essay"):
    if chain := chains.get(name):
        show(name, chain.run("rain"))
show("all", {name: chain.run("sun") for name, chain in chains.items()})
show_requests()
