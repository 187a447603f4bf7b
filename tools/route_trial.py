"""Send support tickets through stock's router and ours, on an OpenAI-compatible server.

    python tools/route_trial.py http://127.0.0.1:8080/v1 MODEL

Only the routers call the model. The API key, if the server needs one, is OPENAI_API_KEY.
"""

import argparse
import itertools
import json
import os
import warnings
from collections import Counter
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeListLLM
from langchain_core.outputs import LLMResult
from langchain_openai import ChatOpenAI

from chainkeep.chains import LLMChain
from chainkeep.chains import _compat as stock
from chainkeep.routers import MultiPromptChain

DESKS = {
    "billing": "charges, invoices and refunds",
    "technical": "crashes, errors and things that do not work",
    "shipping": "parcels that are late, lost or damaged",
}
# Model-written. Each problem is sent in each frame.
PROBLEMS = [
    "I was charged twice for my March subscription.",
    "The app closes as soon as I open the camera.",
    "My parcel has been at the depot for nine days.",
    "The invoice shows the wrong VAT number.",
    'Saving a report gives "Error 507: quota exceeded".',
    "The box arrived crushed and the lamp is broken.",
    "I cancelled in May but you took the fee in June.",
    "Password reset mails never arrive.",
    "Tracking says delivered, but nothing is here.",
    "Do you have an office in Lisbon?",
]
FRAMES = [
    "{}",
    "Hello,\n\n{}\n\nThanks,\nSam",
    "URGENT: {} Please answer today.",
    "This is my third message about order 8841. {}",
    "I am writing for my mother, who does not use email. She says: {} What can she do?",
]


class Usage(BaseCallbackHandler):
    def __init__(self) -> None:
        self.output_tokens: list[int] = []  # of each call

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        if usage := (response.llm_output or {}).get("token_usage"):  # the desks report none
            self.output_tokens.append(usage["completion_tokens"])


def routers(model: ChatOpenAI) -> dict[str, Any]:
    desk = LLMChain.from_string(FakeListLLM(responses=["Noted."]), "{input}")
    infos = [
        {"name": name, "description": description, "prompt_template": "{input}"}
        for name, description in DESKS.items()
    ]
    chains = {
        "stock": stock.MultiPromptChain.from_prompts(model, infos, desk),
        "from_prompts": MultiPromptChain.from_prompts(model, infos, desk),
    }
    for chain in chains.values():
        chain.destination_chains.update(dict.fromkeys(DESKS, desk))
    routes = {name: (description, desk) for name, description in DESKS.items()}
    chains["from_routes"] = MultiPromptChain.from_routes(model, routes, desk)
    chains["structured"] = MultiPromptChain.from_routes(model, routes, desk, structured=True)
    return chains


def trial(chain: Any, tickets: list[str], concurrency: int) -> dict[str, Any]:
    usage = Usage()
    config = {"callbacks": [usage], "max_concurrency": concurrency}
    results = chain.batch(tickets, config, return_exceptions=True)
    errors = Counter(type(result).__name__ for result in results if isinstance(result, Exception))
    return {
        "tickets": len(tickets),
        "share_of_exceptions": sum(errors.values()) / len(tickets),
        "calls_per_ticket": len(usage.output_tokens) / len(tickets),
        "output_tokens_per_ticket": sum(usage.output_tokens) / len(tickets),
        "exceptions": errors,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("base_url")
    parser.add_argument("model")
    parser.add_argument("--max-tokens", type=int, default=100, help="the cap on each reply")
    parser.add_argument("--concurrency", type=int, default=1, help="tickets sent at once")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # stock's deprecations
    model = ChatOpenAI(
        base_url=options.base_url,
        model=options.model,
        api_key=os.environ.get("OPENAI_API_KEY", "none"),
        max_tokens=options.max_tokens,
        temperature=0,
    )
    tickets = [frame.format(problem) for frame, problem in itertools.product(FRAMES, PROBLEMS)]
    for name, chain in routers(model).items():
        print(
            json.dumps({"router": name, **trial(chain, tickets, options.concurrency)}), flush=True
        )


if __name__ == "__main__":
    main()
