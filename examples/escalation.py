"""Escalate a complaint: parallel steps, a branch and a bounded loop.

Run it with `python examples/escalation.py`. It uses a scripted model, so it needs no key.
"""

from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnableLambda

from chainkeep.chains import (
    ConditionalChain,
    LLMChain,
    LoopChain,
    ParallelChain,
    SequentialChain,
    TransformChain,
)

ORDERS = {"A-1001": "a kettle, 12 days late", "A-1002": "two mugs, on time"}
COMPLAINT = {"order_id": "A-1001", "message": "Where is my kettle? This is outrageous!"}


def load_order(inputs):
    return {"order": ORDERS[inputs["order_id"]]}


def is_urgent(values):
    return "angry" in values["emotion"].lower()


def is_good_enough(values):
    return values["review"].strip().upper().startswith("OK")


def build(llm):
    def ask(template, output_key):
        prompt = PromptTemplate.from_template(template)
        return LLMChain(llm=llm, prompt=prompt, output_key=output_key)

    load = TransformChain(
        input_variables=["order_id"], output_variables=["order"], transform=load_order
    )
    analyse = ParallelChain(
        chains=[
            ask("List the products and dates.\nOrder: {order}\nMessage: {message}", "entities"),
            ask("Judge the emotion in one word: angry or calm.\nMessage: {message}", "emotion"),
        ]
    )
    plan = ConditionalChain(
        condition=is_urgent,
        then=ask("Plan an urgent remedy for: {entities}", "plan"),
        otherwise=ask("Plan a regular answer about: {entities}", "plan"),
    )
    write_and_review = SequentialChain(
        chains=[
            ask("Write a reply to: {message}\nPlan: {plan}\nLast review: {advice}", "reply"),
            ask("Review this reply. Say OK, or what it lacks.\nReply: {reply}", "review"),
        ],
        input_variables=["message", "plan", "advice"],
        output_variables=["reply", "review"],
    )
    polish = LoopChain(
        chain=write_and_review,
        until=is_good_enough,
        max_iterations=3,
        feedback={"advice": "review"},
        initial={"advice": "none yet"},
        iteration_key="rounds",
    )
    return SequentialChain(
        chains=[load, analyse, plan, polish],
        input_variables=["order_id", "message"],
        output_variables=["emotion", "plan", "reply", "rounds"],
    )


def scripted_reply(prompt):
    if prompt.startswith("List"):
        return prompt.splitlines()[1].removeprefix("Order: ")
    if prompt.startswith("Judge"):
        return "angry" if "!" in prompt else "calm"
    if prompt.startswith("Plan"):
        return "Send a new one today." if "urgent" in prompt else "Give the delivery date."
    if prompt.startswith("Write"):
        plan = prompt.splitlines()[1].removeprefix("Plan: ")
        return f"We are sorry. Our plan: {plan}" if "apology" in prompt else f"Our plan: {plan}"
    return "OK" if "sorry" in prompt else "It lacks an apology."


if __name__ == "__main__":
    model = RunnableLambda(lambda prompt, **options: scripted_reply(prompt.to_string()))
    for key, value in build(model).invoke(COMPLAINT).items():
        print(f"{key}: {value}")
