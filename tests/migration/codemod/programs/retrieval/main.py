"""Plans: builder builder builder builder"""

from langchain.chains import ConversationalRetrievalChain, LLMChain, RetrievalQA
from langchain.chains.question_answering import load_qa_chain
from langchain.prompts import PromptTemplate
from langchain.schema import BaseRetriever, Document

from fake_models import FakeLLM, show, show_requests


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager=None):
        return [Document(page_content=query.upper())]


def build(llm, sources=False):
    prompt = PromptTemplate.from_template("{context}\n{question}")
    return RetrievalQA.from_chain_type(
        llm,
        retriever=Shelf(),
        chain_type_kwargs={"prompt": prompt},
        return_source_documents=sources,
    )


llm = FakeLLM()
show("plain", build(llm)("moss")["result"])
show("sources", build(llm, True)({"query": "fern"})["source_documents"])
qa = ConversationalRetrievalChain(
    retriever=Shelf(),
    question_generator=LLMChain.from_string(llm, "{chat_history} / {question}"),
    combine_docs_chain=load_qa_chain(llm, prompt=PromptTemplate.from_template("{context}")),
)
history = []
for question in ("Ivy?", "And holly?"):
    history.append((question, qa.run(question=question, chat_history=history)))
show("history", history)
show_requests()
