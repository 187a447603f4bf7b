"""serve(chain.run)  ->  serve(as_function(chain)), and the like"""

from __future__ import annotations

import libcst as cst

from ..edits import Wrap
from .writer import Writer, in_place_of


def apply(edit: Wrap, node: cst.Attribute, writer: Writer) -> cst.BaseExpression:
    code = f"{writer.name(edit.function)}({writer.code(node.value)}{edit.inner}){edit.outer}"
    return in_place_of(node, writer.parse(code))
