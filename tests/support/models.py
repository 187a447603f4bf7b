"""Fake models that keep their requests.

`FakeLLM()` answers with a digest of the prompt, so any change in a prompt changes the reply.
`FakeLLM(replies=[...])` gives those in turn, and then the last again; an exception is raised.
`FakeLLM(answer=function)` answers with `function(prompt)`.
"""

import hashlib
import re
from typing import Any

from langchain_core.language_models import LLM, BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, get_buffer_string
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult, GenerationChunk


def digest(prompt):
    tag = hashlib.sha256(prompt.encode()).hexdigest()[:6]
    return f" reply-{tag}\nNote: END tail\n"


class Script:
    """Not a pydantic model, so that the copies that LangChain makes of a model share it."""

    def __init__(self, replies, answer):
        self.replies, self.answer, self.requests = replies, answer, []

    def reply(self, prompt, stop, kwargs):
        turn = len(self.requests)
        self.requests.append({"prompt": prompt, "stop": stop, "kwargs": kwargs})
        if self.replies:
            text = self.replies[min(turn, len(self.replies) - 1)]
        else:
            text = self.answer(prompt)
        if isinstance(text, BaseException):
            raise text
        for word in stop or []:
            text = text.split(word)[0]
        return text


def tokens(text):
    return re.findall(r"\s*\S+|\s+", text) or [""]


class Scripted:
    @property
    def requests(self):
        return self.script.requests

    @property
    def prompts(self):
        return [request["prompt"] for request in self.requests]

    @property
    def _llm_type(self):
        return "fake"

    def get_num_tokens(self, text):
        return len(text.split())


class FakeLLM(Scripted, LLM):
    script: Any = None

    def __init__(self, replies=(), answer=digest, **fields):
        super().__init__(**{"script": Script(replies, answer), **fields})

    def _call(self, prompt, stop=None, run_manager=None, **kwargs):
        return self.script.reply(prompt, stop, kwargs)

    def _stream(self, prompt, stop=None, run_manager=None, **kwargs):
        for token in tokens(self._call(prompt, stop, **kwargs)):
            yield GenerationChunk(text=token)


class FakeChat(Scripted, BaseChatModel):
    script: Any = None

    def __init__(self, replies=(), answer=digest, **fields):
        super().__init__(**{"script": Script(replies, answer), **fields})

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        text = self.script.reply(get_buffer_string(messages), stop, kwargs)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(content=text))])

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        for token in tokens(self.script.reply(get_buffer_string(messages), stop, kwargs)):
            yield ChatGenerationChunk(message=AIMessageChunk(content=token))
