"""SimpleSequentialChain(chains=[first, second])  ->  first | second"""

from __future__ import annotations

import libcst as cst

from ..edits import ITEMGETTER, PASSTHROUGH, SimplePipe
from .pipes import Step, pipe
from .writer import Writer, keywords


def apply(edit: SimplePipe, node: cst.Call, writer: Writer) -> cst.BaseExpression:
    listed = keywords(node)["chains"].value
    assert isinstance(listed, (cst.List, cst.Tuple))
    steps, inside = [], ""
    if edit.keys:
        input_key, output_key = edit.keys
        steps.append(Step(f"{writer.name(ITEMGETTER)}({writer.string(input_key)})"))
        inside = f"{writer.name(PASSTHROUGH)}.assign({output_key}="
    for element in listed.elements:
        steps.append(Step(writer.atom(element.value), [element]))
        if edit.strips:
            steps.append(Step("str.strip"))
    return pipe(writer, node, steps, inside)
