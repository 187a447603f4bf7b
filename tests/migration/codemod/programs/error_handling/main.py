"""Plans: builder builder lcel"""

import json

from langchain.chains import LLMChain
from langchain.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate

from fake_models import FakeChat, FakeLLM, show, show_requests

letter = LLMChain(llm=FakeLLM(), prompt=PromptTemplate.from_template("To {name} about {matter}"))
for line in ('{"name": "A", "matter": "rent"}', '{"name": "B"}'):
    try:
        show("letter", letter.run(json.loads(line)))
    except ValueError:
        show("letter", "incomplete")
show("rows", letter.apply([{"name": "C", "matter": "keys"}]))

earlier = MessagesPlaceholder(variable_name="earlier", optional=True)
prompt = ChatPromptTemplate.from_messages([earlier, ("human", "{question}")])
show("dropped", LLMChain(llm=FakeChat(), prompt=prompt).run(question="Q", earlier=[("ai", "A")]))
show("absent", LLMChain(llm=FakeChat(), prompt=prompt).run(question="Q"))
show_requests()
