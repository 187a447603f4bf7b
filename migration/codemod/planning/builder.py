"""The plan that swaps a legacy class for its builder, and its calls for `invoke`."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from .. import catalog
from ..analysis import Facts
from ..analysis.calls import TEXT_CALLS
from ..analysis.values import Place, Site
from ..edits import (
    BUILDERS,
    LAMBDA,
    RUNNABLE,
    EachRow,
    Edit,
    Key,
    MethodValue,
    Name,
    Rename,
    Result,
    Retype,
    Wrap,
)
from .invocations import ASYNC, Invocation, read_call
from .literals import is_spread
from .obstacles import MODEL_CHAINS, are_model_chains
from .reasons import Obstacle
from .shapes import Shapes
from .uses import Access, Base, Call, Handover, Hint, Use

RENAMES_OUTPUT = ("output_key", "output_variables")


class BuilderPlan:
    def __init__(self, facts: Facts, shapes: Shapes, uses: Iterable[Use]) -> None:
        self._facts = facts
        self._shapes = shapes
        self._rekeyed = {
            site
            for use in uses
            if isinstance(use, Access) and use.name in RENAMES_OUTPUT
            if isinstance(getattr(use.place.node, "ctx", None), ast.Store)
            for site in use.sites
        }

    def for_site(self, site: Site) -> list[Edit]:
        builder = Name(BUILDERS, catalog.KINDS[site.name].builder)
        renaming = Rename(site.place, builder, site.factory, site.is_wrapper)
        return [] if site.own_class else [renaming]

    def for_use(self, use: Use) -> list[Edit]:
        """Return a use's edits, or raise Obstacle."""
        if isinstance(use, Hint):
            kind = catalog.KINDS.get(use.name)
            fits = kind and all(c.site.name == use.name and not c.is_part for c in use.chains)
            new = Name(BUILDERS, kind.builder) if kind and fits and not use.is_mixed else RUNNABLE
            return [Retype(use.place, use.name, new)]
        if isinstance(use, Base):
            return [Retype(use.place, "LLMChain", Name(BUILDERS, "LLMStep"))]
        if isinstance(use, Access):
            return self._access(use)
        if not isinstance(use, (Call, Handover)) or use.method.endswith("invoke"):
            return []
        if isinstance(use, Handover):
            return [self._handover(use)]
        try:
            return self._call(use)
        except Obstacle as obstacle:
            if obstacle.code != "unclear-call" or use.method not in TEXT_CALLS:
                raise
            return [self._as_function(use, use.node.func)]

    def _call(self, use: Call) -> list[Edit]:
        call = read_call(self._facts, use)
        edit = call.edit(self._facts)
        if call.gives_dict:
            return [edit]
        if call.value is None:
            raise Obstacle("unclear-call", "its result is awaited elsewhere", *use.place)
        parses = self._parses(use)
        if parses and not _is_repeatable(use.receiver):
            raise Obstacle("unclear-call", "its prompt's parser cannot be reached", *use.place)
        if is_discarded(self._facts, call) and not parses:
            self._output_key(use)
            return [edit]
        key = self._key(use, use.receiver)
        return [edit, Result(call.result_place, key, parses=parses)]

    def _access(self, use: Access) -> list[Edit]:
        is_stream = use.name in ("stream", "astream")
        if not (is_stream or (use.name == "apply" and not are_model_chains(use))):
            return []
        node, call = use.place.node, self._facts.parents[use.place.node]
        if (
            use.is_mixed
            or not (isinstance(node, ast.Attribute) and (is_stream or _is_repeatable(node.value)))
            or not (isinstance(call, ast.Call) and call.func is node)
            or len(call.args) != 1
            or is_spread(call)
            or call.keywords
            or "#" in (ast.get_source_segment(use.place.module.text, call) or "")
        ):
            raise Obstacle("unclear-call", f"its .{use.name} has unusual arguments", *use.place)
        if is_stream:  # a legacy chain streams its whole result at once, and a builder its tokens
            method = ".invoke" if use.name == "stream" else ".ainvoke"
            return [Wrap(use.place, LAMBDA, method, f".{use.name}")]
        return [EachRow(Place(use.place.module, call))]

    def _handover(self, use: Handover) -> Edit:
        if "described" in self._facts.method_calls[use.place]:
            raise Obstacle("passed-on", f"a tool is made from its .{use.method}", *use.place)
        if use.method in TEXT_CALLS:
            return self._as_function(use, use.place.node)
        if not is_given_one_value(self._facts, use):
            raise Obstacle("unclear-call", f"its .{use.method} is used as a value", *use.place)
        return MethodValue(use.place, "ainvoke" if use.method in ASYNC else "invoke")

    def _as_function(self, use: Call | Handover, method: ast.expr) -> Edit:
        if use.method.endswith("run"):
            self._output_key(use)
        name = "as_async_function" if use.method in ASYNC else "as_function"
        return Wrap(Place(use.place.module, method), Name(BUILDERS, name))

    def _key(self, use: Use, receiver: ast.expr) -> Key:
        if (text := self._output_key(use)) is not None:
            return Key(text)
        if not _is_repeatable(receiver):
            raise Obstacle("unclear-call", "its output key is not known", *use.place)
        has_key = all(c.site.name in MODEL_CHAINS and not c.is_part for c in use.chains)
        return Key(None, "output_key" if has_key else "output_keys[0]")

    def _output_key(self, use: Use) -> str | None:
        keys: set[str | None] = set()
        for chain in use.chains:
            is_settled = not chain.is_part and chain.site not in self._rekeyed
            outputs = self._shapes.around(chain).outputs(chain.site) if is_settled else None
            if outputs is not None and len(outputs) != 1:
                detail = f"run() needs one output, and it has {len(outputs)}"
                raise Obstacle("failing-call", detail, *use.place)
            keys.add(outputs[0] if outputs else None)
        return keys.pop() if len(keys) == 1 else None

    def _parses(self, use: Call) -> bool:
        if not use.method.endswith("_and_parse"):
            return False
        prompts = [None if c.is_part else self._shapes.prompts.of_site(c.site) for c in use.chains]
        answers = {prompt and prompt.has_parser for prompt in prompts}
        if answers not in ({True}, {False}):
            raise Obstacle("unclear-call", "its prompt's parser is not known", *use.place)
        return answers == {True}


def is_given_one_value(facts: Facts, use: Handover) -> bool:
    """Whether a method that is handed on is only ever called with one positional argument."""
    return facts.method_calls[use.place] <= {"bare"} and "predict" not in use.method


def is_discarded(facts: Facts, call: Invocation) -> bool:
    """Whether nothing reads a call's result. A notebook shows that of a cell's last line."""
    statement = facts.parents[call.value] if call.value else None
    return isinstance(statement, ast.Expr) and not call.use.place.module.is_notebook


def _is_repeatable(node: ast.expr) -> bool:
    return not any(
        isinstance(part, (ast.Call, ast.Await, ast.NamedExpr)) for part in ast.walk(node)
    )
