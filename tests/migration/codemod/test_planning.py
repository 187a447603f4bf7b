"""Plain LCEL is planned only where it is exact, and faults are reported."""

import re

import pytest

from chainkeep.migration import builders
from chainkeep.migration.codemod.catalog import KINDS
from chainkeep.migration.codemod.planning import ADVICE
from support.lines import ROOT

BUILD = "LLMChain(llm=llm, prompt=prompt)"
PARTIAL = "LLMChain(llm=llm, prompt=prompt.partial(tone='dry'))"
KEYED = "SequentialChain(chains=[BUILD], input_variables=['topic']"

NEEDS_BUILDER = {
    "stop": ("inputs", "BUILD.run(topic='a', stop=['.'])"),
    "missing key": ("inputs", "BUILD.run(subject='a')"),
    "caught error": (
        "inputs",
        "import x\ntry:\n    BUILD.run(x.y())\nexcept ValueError:\n    pass",
    ),
    "overridden partial": ("inputs", f"{PARTIAL}.run(topic='a', tone='wet')"),
    "partial and unknown dict": ("inputs", f"import x\n{PARTIAL}.run(x.y())"),
    "dict or value": ("inputs", "import x\nprint(BUILD(x.y()))"),
    "bound stop": ("model", "LLMChain(llm=llm.bind(stop=['.']).with_retry(), prompt=prompt)"),
    "hub prompt": ("prompt", "from langchain import hub\nLLMChain(llm=llm, prompt=hub.pull('p'))"),
    "edited prompt": ("prompt", "prompt.template = ''\nBUILD"),
    "unknown parser": ("parser", "import x\nLLMChain(llm=llm, prompt=prompt, output_parser=x.y())"),
    "full generation": ("option", "LLMChain(llm=llm, prompt=prompt, return_final_only=False)"),
    "tags": ("option", "LLMChain(llm=llm, prompt=prompt, tags=['a'])"),
    "callbacks": ("callbacks", "LLMChain(llm=llm, prompt=prompt, callbacks=[])"),
    "unknown handler": ("callbacks", "import x\nBUILD.run('a', callbacks=[x.y()])"),
    "thread": (
        "callbacks",
        "from langchain.llms import OpenAI\nllm = OpenAI(callbacks=[])\nprint(BUILD('a'))",
    ),
    "dumped result": ("result", "import yaml\nyaml.safe_dump(BUILD('a'))"),
    "class of the result": ("result", "print(BUILD('a').__class__)"),
    "order of arguments": (
        "option",
        "def told(x):\n    print(x)\n    return x\ndef write():\n    print()\n    return prompt\n"
        "LLMChain(llm=told(llm), prompt=write())",
    ),
    "loaded inputs": ("inputs", "import json\nBUILD.run(json.loads(input()))"),
    "loaded rows": ("inputs", "import csv\nfor row in csv.DictReader([]):\n    BUILD.run(row)"),
    "stop in a field": (
        "inputs",
        "import x\nclass R(x.Model):\n    stop: list\nBUILD.run(R().dict())",
    ),
    "method with keywords": ("inputs", "f = BUILD.run\nf(topic='a')"),
    "method for unseen code": ("inputs", "import lib\nlib.serve(BUILD.run)"),
    "batch": ("attribute", "BUILD.batch([])"),
    "stream": ("attribute", "BUILD.stream('a')"),
    "inside LCEL": ("result", "BUILD | print"),
    "memory": ("memory", "import x\nLLMChain(llm=llm, prompt=prompt, memory=x.y())"),
    "collision": ("steps", "SequentialChain(chains=[BUILD, BUILD], input_variables=['topic'])"),
    "stop in a sequence": ("inputs", f"{KEYED})({{'topic': 'a', 'stop': []}})"),
    "two kinds of result": (
        "result",
        f"s = {KEYED})\nprint(s('a'), s('a', return_only_outputs=True))",
    ),
}


@pytest.mark.parametrize(("reason", "code"), NEEDS_BUILDER.values(), ids=NEEDS_BUILDER)
def test_what_lcel_would_change_goes_to_a_builder(convert, reason, code):
    verdicts = convert(code.replace("BUILD", BUILD) + "\n").verdicts
    assert ("builder", reason) in verdicts
    assert {plan for plan, _ in verdicts} == {"builder"}


def test_verbose_is_dropped_and_the_report_says_what_replaces_it(convert):
    done = convert("LLMChain(llm=llm, prompt=prompt, verbose=True).run('a')\n")
    assert done.verdicts == [("lcel", "exact")]
    assert "chainkeep run" in done.report.notes[0].message


def test_a_run_that_fails_today_is_not_made_to_work(convert):
    code = """
        from langchain.chains import RetrievalQA
        RetrievalQA.from_llm(llm, return_source_documents=True).run("a")
    """
    assert convert(code).verdicts == [("kept", "failing-call")]


def test_a_wrapper_keeps_its_checks(convert):
    done = convert(f"from chainkeep.chains import LLMChain\nc = {BUILD}\n")
    assert "c = LLMStep(llm=llm, prompt=prompt, checked=True)" in done.body
    assert "chainkeep.chains" not in done.body


def test_a_fault_is_reported_where_the_sequence_is_built_and_is_preserved(convert):
    done = convert("""
        def step(template, key):
            return LLMChain(llm=llm, prompt=PromptTemplate.from_template(template), output_key=key)

        steps = [step("Rate {contract}", "risk"), step("Report on {risc}", "report")]
        SequentialChain(chains=steps, input_variables=["contract"])
    """)
    step, sequence = done.report.sites
    assert step.faults == ()
    assert "step 2 (report) reads 'risc'" in sequence.faults[0]
    assert "Did you mean 'risk'" in sequence.faults[0]
    assert sequence.plan == "builder"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("""LLMChain.from_string(llm, 'As {"a": 1}')""", "Double the braces"),
        ("ConversationChain(llm=llm, prompt=prompt)", "does not match"),
        ("SimpleSequentialChain(chains=[LLMChain.from_string(llm, '{a} {b}')])", "one value"),
        (
            "from langchain.memory import ConversationBufferMemory as M\n"
            "LLMChain(llm=llm, prompt=PromptTemplate.from_template('{a}{b}'), memory=M())",
            "which input",
        ),
    ],
)
def test_faults_come_from_the_contract_rules(convert, code, words):
    faults = [fault for site in convert(code + "\n").report.sites for fault in site.faults]
    assert len(faults) == 1
    assert words in faults[0]


def test_every_builder_that_is_named_exists():
    for kind in KINDS.values():
        builder = getattr(builders, kind.builder)
        assert all(callable(getattr(builder, factory)) for factory in kind.factories)


def test_every_reason_is_documented():
    documented = re.findall(r"`([a-z-]+)`", (ROOT / "docs" / "migrate.md").read_text())
    assert set(ADVICE) <= set(documented)
