"""Why a chain gets the plan that it gets. The codes are stable: scripts may match on them."""

from __future__ import annotations

import ast

from ..analysis.project import Module

# Why a chain is left on its legacy class, and what its owner can do.
KEPT = {
    "no-builder": "This class has no exact replacement. Leave it, or rewrite it by hand.",
    "subclass": "Move the subclass's own logic into a function or a Runnable.",
    "held-by-legacy": "A legacy chain accepts only legacy parts. Convert that one first.",
    "passed-on": "Unseen code may need a legacy chain. Hand it a function that calls the chain.",
    "no-caller": "Its callers are outside the project. Add one, or convert it with to_lcel().",
    "inspected": "Reach the chain by a plain name or attribute, and do not test its type.",
    "mixed-values": "That use may also get something else. Give the chain a use of its own.",
    "shared-use": "Chains that share a use change together. Convert the other one first.",
    "legacy-attribute": "The builders have no such attribute. Do without it.",
    "unclear-call": "Call it with one value, one dict or keywords, and name its output_key.",
    "failing-call": "That call raises an error today. Mend it first.",
    "streamed": "A builder would stream tokens, where it gave one dict. Use to_lcel() for that.",
    "traced": "A handler would see another name. Log with ChainLogger in its place.",
    "patched": "A mock answers only to the old method names. Give the test a fake model instead.",
    "unread-file": "Make that file parse on this Python.",
    "not-selected": "A chain changes with all its uses. Migrate a path that holds them all.",
    "not-rewritable": "Move the call out of its f-string, or simplify the file.",
}
# Why a chain needs a builder: plain LCEL would not behave the same.
BUILDER = {
    "no-recipe": "LCEL has no equivalent of this class.",
    "memory": "Plain LCEL has no memory that behaves the same.",
    "option": "Plain LCEL has no such option.",
    "contract": "Plain LCEL would lose the wrapper's checks.",
    "own-class": "A class needs a base class, and plain LCEL is an expression.",
    "prompt": "LCEL would fill the prompt in another way, or the prompt cannot be read.",
    "model": "LCEL would call the model in another way.",
    "parser": "LCEL would give the parser less to read.",
    "inputs": "LCEL would read the inputs in another way, or they cannot be read.",
    "result": "Callers need results that one LCEL expression cannot give.",
    "callbacks": "Handlers would see other events, or run in another thread.",
    "attribute": "Plain LCEL has no such attribute.",
    "steps": "Its steps or keys cannot be read, or are wired wrongly.",
    "neighbour": "It holds, is held by or shares a use with a chain that is not plain LCEL.",
}
EXACT = "exact"
ADVICE = {**KEPT, **BUILDER, EXACT: "Plain LCEL behaves the same."}


class Obstacle(Exception):
    """What stands in the way of a plan, and where."""

    def __init__(
        self, code: str, detail: str, module: Module | None = None, node: ast.AST | None = None
    ) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.module = module
        self.line: int | None = getattr(node, "lineno", None)
