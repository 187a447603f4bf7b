"""`chainkeep demo`: one support ticket through the wrappers, the log and `to_lcel`."""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any, Optional

from langchain_core.callbacks import BaseCallbackHandler

from ...callbacks import ChainLogger
from ...callbacks.secrets import scrub
from ...callbacks.text import printable, shorten
from ...chains import ContractError
from ...migration import compare, to_lcel
from ..errors import UsageError
from ..tree import print_log
from .stand_in import StandIn
from .workflow import support_workflow

TICKET = "Hi,   I was charged twice for my March invoice!!!  Write to me at someone@example.com."
MOST_REPLY_TOKENS = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ticket", nargs="?", default=TICKET, help="in English or Chinese")
    parser.add_argument("--model", help="use this model through ChatOpenAI, not the stand-in")
    parser.add_argument("--base-url", help="an OpenAI-compatible server for --model")


def run(args: argparse.Namespace) -> int:
    chain = support_workflow(_model(args.model, args.base_url))
    outcome = _Outcome()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "demo.jsonl")
        converted = to_lcel(chain)
        chain.callbacks = [ChainLogger(log), outcome]
        try:
            # This is the only run that reaches the model: the LCEL version is given its replies.
            report = compare(chain, converted, [{"ticket": args.ticket.strip()}])
        except ValueError:  # it refuses to compare a run that never reached the model
            if outcome.error is None:
                raise
        if isinstance(outcome.error, ContractError) and "ticket" in outcome.error.keys:
            raise UsageError(printable(str(outcome.error)))

        print(f"Model: {printable(args.model or StandIn.DESCRIPTION)}\n")
        if result := outcome.result:
            print(f"Desk: {result['desk']}\nTone: {'fine' if result['tone_ok'] else 'to review'}")
            print(f"Reply:\n{printable(result['reply'])}\n")
        print_log(log)
    if error := outcome.error:
        cause = shorten(scrub(f"{type(error).__name__}: {error}"), 400)
        print(f"\nThe run failed: {printable(cause)}")
        return 1
    print(f"\nThe to_lcel version, compared by requests and result:\n{report}")
    return 0 if report else 1


def _model(name: Optional[str], base_url: Optional[str]) -> Any:
    if name is None:
        if base_url:
            raise UsageError("--base-url needs --model")
        return StandIn()
    from langchain_openai import ChatOpenAI

    key = os.environ.get("OPENAI_API_KEY")
    if not (key or base_url):
        raise UsageError("--model needs OPENAI_API_KEY, or --base-url for a local server")
    settings: dict[str, Any] = {"temperature": 0, "max_tokens": MOST_REPLY_TOKENS, "timeout": 120}
    settings.update(api_key=key or "none", **({"base_url": base_url} if base_url else {}))
    return ChatOpenAI(model=name, **settings)


class _Outcome(BaseCallbackHandler):
    """Keeps how the one chain that it is set on ended."""

    result: Optional[dict[str, Any]] = None
    error: Optional[BaseException] = None

    def on_chain_end(self, outputs: dict[str, Any], **kwargs: Any) -> None:
        self.result = outputs

    def on_chain_error(self, error: BaseException, **kwargs: Any) -> None:
        self.error = error
