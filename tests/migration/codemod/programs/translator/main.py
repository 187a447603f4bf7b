"""Plans: lcel lcel lcel"""

from langchain import LLMChain, PromptTemplate

from fake_models import FakeChat, FakeLLM, show, show_requests

TEMPLATE = """Translate into {language}:
{text}"""


def translate(text, language="Welsh"):
    prompt = PromptTemplate(template=TEMPLATE, input_variables=["language", "text"])
    chain = LLMChain(prompt=prompt, llm=FakeLLM())
    return chain.run(text=text, language=language).strip()


def detect(text):
    return LLMChain.from_string(FakeChat(), "Which language is {text}?").run(text)


tone = LLMChain(llm=FakeChat(), prompt=PromptTemplate.from_template("Tone of: {text}"))
show("translated", [translate("Good day"), translate("Good day", "Irish")])
show("detected", detect("Bore da"))
print(f"tone: {tone.run('Oh, good.')!r}")
show_requests()
