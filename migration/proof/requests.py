"""What a model is asked, in terms that survive a change of LangChain line or of package."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Optional

from ...callbacks.secrets import is_secret
from .fakes import assigns
from .plain import is_blank, plain

# One of SUBJECTS, then "parameters", and "stop" if there are stop words.
Request = dict[str, Any]
SUBJECTS = ("messages", "prompt", "document", "query")
_TEXTS = (*SUBJECTS, "content", "text")

_RENAMED = {
    "model_name": "model",
    "model_id": "model",
    "max_completion_tokens": "max_tokens",
    "max_new_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "max_tokens_to_sample": "max_tokens",
    "num_predict": "max_tokens",
    "stop_sequences": "stop",
    "engine": "azure_deployment",
    "deployment_name": "azure_deployment",
}
# Read from the model itself, since many classes do not declare them as identifying.
_ATTRIBUTES = [
    *_RENAMED,
    *("model", "temperature", "top_p", "top_k", "max_tokens", "n", "seed", "stop"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty", "repeat_penalty"),
    *("num_ctx", "format", "dimensions", "size", "model_kwargs", "encode_kwargs"),
    *("embed_instruction", "query_instruction", "system", "system_prompt", "max_length"),
    *("do_sample", "min_p", "typical_p", "tfs_z", "repeat_last_n", "logit_bias"),
    *("mirostat", "mirostat_eta", "mirostat_tau", "reasoning", "reasoning_effort"),
]
_GROUPS = ("model_kwargs", "encode_kwargs", "extra_body", "options")
# How a request travels, which does not change the reply. `responses` is a fake model's script.
_DELIVERY = {
    *("stream", "streaming", "stream_options", "stream_usage", "verbose", "keep_alive"),
    *("timeout", "request_timeout", "default_request_timeout", "max_retries"),
    *("base_url", "api_base", "api_type", "api_version", "organization", "proxy"),
    *("headers", "default_headers", "extra_headers", "default_query", "extra_query"),
    *("chunk_size", "batch_size", "device", "num_gpu", "num_thread"),
    *("structured_output_format", "responses"),
}
# Sending one of these is the same as sending nothing.
_DEFAULTS = {"n": 1, "best_of": 1, "logprobs": False}
_OPENAI_DEFAULTS = {"temperature": 1, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}


def build_requests(
    model: Any, subject: str, contents: list[Any], stop: Any, keywords: Mapping[str, Any]
) -> list[Request]:
    parameters = _parameters(model, keywords)
    own_stop = parameters.pop("stop", None)
    stop = own_stop if stop is None else stop
    words = {"stop": [stop] if isinstance(stop, str) else sorted(plain(stop))} if stop else {}
    return [{subject: plain(content), **words, "parameters": parameters} for content in contents]


def subject_of(request: Request) -> Optional[str]:
    return next((subject for subject in SUBJECTS if subject in request), None)


def without_matches(request: Request, patterns: Sequence[re.Pattern[str]]) -> Request:
    """Leave what the patterns match out of a request's texts. Roles and parameters stay."""

    def cut(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(cut, value))
        if isinstance(value, dict):
            return {key: cut(item) if key in _TEXTS else item for key, item in value.items()}
        for pattern in patterns if isinstance(value, str) else ():
            value = pattern.sub("", value)
        return value

    return cut(request) if patterns else request


def fingerprint(request: Request) -> str:
    return json.dumps(request, sort_keys=True)


def _parameters(model: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for source in (
        {name: _setting(model, name) for name in _ATTRIBUTES},
        getattr(model, "_identifying_params", None),
        getattr(model, "_default_params", None),
    ):
        if isinstance(source, Mapping):
            found.update({k: v for k, v in _flattened(source).items() if v is not None})
    if _setting(model, "azure_endpoint") and (deployment := _setting(model, "deployment")):
        found["azure_deployment"] = deployment  # the embeddings' name for it
    found.update(_flattened(keywords))  # here None does unset the model's own value
    kind = getattr(model, "_llm_type", type(model).__name__)
    defaults = {**_DEFAULTS, **(_OPENAI_DEFAULTS if "openai" in kind else {})}
    parameters = {"model": kind}
    for name, value in sorted(found.items()):
        ignored = name.removeprefix("openai_") in _DELIVERY or name.startswith(("_", "ls_"))
        if ignored or is_blank(value) or is_secret(name, value):
            continue
        data = plain(value)
        if data != defaults.get(name):
            parameters[name] = int(data) if type(data) is float and data.is_integer() else data
    if "azure_deployment" in parameters:  # which picks the model, whatever name is sent
        del parameters["model"]
    return parameters


def _setting(model: Any, name: str) -> Any:
    """Return an attribute if it is a setting, and not, say, a local model's weights."""
    if name == "n" and assigns(model, name):  # a fake's count of its calls
        return None
    value = getattr(model, name, None)
    return value if isinstance(value, (str, int, float, list, dict)) and value != "" else None


def _flattened(source: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in source.items():
        if name not in _GROUPS or not isinstance(value, Mapping):
            name = _RENAMED.get(name, str(name))
            if value is not None or name not in flat:
                flat[name] = value
    for group in _GROUPS:
        if isinstance(source.get(group), Mapping):
            flat.update(_flattened(source[group]))
    return flat
