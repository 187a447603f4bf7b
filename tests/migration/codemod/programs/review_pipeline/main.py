"""Plans: lcel lcel lcel lcel"""

from langchain.chains import LLMChain, SequentialChain
from langchain.prompts import ChatPromptTemplate

from fake_models import FakeChat, show_requests

llm = FakeChat()
english = LLMChain(
    llm=llm,  # any chat model will do
    prompt=ChatPromptTemplate.from_template("In English: {review}"),
    # The later steps read this.
    output_key="english",
)
summary = LLMChain(
    llm=llm, prompt=ChatPromptTemplate.from_template("Sum up: {english}"), output_key="summary"
)
answer = LLMChain(
    llm=llm, prompt=ChatPromptTemplate.from_template("{summary} {review}"), output_key="answer"
)
overall = SequentialChain(
    chains=[english, summary, answer],
    input_variables=["review"],
    output_variables=["answer", "english"],
)
print(overall("Très bon"))
print(overall({"review": "Mauvais"})["answer"])
print(summary.run("Fine"))
show_requests()
