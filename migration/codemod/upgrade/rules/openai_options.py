"""Report options of the OpenAI models that langchain-openai treats differently on the target."""

from __future__ import annotations

import ast
import re

from ..file import File
from ..project import Project

OPENAI = re.compile(
    r"langchain_(community|openai)\.(?P<family>chat_models|llms)\.\w+\.(Azure)?(Chat)?OpenAI"
)
CHAT_MODEL = re.compile(r"gpt-(3\.5-turbo|4)(?!.*instruct)")
NOW_FIELDS = {
    "frequency_penalty",
    "logit_bias",
    "logprobs",
    "presence_penalty",
    "seed",
    "stop",
    "top_p",
}


def apply(file: File, project: Project) -> None:
    for call in file.calls if project.reaches("0.2") else ():
        found = OPENAI.fullmatch(file.canonical(call.func) or "")
        if not found:
            continue
        given = {keyword.arg: keyword.value for keyword in call.keywords}
        if found["family"] == "llms":
            model = given.get("model_name", given.get("model"))
            if isinstance(model, ast.Constant) and CHAT_MODEL.match(str(model.value)):
                message = "OpenAI no longer switches to the chat API for this model: use ChatOpenAI"
                file.note(call, "model-option", message)
            continue
        if "max_tokens" in given and project.crosses("0.3") and "Azure" not in found[0]:
            message = "max_tokens is now sent as max_completion_tokens, which some servers ignore"
            file.note(call, "model-option", message)
        keys = {getattr(key, "value", "") for key in getattr(given.get("model_kwargs"), "keys", ())}
        if project.target == "0.2" and (refused := sorted(NOW_FIELDS & keys)):
            message = f"pass {', '.join(refused)} directly: 0.2 refuses them in model_kwargs"
            file.note(call, "model-option", message)
