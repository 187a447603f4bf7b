"""Plans: builder builder builder"""

from langchain.chains.qa_with_sources import load_qa_with_sources_chain
from langchain.chains.question_answering import load_qa_chain
from langchain.chains.summarize import load_summarize_chain
from langchain.prompts import PromptTemplate
from langchain.schema import Document

from fake_models import FakeLLM, show, show_requests

docs = [Document(page_content=text, metadata={"source": text[0]}) for text in ("Ash", "Birch")]
llm = FakeLLM()
ask = PromptTemplate.from_template("{context}\nQ: {question}")
chain = load_qa_chain(llm, "stuff", prompt=ask)
show("answer", chain.run(input_documents=docs, question="Which?"))
show("inner", chain.llm_chain.predict(context="none", question="Why?"))
cite = PromptTemplate.from_template("{summaries}\nQ: {question}")
chain = load_qa_with_sources_chain(llm, prompt=cite)
show("sourced", chain({"input_documents": docs, "question": "Where?"}, return_only_outputs=True))
chain = load_summarize_chain(llm, chain_type="map_reduce")
show("prompt", chain.llm_chain.prompt.template)
show("summary", chain.run(docs))
show_requests()
