"""Plans: builder builder builder builder"""

from langchain.chains import LLMChain
from langchain.chains.router import LLMRouterChain, MultiPromptChain
from langchain.chains.router.llm_router import RouterOutputParser
from langchain.chains.router.multi_prompt_prompt import MULTI_PROMPT_ROUTER_TEMPLATE
from langchain.prompts import PromptTemplate

from fake_models import FakeLLM, show, show_requests


def build(llm, desks):
    destinations = {
        name: LLMChain(llm=llm, prompt=PromptTemplate.from_template(name + ": {input}"))
        for name in desks
    }
    menu = "\n".join(f"{name}: about {name}" for name in desks)
    prompt = PromptTemplate(
        template=MULTI_PROMPT_ROUTER_TEMPLATE.format(destinations=menu),
        input_variables=["input"],
        output_parser=RouterOutputParser(),
    )
    return MultiPromptChain(
        router_chain=LLMRouterChain.from_llm(llm, prompt),
        destination_chains=destinations,
        default_chain=LLMChain.from_string(llm, "{input}"),
    )


chain = build(FakeLLM(), ["tax", "rent"])
show("routed", [chain.run(question) for question in ("About tax", "About bees")])
show("direct", chain.destination_chains["rent"].run("Is it due?"))
show_requests()
