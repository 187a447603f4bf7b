"""def build() -> LLMChain:  ->  def build() -> Runnable:"""

from __future__ import annotations

import re

import libcst as cst

from ..edits import Retype
from .writer import Writer, in_place_of


def apply(edit: Retype, node: cst.BaseExpression, writer: Writer) -> cst.BaseExpression:
    if isinstance(node, cst.BaseString):
        new = re.sub(rf"(?<![\w.]){edit.old}\b", lambda _: writer.name(edit.new), writer.code(node))
        return writer.parse(new)
    return in_place_of(node, cst.Name(writer.name(edit.new)))
