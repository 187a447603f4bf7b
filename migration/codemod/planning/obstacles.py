"""What keeps a chain on its legacy class, whatever it might be replaced by."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from .. import catalog
from ..analysis import Facts
from ..analysis.facts import Escape
from ..analysis.heap import last_name
from ..analysis.values import Site
from .reasons import Obstacle
from .uses import Access, Call, Handover, Use

RUNNABLE_METHODS = {
    *("invoke", "ainvoke", "batch", "abatch", "stream", "astream", "astream_log", "astream_events"),
    *("with_config", "with_retry", "with_fallbacks", "with_listeners", "pick", "assign", "pipe"),
}
FIELDS = {
    *("memory", "verbose", "callbacks", "tags", "metadata", "name", "input_keys", "output_keys"),
    *("prompt", "llm", "llm_kwargs", "output_parser", "output_key", "input_key", "retriever"),
    *("input_variables", "output_variables", "return_source_documents", "document_prompt"),
    *("document_variable_name", "document_separator", "token_max", "max_tokens_limit"),
    *("return_intermediate_steps", "return_generated_question", "silent_errors"),
    *catalog.PARTS,
    *catalog.PART_COLLECTIONS,
}
MODEL_CHAINS = ("LLMChain", "ConversationChain")
MODEL_METHODS = {"apply", "aapply", "generate", "agenerate"}


def of_site(facts: Facts, site: Site) -> Obstacle | None:
    kind = catalog.KINDS.get(site.name)
    if site.is_subclass:
        return Obstacle("subclass", f"{site.name} is the project's own subclass of a legacy chain")
    if kind is None or (site.factory and site.factory not in kind.factories):
        title = f"{site.name}.{site.factory}" if kind else site.name
        return Obstacle("no-builder", f"there is no builder for {title}")
    if escape := facts.escapes.get(site):
        return _of_escape(escape)
    return None


def _of_escape(escape: Escape) -> Obstacle:
    how, module, node = escape
    if how == "unread":
        return Obstacle("unread-file", "a file that does not parse may use it", module)
    if how == "inspected":
        return Obstacle(
            "inspected", "it may be reached or tested in a way that is not followed", module, node
        )
    if how == "returned":
        name = getattr(node, "name", "a lambda")
        return Obstacle(
            "no-caller", f"{name} returns it to a caller that cannot be seen", module, node
        )
    if isinstance(node, ast.Call):
        name = (
            last_name(node.func.value)
            if last_name(node).startswith("from_") and isinstance(node.func, ast.Attribute)
            else last_name(node)
        )
        target = "a cell that is not read" if name.startswith("__cell_") else name or "a function"
        return Obstacle("passed-on", f"it is passed to {target}", module, node)
    return Obstacle("passed-on", "it is stored where it cannot be followed", module, node)


def of_patches(facts: Facts) -> Iterator[tuple[Site, Obstacle]]:
    """Find the chains whose class a test replaces, as in `patch("app.LLMChain")`."""
    patched = {}
    for place, target in facts.patches:
        parts = target.split(".")
        for index, name in enumerate(parts):
            if name in catalog.KINDS:
                # A method is replaced for everyone, and a name only in one module.
                is_local = index == len(parts) - 1 and index and not catalog.is_langchain(target)
                patched[name, parts[index - 1] if is_local else None] = place
    for site in facts.sites.values():
        module = Path(site.place.module.stem).name
        if found := patched.get((site.name, module)) or patched.get((site.name, None)):
            yield site, Obstacle("patched", f"{site.name} is patched", *found)


def of_use(use: Use) -> Obstacle | None:
    if isinstance(use, Access):
        if not _has_attribute(use, use.name):
            return Obstacle("legacy-attribute", f"its .{use.name} is used", *use.place)
    elif isinstance(use, (Call, Handover)):
        if use.is_mixed and not use.method.endswith("invoke"):
            return Obstacle("mixed-values", "what is called may not be this chain", *use.place)
        if "predict" in use.method and not _are_model_chains(use):
            return Obstacle("failing-call", f"it has no {use.method}()", *use.place)
    return None


def _has_attribute(use: Use, name: str) -> bool:
    if name in MODEL_METHODS:
        return _are_model_chains(use)
    if name in ("route", "aroute"):
        return all(chain.is_part or chain.site.name == "LLMRouterChain" for chain in use.chains)
    if name in RUNNABLE_METHODS:
        return isinstance(getattr(use.place.node, "ctx", None), ast.Load)
    return name in FIELDS


def _are_model_chains(use: Use) -> bool:
    return all(chain.is_part or chain.site.name in MODEL_CHAINS for chain in use.chains)
