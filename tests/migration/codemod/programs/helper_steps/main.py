"""Plans: builder builder builder builder"""

from langchain.chains import LLMChain, SequentialChain, SimpleSequentialChain, TransformChain
from langchain.prompts import PromptTemplate

from fake_models import FakeLLM, show, show_requests


def step(template, key="text"):
    return LLMChain(llm=FakeLLM(), prompt=PromptTemplate.from_template(template), output_key=key)


def clean(inputs):
    return {"idea": inputs["raw"].strip()}


tidy = TransformChain(input_variables=["raw"], output_variables=["idea"], transform=clean)
plan = SequentialChain(
    chains=[tidy, step("Plan {idea}", "plan"), step("Cost {plan}", "cost")], input_variables=["raw"]
)
show("plan", plan.run("  a shed "))
stages = [step(verb + " {draft}") for verb in ("Cut", "Polish")]
show("stages", SimpleSequentialChain(chains=stages).run("words"))
show("alone", step("Rate {idea}", "rating").run("a pond"))
show_requests()
