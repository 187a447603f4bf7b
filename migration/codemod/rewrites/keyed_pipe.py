"""SequentialChain(chains=[a, b], ...)  ->  RunnablePassthrough.assign(x=a).assign(y=b)"""

from __future__ import annotations

import libcst as cst

from ..edits import PASSTHROUGH, PICK, KeyedPipe
from .pipes import Step, pipe
from .writer import Writer, keywords


def apply(edit: KeyedPipe, node: cst.Call, writer: Writer) -> cst.BaseExpression:
    listed = keywords(node)["chains"].value
    assert isinstance(listed, (cst.List, cst.Tuple))
    # A method binds more tightly than `|`, so the two are not mixed.
    is_fluent = None not in edit.keys
    steps: list[Step] = []
    for key, element in zip(edit.keys, listed.elements):
        assignment = f"assign({key}={writer.code(element.value)})"
        if key is None:
            steps.append(Step(writer.atom(element.value), [element]))
        elif steps and is_fluent:
            steps.append(Step(assignment, [element], "."))
        else:
            steps.append(Step(f"{writer.name(PASSTHROUGH)}.{assignment}", [element]))
    if edit.pick is not None:
        picked = f"[{', '.join(map(writer.string, edit.pick))}]"
        last = Step(f"pick({picked})", joint=".")
        steps.append(last if is_fluent else Step(f"{writer.name(PICK)}({picked})"))
    return pipe(writer, node, steps)
