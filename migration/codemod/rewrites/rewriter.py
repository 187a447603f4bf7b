"""Carries out a module's edits on its concrete syntax tree."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from .. import edits
from ..analysis import Facts
from ..analysis.project import Module
from . import (
    each_row,
    invoke,
    keyed_pipe,
    method_value,
    model_pipe,
    rename,
    result,
    retype,
    simple_pipe,
    unindex,
    wrap,
)
from .imports import Imports
from .writer import NotRewritable, Writer, in_place_of

RULES: dict[type[edits.Edit], Callable[[Any, Any, Writer], cst.BaseExpression]] = {
    edits.EachRow: each_row.apply,
    edits.Invoke: invoke.apply,
    edits.KeyedPipe: keyed_pipe.apply,
    edits.MethodValue: method_value.apply,
    edits.ModelPipe: model_pipe.apply,
    edits.Rename: rename.apply,
    edits.Result: result.apply,
    edits.Retype: retype.apply,
    edits.SimplePipe: simple_pipe.apply,
    edits.Unindex: unindex.apply,
    edits.Wrap: wrap.apply,
}
PIPES = (edits.KeyedPipe, edits.ModelPipe, edits.SimplePipe)
Span = tuple[int, int, int, int]


def rewrite(facts: Facts, module: Module, planned: Sequence[edits.Edit]) -> str:
    """Return the module's new text, or raise NotRewritable."""
    assert module.tree
    imports = Imports(facts, module, module.tree)
    if not planned:
        return imports.apply(module.text)
    try:
        tree = cst.parse_module(module.text)
        if tree.code != module.text:
            raise NotRewritable("its layout would not survive rewriting")
        rewriter = Rewriter(tree, module.text, planned, imports)
        text = MetadataWrapper(tree, unsafe_skip_copy=True).visit(rewriter).code
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError) as error:
        raise NotRewritable("its syntax is beyond the rewriter") from error
    if rewriter.pending:
        raise NotRewritable(f"the code on line {min(rewriter.pending)[0]} cannot be located")
    if error_text := Module(module.path, text).syntax_error():
        raise NotRewritable(f"the new code would not parse ({error_text})")
    return imports.apply(text)


class Rewriter(cst.CSTTransformer):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(
        self, tree: cst.Module, text: str, planned: Sequence[edits.Edit], imports: Imports
    ) -> None:
        super().__init__()
        self._tree = tree
        self._lines = text.split("\n")
        self._imports = imports
        self._ancestors: list[cst.CSTNode] = []
        self._quote = _usual_quote(text, '"')
        self.pending: dict[Span, list[edits.Edit]] = defaultdict(list)
        for edit in planned:
            self.pending[self._span(edit.place.node)].append(edit)

    def _span(self, node: ast.expr) -> Span:
        def column(line: int, offset: int) -> int:  # ast counts bytes, and LibCST characters
            return len(self._lines[line - 1].encode()[:offset].decode(errors="ignore"))

        end = node.end_lineno or node.lineno
        return (
            node.lineno,
            column(node.lineno, node.col_offset),
            end,
            column(end, node.end_col_offset or 0),
        )

    def on_visit(self, node: cst.CSTNode) -> bool:
        self._ancestors.append(node)
        return True

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        self._ancestors.pop()
        if not isinstance(original_node, cst.BaseExpression):
            return updated_node
        where = self.get_metadata(PositionProvider, original_node)
        start, end = where.start, where.end
        for edit in self.pending.pop((start.line, start.column, end.line, end.column), ()):
            margins = (
                self._lines[start.line - 1][: start.column],
                self._lines[end.line - 1][end.column :],
            )
            spell = partial(self._imports.spell, edit.place)
            quote = _usual_quote("\n".join(self._lines[start.line - 1 : end.line]), self._quote)
            writer = Writer(self._tree, self._ancestors, margins, spell, quote)
            if isinstance(edit, PIPES):
                bare = updated_node.with_changes(lpar=(), rpar=())
                updated_node = in_place_of(updated_node, RULES[type(edit)](edit, bare, writer))
            else:
                updated_node = RULES[type(edit)](edit, updated_node, writer)
        return updated_node


def _usual_quote(code: str, default: str) -> str:
    singles, doubles = (len(re.findall(rf"[=(\[{{,:] ?{quote}\w", code)) for quote in "'\"")
    return "'" if singles > 2 * doubles else '"' if doubles else default
