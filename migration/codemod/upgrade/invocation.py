"""Turn the arguments of a legacy call into those of `invoke`."""

from __future__ import annotations

import ast

from .file import File

INPUTS = ("query", "text", "prompt", "message", "messages")
CONFIG = ("callbacks", "tags", "metadata", "run_name")
POSITIONAL = ("stop", "callbacks")


def adapt_arguments(file: File, call: ast.Call) -> None:
    text = file.text
    if any(isinstance(a, ast.Starred) for a in call.args) or any(not k.arg for k in call.keywords):
        message = "check the unpacked arguments: invoke() takes callbacks and tags in `config`"
        file.note(call, "removed-call", message)
    # Each argument after the input, with where it starts, where its value starts, and its end.
    options: list[tuple[str, int, int, int]] = []
    ends = [text.argument_end(call, node) for node in call.args]
    for name, previous, end in zip(POSITIONAL, ends, ends[1:]):
        start = text.next_token(text.next_token(previous) + 1)
        if text.source[start] == "*":
            break
        options.append((name, start, start, end))
    for keyword in call.keywords:
        start = text.start(keyword)
        value = text.next_token(text.next_token(start + len(keyword.arg or "")) + 1)
        if keyword.arg in INPUTS and not call.args:
            text.splice(start, value, "" if keyword is call.keywords[0] else "input=")
        ends.append(text.argument_end(call, keyword))
        options.append((keyword.arg or "", start, value, ends[-1]))
    for name, start, value, _ in options:
        if name == "stop" and start == value:
            text.insert(start, "stop=")
    _gather_config(file, call, [option for option in options if option[0] in CONFIG], ends)


def _gather_config(
    file: File, call: ast.Call, options: list[tuple[str, int, int, int]], ends: list[int]
) -> None:
    if not options:
        return
    text = file.text
    # An f-string may already use either kind of quote.
    in_string = any(isinstance(node, ast.JoinedStr) for node in file.scopes.ancestors(call))
    opening, key, closing = ("dict(", "{}=", ")") if in_string else ("{", '"{}": ', "}")
    (name, start, value, end), *others = options
    text.splice(start, value, f"config={opening}{key.format(name)}")
    for name, _, value, other_end in others:
        text.insert(end, f", {key.format(name)}{text.source[value:other_end]}")
        text.splice(max(place for place in ends if place < other_end), other_end, "")
    text.insert(end, closing)
