"""Scan a contract for risk: extract its clauses, assess them, and write a report.

The report reads the original text as well, which a SequentialChain keeps for every step.
Replace `llm` with any LangChain model.
"""

from langchain_core.language_models import FakeListLLM
from langchain_core.prompts import PromptTemplate

from chainkeep.chains import LLMChain, SequentialChain

CONTRACT = """\
1. The supplier may raise its prices at any time without notice.
2. Either party may end this agreement with 30 days' notice."""


def risk_scan(llm):
    def step(name, template, writes):
        prompt = PromptTemplate.from_template(template)
        return LLMChain(name=name, llm=llm, prompt=prompt, output_key=writes)

    return SequentialChain(
        chains=[
            step("extract", "List the clauses that bind the buyer:\n{contract}", "clauses"),
            step("assess", "Rate the risk of each clause:\n{clauses}", "risks"),
            step("report", "Report on these risks:\n{risks}\nQuote from:\n{contract}", "report"),
        ],
        input_variables=["contract"],
        output_variables=["risks", "report"],
    )


if __name__ == "__main__":
    llm = FakeListLLM(
        responses=[
            "1. price changes\n2. termination",
            "1. high\n2. low",
            'Clause 1 is a high risk: prices may rise "at any time without notice".',
        ]
    )
    scan = risk_scan(llm)
    print(scan.contract, end="\n\n")
    print(scan.invoke({"contract": CONTRACT})["report"])
