"""Plans: lcel lcel builder"""

import asyncio

from langchain.chains import ConversationChain, LLMChain
from langchain.prompts import PromptTemplate

from fake_models import FakeChat, show, show_requests

prompt = PromptTemplate.from_template("Tag: {post}")


async def main():
    tagger = LLMChain(llm=FakeChat(), prompt=prompt)
    show("many", await asyncio.gather(*[tagger.arun(post) for post in ("a", "b")]))
    show("indexed", (await tagger.acall({"post": "c"}))["text"].strip())
    keyed = LLMChain(llm=FakeChat(), prompt=prompt, output_key="tags")
    show("whole", await keyed.acall("d"))
    show("text", await keyed.apredict(post="e"))
    show("task", await asyncio.create_task(keyed.arun("f")))


asyncio.run(main())
show("chat", asyncio.run(ConversationChain(llm=FakeChat()).apredict(input="Hi")))
show_requests(ordered=False)
