"""Handle a ticket: a refund above 1,000 waits for a person, and the customer is told once.

Run it with `python examples/refunds.py`. It uses a scripted model, so it needs no key.
"""

import sqlite3
from contextlib import closing

from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnableLambda

from chainkeep.chains import (
    Approval,
    ConditionalChain,
    LLMChain,
    SequentialChain,
    StepPolicy,
    TransformChain,
    idempotency_key,
)

LARGEST_WITHOUT_APPROVAL = 1000
TWO_DAYS = 2 * 24 * 3600
TICKET = {"ticket": "Please refund my broken laptop.", "amount": 1800}


class Outbox:
    """Stands for a mail service that, like most, takes a key and ignores a second send with it."""

    def __init__(self, path):
        self.path = path
        self._execute("CREATE TABLE IF NOT EXISTS sent (key TEXT PRIMARY KEY, text TEXT)")

    def send(self, text, key):
        self._execute("INSERT OR IGNORE INTO sent VALUES (?, ?)", key, text)

    def sent(self):
        return [text for (text,) in self._execute("SELECT text FROM sent ORDER BY rowid")]

    def _execute(self, statement, *values):
        with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
            return database.execute(statement, values).fetchall()


def category_of(values):
    return values["category"].strip(" .\n").lower()


def is_large(values):
    return values["amount"] > LARGEST_WITHOUT_APPROVAL


def settle_refund(inputs):
    verdict = "approved" if inputs["approved"] else "declined"
    return {"reply": f"Your refund of {inputs['amount']} was {verdict}."}


def build(llm, outbox, ask=None):
    def prompted(template, output_key):
        prompt = PromptTemplate.from_template(template)
        return LLMChain(llm=llm, prompt=prompt, output_key=output_key)

    def notify(inputs):
        # The key is the same if this step runs again after a crash or a failure.
        outbox.send(inputs["reply"], key=idempotency_key())
        return {"notified": True}

    approval = Approval(message="Refund {amount} for: {ticket}", ask=ask, timeout=TWO_DAYS)
    refund = SequentialChain(
        chains=[
            ConditionalChain(condition=is_large, then=approval, defaults={"approved": True}),
            TransformChain(
                input_variables=["amount", "approved"],
                output_variables=["reply"],
                transform=settle_refund,
            ),
        ],
        input_variables=["ticket", "amount"],
    )
    handle = ConditionalChain(
        condition=category_of,
        branches={
            "refund": refund,
            "account": prompted("Help with this account problem: {ticket}", "reply"),
        },
        otherwise=prompted("Answer this general question: {ticket}", "reply"),
    )
    send = TransformChain(
        input_variables=["reply"], output_variables=["notified"], transform=notify
    )
    return SequentialChain(
        chains=[
            prompted("Classify in one word, as refund, account or general: {ticket}", "category"),
            handle,
            StepPolicy(chain=send, max_retries=3, retry_on=ConnectionError),
        ],
        input_variables=["ticket", "amount"],
        output_variables=["category", "reply", "notified"],
    )


def scripted_reply(prompt):
    task, _, ticket = prompt.partition(": ")
    if task.startswith("Classify"):
        return "refund" if "refund" in ticket else "account" if "password" in ticket else "general"
    return "We have sent you a link." if task.startswith("Help") else "We open at nine."


scripted_model = RunnableLambda(lambda prompt, **options: scripted_reply(prompt.to_string()))


def ask_at_the_terminal(request):
    return input(f"{request['message']} [y/N] ").strip().lower() == "y"


if __name__ == "__main__":
    chain = build(scripted_model, Outbox("outbox.db"), ask=ask_at_the_terminal)
    print(chain.invoke(TICKET)["reply"])
