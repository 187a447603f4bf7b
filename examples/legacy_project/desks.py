"""The chains of a small help desk, as they were written for LangChain 0.1."""

from langchain.chains import ConversationChain, LLMChain, SequentialChain
from langchain.chains.router import MultiPromptChain
from langchain.memory import ConversationBufferWindowMemory
from langchain.prompts import PromptTemplate

DESKS = [
    {
        "name": "billing",
        "description": "Charges, invoices and refunds",
        "prompt_template": "You handle billing. Answer this ticket: {input}",
    },
    {
        "name": "technical",
        "description": "Errors and outages",
        "prompt_template": "You handle technical faults. Answer this ticket: {input}",
    },
]


def triage_chain(llm) -> SequentialChain:
    summary_prompt = PromptTemplate.from_template("Summarise in one line: {ticket}")
    urgency_prompt = PromptTemplate.from_template("Rate as low or high urgency: {summary}")
    summarise = LLMChain(llm=llm, prompt=summary_prompt, output_key="summary")
    rate = LLMChain(llm=llm, prompt=urgency_prompt, output_key="urgency")
    return SequentialChain(
        chains=[summarise, rate],
        input_variables=["ticket"],
        output_variables=["summary", "urgency"],
    )


def answer_chain(llm) -> MultiPromptChain:
    return MultiPromptChain.from_prompts(llm, DESKS)


def handover_chain(llm) -> ConversationChain:
    return ConversationChain(llm=llm, memory=ConversationBufferWindowMemory(k=2))
