"""Clean a support ticket, route it, draft a reply, check its tone and validate the result."""

import re
from typing import Any, Literal

from langchain_core.prompts import PromptTemplate
from pydantic import BaseModel, Field

from ...chains import LLMChain, SequentialChain, TransformChain
from ...routers import MultiPromptChain

DESKS = {
    "hardware": "a device or one of its parts is broken",
    "software": "an app or a program crashes, or will not install or sign in",
    "billing": "charges, invoices and refunds",
}
DRAFT = """\
You work at the {desk} desk of a support team. Write a short, kind reply in {language}.

Ticket: {text}"""
TONE = """\
Is the tone of this support reply polite? Answer yes or no.

Reply: {draft}"""
EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
YES = re.compile(r"\W*(yes\b|是(?!否))", re.IGNORECASE)
CHINESE = re.compile("[\u4e00-\u9fff]")


class Ticket(BaseModel):
    ticket: str = Field(min_length=1, max_length=10_000)


class Answer(BaseModel):
    desk: Literal["hardware", "software", "billing", "other"]
    reply: str = Field(min_length=1, max_length=4_000)
    tone_ok: bool


def clean(inputs: dict[str, Any]) -> dict[str, Any]:
    text = EMAIL.sub("[email]", " ".join(inputs["ticket"].split()))
    return {"text": text, "language": "Chinese" if CHINESE.search(text) else "English"}


def assemble(inputs: dict[str, Any]) -> dict[str, Any]:
    desk = inputs["route"]["destination"]
    return {
        "desk": desk if desk in DESKS else "other",
        "reply": inputs["draft"].strip(),
        "tone_ok": bool(YES.match(inputs["tone"])),
    }


def support_workflow(llm: Any) -> SequentialChain:
    def drafter(desk: str) -> LLMChain:
        prompt = PromptTemplate.from_template(DRAFT).partial(desk=desk)
        return LLMChain(name=f"draft_{desk}", llm=llm, prompt=prompt, output_key="draft")

    steps = [
        TransformChain(
            name="clean",
            transform=clean,
            input_variables=["ticket"],
            output_variables=["text", "language"],
        ),
        MultiPromptChain.from_routes(
            llm,
            {desk: (description, drafter(desk)) for desk, description in DESKS.items()},
            default_chain=drafter("other"),
            input_key="text",
            name="route",
            silent_errors=True,
            return_route=True,
        ),
        LLMChain(
            name="check_tone", llm=llm, prompt=PromptTemplate.from_template(TONE), output_key="tone"
        ),
        TransformChain(
            name="validate",
            transform=assemble,
            input_variables=["route", "draft", "tone"],
            output_variables=["desk", "reply", "tone_ok"],
            output_model=Answer,
        ),
    ]
    return SequentialChain(
        name="support", chains=steps, input_variables=["ticket"], input_model=Ticket
    )
