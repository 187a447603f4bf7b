"""Triage and answer two tickets. OPENAI_API_BASE names the server, if it is not OpenAI's."""

from desks import answer_chain, handover_chain, triage_chain
from langchain.chat_models import ChatOpenAI

TICKETS = ["I was charged twice this month.", "The export page shows an error."]


def main():
    llm = ChatOpenAI(model="gpt-4o-mini")
    triage, answer, handover = triage_chain(llm), answer_chain(llm), handover_chain(llm)
    for ticket in TICKETS:
        rated = triage({"ticket": ticket})
        print(f"[{rated['urgency']}] {rated['summary']}")
        print(answer.run(ticket))
        handover.predict(input=f"Note for the next shift: {rated['summary']}")
    print(handover.predict(input="What should the next shift look at first?"))


if __name__ == "__main__":
    main()
