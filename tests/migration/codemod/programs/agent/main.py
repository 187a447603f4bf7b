"""Plans: kept lcel"""

from langchain.agents import ZeroShotAgent
from langchain.chains import LLMChain
from langchain.prompts import PromptTemplate

from fake_models import FakeLLM, show, show_requests

llm = FakeLLM()
planner = LLMChain(llm=llm, prompt=PromptTemplate.from_template("{input} {agent_scratchpad}"))
agent = ZeroShotAgent(llm_chain=planner, allowed_tools=[])
title = LLMChain(llm=llm, prompt=PromptTemplate.from_template("Title for {input}"))
show("planner", planner.run(input="Plan", agent_scratchpad=""))
show("agent", agent.input_keys)
show("title", title.run("Plan"))
show_requests()
