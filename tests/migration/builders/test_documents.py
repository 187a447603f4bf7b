import inspect

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.prompts import PromptTemplate

from chainkeep.migration import builders, to_lcel
from chainkeep.migration.codemod.catalog import KINDS
from support import stock
from support.models import digest
from support.twins import WAYS, Scene, assert_as_stock, documents

template = PromptTemplate.from_template
pytestmark = pytest.mark.filterwarnings("ignore:The a?apply_and_parse")
ASKED = {"input_documents": documents(), "question": "Why?"}
LOADERS = [
    (loader, chain_type)
    for loader in ["load_qa_chain", "load_qa_with_sources_chain", "load_summarize_chain"]
    for chain_type in ["stuff", "map_reduce", "refine", "map_rerank"]
    if (loader, chain_type) != ("load_summarize_chain", "map_rerank")
]


def scored(prompt):
    return f"{digest(prompt).split()[0]}\nScore: {70 if 'page 0' in prompt else 90}"


def stuff(scene, text="Sum up {text}", llm=None, **fields):
    model = scene.LLMChain(llm=llm or scene.llm(), prompt=template(text))
    return scene.StuffDocumentsChain(llm_chain=model, **fields)


def summary(scene, llm=None, **options):
    prompts = {"map_prompt": template("Map {text}"), "combine_prompt": template("Join {text}")}
    return scene.load_summarize_chain(llm or scene.llm(), "map_reduce", **prompts, **options)


@pytest.mark.parametrize("chat", [False, True])
@pytest.mark.parametrize(("loader", "chain_type"), LOADERS)
def test_loaders_ask_and_print_what_stock_does(loader, chain_type, chat):
    def design(scene):
        return getattr(scene, loader)(scene.llm(scored, chat=chat), chain_type, verbose=not chat)

    seen = assert_as_stock(design, ASKED, {**ASKED, "input_documents": []}, {"question": "Why?"})
    assert "reply-" in seen["results"][0]["output_text"]
    assert seen["results"][2] is ValueError


@pytest.mark.parametrize("chain_type", ["map_reduce", "refine", "map_rerank"])
def test_intermediate_steps(chain_type):
    def design(scene):
        return scene.load_qa_chain(scene.llm(scored), chain_type, return_intermediate_steps=True)

    assert len(assert_as_stock(design, ASKED)["results"][0]["intermediate_steps"]) == 3


@pytest.mark.parametrize(("loader", "chain_type"), LOADERS)
@pytest.mark.parametrize("way", WAYS)
def test_callbacks_given_to_a_loader_hear_the_same_runs(loader, chain_type, way):
    def heard(scene):
        started = []

        class Handler(BaseCallbackHandler):
            def on_chain_start(self, serialized, inputs, **details):
                started.append(sorted(inputs))

        def design(scene):
            return getattr(scene, loader)(scene.llm(scored), chain_type, callbacks=[Handler()])

        scene.play(design, [ASKED])
        return started

    assert heard(Scene(way)) == heard(Scene()) != []


def test_the_older_keywords():
    def map_reduce(scene):
        return scene.MapReduceDocumentsChain(
            llm_chain=scene.LLMChain(llm=scene.llm(), prompt=template("Map {text}")),
            combine_document_chain=stuff(scene),
            collapse_document_chain=stuff(scene, "Shorten {text}"),
            return_map_steps=True,
        )

    def refine(scene):
        return scene.load_summarize_chain(scene.llm(), "refine", return_refine_steps=True)

    for design in map_reduce, refine:
        assert "intermediate_steps" in assert_as_stock(design, documents())["results"][0]
    chain = map_reduce(Scene("builders"))
    assert chain.collapse_document_chain.llm_chain.prompt.template == "Shorten {text}"
    assert chain.combine_document_chain.llm_chain.prompt.template == "Sum up {text}"


def test_stuffing_with_its_own_keys_layout_and_memory():
    def design(scene):
        return stuff(
            scene,
            "{history} {text} {question}",
            document_variable_name="text",
            document_prompt=template("[{source}] {page_content}"),
            document_separator="|",
            input_key="pages",
            output_key="gist",
            memory=scene.memory(input_key="question"),
        )

    asked = {"pages": documents(), "question": "Why?", "stop": ["END"]}
    seen = assert_as_stock(design, asked, asked, {**asked, "pages": [Document("no source")]})
    assert len(seen["memories"][0]) == 4
    assert seen["results"][2] is ValueError


def test_refine_fails_as_stock_does_on_missing_metadata():
    def design(scene):
        return scene.load_qa_with_sources_chain(scene.llm(), "refine")

    bare = [Document("no source")]
    inputs = [{**ASKED, "input_documents": d} for d in (bare + documents(), documents() + bare)]
    assert assert_as_stock(design, *inputs)["results"] == [KeyError, ValueError]


def test_rerank_takes_the_first_of_the_best_and_its_metadata():
    def design(scene):
        return scene.load_qa_chain(scene.llm(scored), "map_rerank", metadata_keys=["source"])

    assert assert_as_stock(design, ASKED)["results"][0]["source"] == "s1"


def test_rerank_fails_on_a_reply_with_no_score():
    seen = assert_as_stock(lambda scene: scene.load_qa_chain(scene.llm(), "map_rerank"), ASKED)
    assert seen["results"] == [ValueError]


@pytest.mark.parametrize("retries", [None, 1, 2, 5])
def test_collapsing_in_rounds(retries):
    def design(scene):
        own = {"collapse_prompt": template("Shorten {text}"), "collapse_llm": scene.llm()}
        return summary(scene, token_max=10, collapse_max_retries=retries, verbose=True, **own)

    seen = assert_as_stock(design, documents(8))
    assert (seen["results"][0] is ValueError) == (retries in (1, 2))


def test_collapsing_joins_the_metadata():
    def design(scene):
        layout = template("{source} {page_content}")
        combine = stuff(scene, document_prompt=layout)
        return scene.ReduceDocumentsChain(combine_documents_chain=combine, token_max=20)

    seen = assert_as_stock(design, documents(4))
    assert any("s0, s1" in request["prompt"] for request in seen["requests"][0])


def test_token_max_among_the_inputs():
    given = {"input_documents": documents(8)}
    seen = assert_as_stock(summary, {**given, "token_max": 10}, {**given, "token_max": 2})
    assert len(seen["requests"][0]) > 9 + 8
    assert seen["results"][1] is ValueError


@pytest.mark.parametrize("way", WAYS)
def test_a_collapse_that_makes_no_progress_stops(way):
    scene = Scene(way)
    chain = scene.build(lambda scene: summary(scene, scene.llm(lambda _: "a " * 8), token_max=10))
    with pytest.raises(
        ValueError, match=r"reduce \(output_text\) made no progress(?s:.*)token_max"
    ):
        chain.invoke(documents(2))
    assert len(scene.models[0].requests) == 2 + 3 * 2


def test_a_collapse_that_stalls_and_then_recovers_is_not_stopped():
    def design(scene):
        return summary(scene, scene.llm(replies=["a " * 8] * 6 + ["short"]), token_max=10)

    assert assert_as_stock(design, documents(2))["results"][0]["output_text"] == "short"


@pytest.mark.parametrize("legacy", ["LLMChain", "StuffDocumentsChain", "ReduceDocumentsChain"])
def test_parts_may_be_legacy_chains(legacy):
    def design(scene):
        inner = ["LLMChain", "StuffDocumentsChain", "ReduceDocumentsChain"]
        for name in inner[: inner.index(legacy) + 1]:
            setattr(scene, name, getattr(stock, name))
        reduce = scene.ReduceDocumentsChain(combine_documents_chain=stuff(scene), token_max=11)
        model = scene.LLMChain(llm=scene.llm(), prompt=template("Map {text}"))
        return scene.MapReduceDocumentsChain(llm_chain=model, reduce_documents_chain=reduce)

    assert len(assert_as_stock(design, documents(4), ways=["builders"])["requests"][0]) == 3


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (lambda s: stuff(s, "{text} {question}"), "needs a document_variable_name"),
        (lambda s: stuff(s, document_variable_name="test"), "Did you mean 'text'"),
        (lambda s: s.load_qa_chain(s.llm(), "map-reduce"), "Did you mean 'map_reduce'"),
        (lambda s: s.load_summarize_chain(s.llm(), "map_rerank"), "is not one of"),
        (lambda s: summary(s, collapse_llm=s.llm()), "needs a collapse_prompt"),
        (lambda s: s.load_qa_chain(s.llm(), "map_rerank", rank_key="rank"), "'rank'"),
        (lambda s: s.load_qa_chain(s.llm(), "map_rerank", prompt=template("{context}")), "Regex"),
    ],
)
def test_what_stock_refuses_to_build_is_refused(design, message):
    with pytest.raises(ValueError):
        design(Scene())
    with pytest.raises(ValueError, match=message):
        design(Scene("builders"))


def test_a_part_that_is_no_step_is_refused():
    with pytest.raises(TypeError, match="a step or a chain for its model, not FakeLLM"):
        builders.StuffDocuments(llm_chain=Scene().llm())


def test_an_error_names_the_part_that_failed():
    def design(scene):
        return summary(scene, reduce_llm=scene.llm(lambda _: OSError("down")))

    with pytest.raises(OSError, match="down") as caught:
        to_lcel(design(Scene())).invoke(documents())
    assert caught.value.failed_step == "reduce (output_text) > combine (output_text) > model (text)"


@pytest.mark.parametrize("name", [name for name in KINDS if name[0].isupper()])
def test_a_builder_has_the_keywords_and_defaults_of_its_class(name):
    legacy, builder = getattr(stock, name), getattr(builders, KINDS[name].builder)
    fields = getattr(legacy, "model_fields", None) or legacy.__fields__
    assert fields.keys() - builder._fields == {"callback_manager"}
    for key, field in fields.items():
        if isinstance(field.default, (str, int)):
            assert getattr(builder, key) == field.default, key
    for factory in KINDS[name].factories:
        theirs, ours = (
            inspect.signature(getattr(c, factory)).parameters for c in (legacy, builder)
        )
        named = [key for key, each in theirs.items() if each.kind != each.VAR_KEYWORD]
        assert list(ours)[: len(named)] == named
