"""Report where the code relies on a stock prompt whose wording differs on the target."""

from __future__ import annotations

import ast
import re
from functools import cache

from .. import table
from ..file import File, canonical_path
from ..project import Project

# chainkeep's builders take their default prompts from the installed LangChain.
BUILDERS = {
    "ConversationalRetrieval": "langchain.chains.ConversationalRetrievalChain",
    "Retrieval": "langchain.chains.RetrievalQA",
    "SourcedRetrieval": "langchain.chains.RetrievalQAWithSourcesChain",
    "answer_from_documents": "langchain.chains.question_answering.load_qa_chain",
    "answer_with_sources": "langchain.chains.qa_with_sources.load_qa_with_sources_chain",
    "summarize_documents": "langchain.chains.summarize.load_summarize_chain",
}
DOCUMENT_PROMPT = re.compile(r"\.(stuff|map_reduce|refine|map_rerank)_prompts?\.")
# The arguments that replace a stock prompt, by the start of its name.
OVERRIDES = {"QUESTION": "question_prompt", "COMBINE": "combine_prompt", "": "prompt"}
OPTION_TABLES = ("chain_type_kwargs", "combine_docs_chain_kwargs")


def apply(file: File, project: Project) -> None:
    changed = _changed(project.source, project.target)
    for node in file.scopes.nodes if changed else ():
        if not isinstance(node, (ast.Name, ast.Attribute)):
            continue
        path = _legacy_path(file, node)
        prompts = changed.get(path or "", [])
        if prompts and path not in prompts:
            call = _call_of(file, node)
            prompts = [prompt for prompt in prompts if call and _may_use(call, prompt)]
        if prompts:
            names = ", ".join(prompts)
            message = f"a default prompt is worded differently on {project.target_name}: {names}"
            file.note(node, "default-prompt", message)


@cache
def _changed(source: str, target: str) -> dict[str, list[str]]:
    """Return the prompts that differ between two lines, by each name that reaches them."""
    changed: dict[str, list[str]] = {}
    for prompt, (editions, users) in table.section("prompts").items():
        if editions[table.LINES.index(source)] != editions[table.LINES.index(target)]:
            for user in users:
                changed.setdefault(user, []).append(prompt)
    return changed


def _legacy_path(file: File, node: ast.expr) -> str | None:
    module, _, name = (file.scopes.path(node) or "").rpartition(".")
    if module.startswith("chainkeep.migration.builders"):
        return canonical_path(BUILDERS.get(name, ""))
    return file.canonical(node)


def _call_of(file: File, node: ast.expr) -> ast.Call | None:
    """Return the call of a class or a function, or of one of the class's own methods."""
    parent = file.scopes.parents[node]
    if isinstance(parent, ast.Attribute):
        node, parent = parent, file.scopes.parents[parent]
    return parent if isinstance(parent, ast.Call) and parent.func is node else None


def _may_use(call: ast.Call, prompt: str) -> bool:
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    for options in filter(None, map(given.get, OPTION_TABLES)):
        if isinstance(options, ast.Dict):
            given.update(zip((getattr(key, "value", "") for key in options.keys), options.values))
    name = prompt.rpartition(".")[2]
    if OVERRIDES[next(start for start in OVERRIDES if name.startswith(start))] in given:
        return False
    style = DOCUMENT_PROMPT.search(prompt)
    if not style:
        return True
    if "combine_documents_chain" in given or "combine_docs_chain" in given:
        return False
    styles = [
        node.value
        for node in (*call.args[1:], given.get("chain_type"))
        if isinstance(node, ast.Constant)
    ]
    if not styles and ("chain_type" in given or None in given or "with_sources" in prompt):
        return True
    return style[1] in (styles or ["stuff"])
