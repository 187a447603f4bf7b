"""`llm.predict(x)`, `llm(x)`, `get_relevant_documents` and their like become `invoke`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...syntax import last_name
from ..file import File
from ..invocation import adapt_arguments
from ..project import Project

MODELS = {"chat", "llm", "model"}
# The sorts of object that lost each method.
REMOVED = {
    "__call__": {*MODELS, "tool"},
    "predict": MODELS,
    "apredict": MODELS,
    "predict_messages": MODELS,
    "apredict_messages": MODELS,
    "call_as_llm": MODELS,
    "get_relevant_documents": {"retriever"},
    "aget_relevant_documents": {"retriever"},
}
# Names that only LangChain uses, and what has them.
TELLING = {
    "predict_messages": "model",
    "apredict_messages": "model",
    "call_as_llm": "chat",
    "get_relevant_documents": "retriever",
    "aget_relevant_documents": "retriever",
}
TEXT_METHODS = ("predict", "apredict", "call_as_llm")


def apply(file: File, project: Project) -> None:
    for node, receiver, method in _candidates(file) if project.reaches("1") else ():
        sorts = project.receivers.sorts(file.path, receiver, method)
        if "unseen" in sorts and method in TELLING and not project.has_own_method(method):
            sorts = (sorts - {"unseen"}) | {TELLING[method]}
        if sorts <= REMOVED[method] and ("tool" not in sorts or len(sorts) == 1):
            _rewrite(file, node, method, sorts.pop() if len(sorts) == 1 else "model", project)
        elif sorts & REMOVED[method] or ("unseen" in sorts and _is_suspect(file, method)):
            message = f"where this is a LangChain object, its {method}() is gone: use invoke()"
            file.note(node, "removed-call", message)
    for node in _handed_on(file) if project.reaches("1") else ():
        if project.receivers.sorts(file.path, node, "__call__") <= MODELS:
            file.text.insert(file.text.end(node), ".invoke")


def _handed_on(file: File) -> Iterator[ast.expr]:
    """Yield what `map` and `Tool` are given to call."""
    for call in file.calls:
        name = last_name(call.func)
        given = [*call.args[:1]] if name == "map" else []
        given += [word.value for word in call.keywords if (name, word.arg) == ("Tool", "func")]
        yield from (node for node in given if isinstance(node, (ast.Name, ast.Attribute)))


def _is_suspect(file: File, method: str) -> bool:
    """Any function may be called, but `predict` beside LangChain's imports deserves a look."""
    return method in TELLING or ("predict" in method and "langchain" in file.text.source)


def _candidates(file: File) -> Iterator[tuple[ast.expr, ast.expr, str]]:
    for node in file.scopes.nodes:
        if isinstance(node, ast.Attribute) and node.attr in REMOVED:
            if isinstance(node.ctx, ast.Load):
                yield node, node.value, node.attr
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") not in REMOVED:
            yield node, node.func, "__call__"


def _rewrite(file: File, node: ast.expr, method: str, sort: str, project: Project) -> None:
    text, parents = file.text, file.scopes.parents
    is_async = method.startswith("a")
    new = "run" if sort == "tool" else "ainvoke" if is_async else "invoke"
    around = node if isinstance(node, ast.Call) else parents[node]
    call = around if isinstance(around, ast.Call) and node in (around, around.func) else None
    # The expression that is the reply, where there is one to take apart.
    reply: ast.expr | None = call
    if call and is_async:
        reply = awaited if isinstance(awaited := parents[call], ast.Await) else None
    needs_message = method.endswith("predict_messages") and sort != "chat"
    if needs_message and (sort == "model" or reply is None):
        message = f"{method}() is now invoke(), which gives a text model's reply as a string"
        file.note(node, "removed-call", message)
        needs_message = False  # messages nearly always go to a chat model
    if not text.is_placed(node):
        return file.note(node, "removed-call", f"{method}() is gone: use {new}()")
    if call and sort != "tool":
        adapt_arguments(file, call)
    if isinstance(node, ast.Attribute):
        text.rename_attribute(node, new)
    elif call:
        text.insert(text.next_token(text.end(call.func), past_brackets=True), f".{new}")
    if needs_message and reply:
        project.require("langchain_core")
        message_class = file.need("langchain_core.messages", "AIMessage", node)
        text.wrap(reply, f"{message_class}(content=", ")")
    elif method in TEXT_METHODS and sort == "chat" and reply:
        text.wrap(reply, "(" * is_async, ")" * is_async + ".content")
    elif method in TEXT_METHODS and sort != "llm" and isinstance(node, ast.Attribute):
        project.require("langchain_core")
        parser = file.need("langchain_core.output_parsers", "StrOutputParser", node)
        text.insert(text.start(node), "(")
        text.insert(text.next_token(text.end(node.value), past_brackets=True), f" | {parser}())")
    return None
