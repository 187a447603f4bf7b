import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.prompts import PromptTemplate

from support.models import digest
from support.twins import assert_as_stock

template = PromptTemplate.from_template
pytestmark = pytest.mark.filterwarnings("ignore:The a?apply_and_parse")
CHAIN_TYPES = ["stuff", "map_reduce", "refine", "map_rerank"]


def cited(prompt):
    return f"{digest(prompt).split()[0]} is why. SOURCES: s0, s2\nScore: 50"


def conversational(scene, found=None, **options):
    retriever = scene.retriever(found)
    return scene.ConversationalRetrievalChain.from_llm(scene.llm(cited), retriever, **options)


@pytest.mark.parametrize("chain_type", CHAIN_TYPES)
@pytest.mark.parametrize("name", ["RetrievalQA", "RetrievalQAWithSourcesChain"])
def test_from_chain_type(name, chain_type):
    def design(scene):
        return getattr(scene, name).from_chain_type(
            scene.llm(cited, chat=True),
            chain_type,
            {"verbose": chain_type == "stuff"},
            retriever=scene.retriever(),
            return_source_documents=True,
            verbose=chain_type == "stuff",
        )

    seen = assert_as_stock(design, "Why?", {"other": "Why?"})
    assert len(seen["results"][0]["source_documents"]) == 3
    assert seen["results"][1] is ValueError


def test_retrieval_from_llm_with_its_own_keys_and_memory():
    def design(scene):
        return scene.RetrievalQA.from_llm(
            scene.llm(),
            template("{context} {question}"),
            llm_chain_kwargs={"llm_kwargs": {"seed": 1}},
            retriever=scene.retriever(),
            input_key="ask",
            output_key="told",
            memory=scene.memory(),
        )

    assert len(assert_as_stock(design, "Why?", "How?")["memories"][0]) == 4


def test_a_documents_step_with_two_outputs_fails_after_retrieval():
    def design(scene):
        options = {"return_intermediate_steps": True}
        retriever = scene.retriever()
        return scene.RetrievalQA.from_chain_type(
            scene.llm(), "refine", options, retriever=retriever
        )

    seen = assert_as_stock(design, "Why?")
    assert (seen["results"], seen["queries"]) == ([ValueError], ["Why?"])


def test_sourced_retrieval_from_llm():
    def design(scene):
        keys = {"question_key": "question", "answer_key": "told", "sources_answer_key": "from"}
        build = scene.RetrievalQAWithSourcesChain.from_llm
        return build(scene.llm(cited), retriever=scene.retriever(), **keys)

    assert assert_as_stock(design, "Why?")["results"][0]["from"] == "s0, s2"


@given(st.lists(st.sampled_from(["a", " ", "\n", "SOURCE", "s", ":", "Question", "sources:"])))
def test_sources_are_split_off_a_streamed_answer(pieces):
    def design(scene):
        llm = scene.llm(lambda _: "".join(pieces))
        prompts = {"prompt": template("{summaries} {question}")}
        build = scene.RetrievalQAWithSourcesChain.from_chain_type
        return build(llm, "stuff", prompts, retriever=scene.retriever())

    assert_as_stock(design, "Why?", ways=["builders"], calls=["stream"])


@pytest.mark.parametrize("limit", [0, 6, 13, 100])
@pytest.mark.parametrize("chain_type", ["stuff", "refine"])
def test_documents_are_dropped_to_fit_a_stuffed_prompt(chain_type, limit):
    options = {"chain_type": chain_type, "max_tokens_limit": limit, "return_source_documents": True}

    def sourced(scene):
        return scene.RetrievalQAWithSourcesChain.from_chain_type(
            scene.llm(), retriever=scene.retriever(), reduce_k_below_max_tokens=True, **options
        )

    asked = {"question": "Why?", "chat_history": []}
    assert_as_stock(lambda scene: conversational(scene, **options), asked, calls=["invoke"])
    kept = assert_as_stock(sourced, "Why?", calls=["invoke"])["results"][0]["source_documents"]
    assert len(kept) == (min(limit // 6, 3) if chain_type == "stuff" else 3)


@pytest.mark.parametrize("chain_type", CHAIN_TYPES)
def test_conversation_with_memory(chain_type):
    def design(scene):
        memory = scene.memory(memory_key="chat_history", return_messages=True, output_key="answer")
        extras = {"return_source_documents": True, "return_generated_question": True}
        return conversational(scene, chain_type=chain_type, memory=memory, **extras)

    seen = assert_as_stock(design, "Why?", "And then?")
    assert seen["queries"] == ["Why?", seen["results"][1]["generated_question"]]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rephrase_question": False, "verbose": True},
        {"get_chat_history": str},
        {"found": [], "response_if_no_docs_found": ""},
        {"found": []},
        {"combine_docs_chain_kwargs": {"prompt": template("{chat_history} {context} {tone}")}},
    ],
    ids=str,
)
def test_every_form_of_history(options):
    messages = [SystemMessage("Be brief."), HumanMessage("Hi"), AIMessage("")]
    histories = [[], "", [("Hi", "Hello")], messages, [AIMessage("")], "Hi", [["a", "b"]], None]
    inputs = [{"question": "Why?", "chat_history": each, "tone": "dry"} for each in histories]
    seen = assert_as_stock(lambda scene: conversational(scene, **options), *inputs)
    assert "answer" in seen["results"][3]
