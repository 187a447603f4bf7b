"""What keeps a chain on its legacy class, whatever it might be replaced by."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from .. import catalog
from ..analysis import Facts
from ..analysis.facts import Escape
from ..analysis.values import Place, Site
from ..syntax import last_name
from .handlers import read_class_names
from .literals import argument
from .reasons import Obstacle
from .uses import Access, Base, Call, Handover, Use

METHODS = {
    *("apply", "invoke", "ainvoke", "batch", "abatch", "stream", "astream"),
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
STREAMING = re.compile(r"\.a?stream(_log|_events)?\(|add_routes\(")
MODEL_CHAINS = ("LLMChain", "ConversationChain")
MODEL_METHODS = {"aapply", "generate", "agenerate"}


def of_site(facts: Facts, site: Site) -> Obstacle | None:
    kind = catalog.KINDS.get(site.name)
    if site.is_subclass:
        return Obstacle("subclass", f"{site.name} is the project's own subclass of a legacy chain")
    if kind is None or (site.factory and site.factory not in kind.factories):
        title = f"{site.name}.{site.factory}" if kind else site.name
        return Obstacle("no-builder", f"there is no builder for {title}")
    if escape := facts.escapes.get(site):
        return _of_escape(escape)
    if site in facts.composed and _may_stream(facts.composed[site]):
        return Obstacle("streamed", "LCEL that holds it may be streamed", *facts.composed[site])
    return _of_handlers(facts, site.place, site.options.get("callbacks"))


def _may_stream(place: Place) -> bool:
    return any(STREAMING.search(module.text) for module in (place.module, *place.module.importers))


def _of_handlers(facts: Facts, place: Place, *given: ast.expr | None) -> Obstacle | None:
    if any(read_class_names(facts, node) for node in given if node):
        return Obstacle("traced", "a handler reads the name of its class", *place)
    return None


def _of_escape(escape: Escape) -> Obstacle:
    how, module, node = escape
    if how == "unread":
        return Obstacle("unread-file", "a file that does not parse may use it", module)
    if how == "inspected":
        return Obstacle(
            "inspected", "it may be reached or tested in a way that is not followed", module, node
        )
    if how == "patched":
        return Obstacle("patched", "a test puts a mock in its place", module, node)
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


def of_use(facts: Facts, use: Use) -> Obstacle | None:
    if isinstance(use, Base) and use.is_needed:
        return Obstacle("subclass", "its class needs more of LLMChain than its fields", *use.place)
    if isinstance(use, Call):
        given = [argument(use.node, "callbacks"), argument(use.node, "config", 1)]
        if found := _of_handlers(facts, use.place, *given):
            return found
    if isinstance(use, Access):
        if use.name.startswith(("with_", "pick", "assign", "pipe")) and _may_stream(use.place):
            return Obstacle("streamed", "LCEL that holds it may be streamed", *use.place)
        if not _has_attribute(use, use.name):
            return Obstacle("legacy-attribute", f"its .{use.name} is used", *use.place)
    elif isinstance(use, (Call, Handover)):
        if use.is_mixed and not use.method.endswith("invoke"):
            return Obstacle("mixed-values", "what is called may not be this chain", *use.place)
        if "predict" in use.method and not are_model_chains(use):
            return Obstacle("failing-call", f"it has no {use.method}()", *use.place)
    return None


def _has_attribute(use: Use, name: str) -> bool:
    if name in MODEL_METHODS:
        return are_model_chains(use)
    if name in ("route", "aroute"):
        return all(chain.is_part or chain.site.name == "LLMRouterChain" for chain in use.chains)
    if name in METHODS:
        return isinstance(getattr(use.place.node, "ctx", None), ast.Load)
    return name in FIELDS


def are_model_chains(use: Use) -> bool:
    return all(chain.is_part or chain.site.name in MODEL_CHAINS for chain in use.chains)
