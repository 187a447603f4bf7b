"""Lays out `a | b | c` in place of a constructor, with the constructor's comments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from .writer import Writer, comments


class Step(NamedTuple):
    code: str
    sources: Sequence[cst.Arg | cst.BaseElement] = ()  # what it is made from
    joint: str = "| "


def pipe(
    writer: Writer, old: cst.Call, steps: Sequence[Step], inside: str = ""
) -> cst.BaseExpression:
    """Join the steps. `inside` is the start of a call that takes them as its last argument."""
    remarks = [_remarks(step) for step in steps]
    homeless = Counter(comments(old))
    homeless.subtract(remark for some in remarks for remark in some)
    homeless.subtract(c for step in steps for c in comments(writer.parse(f"({step.code}\n)")))
    joints = ["", *(step.joint for step in steps[1:])]
    line = "".join(
        (" | " if joint == "| " else joint) + step.code for joint, step in zip(joints, steps)
    )
    if inside:
        line = f"{inside}{line})"
    elif writer.is_operand and "| " in joints:
        line = f"({line})"
    has_comments = any(remarks) or any(homeless.elements())
    hangs = "\n" in line and not isinstance(old.whitespace_before_args, cst.ParenthesizedWhitespace)
    if not has_comments and (hangs or ("\n" not in line and writer.fits(line))):
        return writer.parse(line)
    rows = [
        "  ".join([joint + step.code, *some]) for joint, step, some in zip(joints, steps, remarks)
    ]
    callee, _, keyword = inside.partition("(")
    rows[0] = keyword + rows[0]
    if inside and not has_comments and len(" ".join(rows)) < 72 and "\n" not in line:
        rows = [" ".join(rows)]
    return writer.parse(f"{callee}({writer.rows([*homeless.elements(), *rows])})")


def _remarks(step: Step) -> list[str]:
    """Return the comments at the ends of the lines that a step's sources stood on."""
    gaps: list[object] = []
    for source in step.sources:
        gaps.append(getattr(source.comma, "whitespace_after", None))
        gaps.append(getattr(source, "whitespace_after_arg", None))
    ends = [gap.first_line for gap in gaps if isinstance(gap, cst.ParenthesizedWhitespace)]
    return [end.comment.value for end in ends if end.comment]
