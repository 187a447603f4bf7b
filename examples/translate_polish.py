"""Translate, then polish: as a legacy chain and as LCEL, with proof that the two agree.

Replace `llm` with any LangChain model.
"""

from langchain_core.language_models import FakeListLLM
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnablePassthrough

from chainkeep.chains import LLMChain, SimpleSequentialChain
from chainkeep.migration import compare

TRANSLATE = PromptTemplate.from_template("Translate into English:\n{input}")
POLISH = PromptTemplate.from_template("Make this read naturally:\n{draft}")


def legacy_style(llm):
    return SimpleSequentialChain(
        chains=[LLMChain(llm=llm, prompt=TRANSLATE), LLMChain(llm=llm, prompt=POLISH)]
    )


def lcel_style(llm):
    translate = TRANSLATE | llm | StrOutputParser()
    polish = POLISH | llm | StrOutputParser()
    return RunnablePassthrough.assign(output={"draft": translate} | polish)


if __name__ == "__main__":
    llm = FakeListLLM(responses=["Today weather very good.", "The weather is lovely today."])
    text = {"input": "今天天气很好。"}
    print("Legacy:", legacy_style(llm).invoke(text)["output"])
    print("LCEL:  ", lcel_style(llm).invoke(text)["output"])
    print(compare(legacy_style(llm), lcel_style(llm), [text]))
