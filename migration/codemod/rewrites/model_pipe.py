"""LLMChain(llm=llm, prompt=prompt)  ->  prompt | llm | StrOutputParser()"""

from __future__ import annotations

import ast

import libcst as cst

from ..edits import PASSTHROUGH, TEMPLATE, TO_TEXT, ModelPipe
from .pipes import Step, pipe
from .writer import Writer, keywords


def apply(edit: ModelPipe, node: cst.Call, writer: Writer) -> cst.BaseExpression:
    given = dict(zip(("llm", "template"), (arg for arg in node.args if not arg.keyword)))
    given.update(keywords(node))
    given = {name: arg for name, arg in given.items() if writer.code(arg.value) != "None"}
    if template := given.get("template"):
        code = f"{writer.name(TEMPLATE)}.from_template({writer.code(template.value)})"
        prompt = Step(code, [template])
    else:
        prompt = Step(writer.atom(given["prompt"].value), [given["prompt"]])
    model = writer.atom(given["llm"].value)
    if "llm_kwargs" in given:
        model += _binding(given["llm_kwargs"].value, writer)
    if "output_parser" in given:
        parser = Step(writer.atom(given["output_parser"].value), [given["output_parser"]])
    else:
        parser = Step(f"{writer.name(TO_TEXT)}()")
    inside = f"{writer.name(PASSTHROUGH)}.assign({edit.assign_to}=" if edit.assign_to else ""
    return pipe(writer, node, [prompt, Step(model, [given["llm"]]), parser], inside)


def _binding(options: cst.BaseExpression, writer: Writer) -> str:
    assert isinstance(options, cst.Dict)
    pairs = [element for element in options.elements if isinstance(element, cst.DictElement)]
    if not all(isinstance(pair.key, cst.SimpleString) for pair in pairs):
        return f".bind(**{writer.code(options)})"
    named = {ast.literal_eval(writer.code(pair.key)): writer.code(pair.value) for pair in pairs}
    return f".bind({', '.join(f'{name}={code}' for name, code in named.items())})" if named else ""
