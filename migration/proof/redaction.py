"""Keep credentials out of a recording, in such a way that a replay still matches it."""

import os
import re
from typing import Any, NoReturn

from ...callbacks.secrets import Scrubber
from .replies import Reply
from .requests import Request
from .tape import Tape

PLACEHOLDER_KEY = "chainkeep-placeholder-key-0"
_KEY_NAME = re.compile(r"\w*(?:API_?KEY|API_TOKEN|OPENAI_KEY)")
_PROVIDERS = (
    *("OPENAI", "AZURE_OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "COHERE", "MISTRAL", "GROQ"),
    *("TOGETHER", "FIREWORKS", "DEEPSEEK", "OPENROUTER", "HUGGINGFACE", "REPLICATE", "VOYAGE"),
)


def is_key_name(name: str) -> bool:
    return _KEY_NAME.fullmatch(name) is not None


def key_names(*, of_providers_only: bool = False) -> set[str]:
    """Return the names of the environment's API keys."""
    names = {name for name in os.environ if is_key_name(name)}
    return {name for name in names if name.startswith(_PROVIDERS)} if of_providers_only else names


class Redactor:
    def __init__(self) -> None:
        self._scrubber = Scrubber()
        self._environment: dict[str, str] = {}

    def learn(self, settings: dict[str, Any]) -> None:
        self._scrubber.learn(settings)
        if self._environment != (environment := dict(os.environ)):  # a program may load a .env
            self._environment = environment
            self._scrubber.learn(environment)

    def learn_secret(self, value: str) -> None:
        self._scrubber.learn(value, "secret")

    def clean(self, data: Any) -> Any:
        if isinstance(data, str):
            return self._scrubber.scrub(data)
        if isinstance(data, dict):
            return {self.clean(key): self.clean(item) for key, item in data.items()}
        return [self.clean(item) for item in data] if isinstance(data, list) else data


class RedactedTape:
    """Shows a tape each request as it would be saved."""

    def __init__(self, tape: Tape, redactor: Redactor) -> None:
        self._tape, self._redactor = tape, redactor

    def begin(self, model: Any, requests: list[Request]) -> tuple[list[Reply], bool]:
        self._redactor.learn(getattr(model, "__dict__", {}))
        return self._tape.begin(model, self._redactor.clean(requests))

    def ran_out(self, reply: Reply) -> NoReturn:
        self._tape.ran_out(reply)
