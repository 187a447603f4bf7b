import pytest

CHAT = "from langchain_openai import ChatOpenAI\n"
TOOL = "from typing import Any, ClassVar, Optional\nfrom langchain_core.tools import BaseTool\n"


@pytest.mark.parametrize(
    "before, after",
    [
        ("ChatOpenAI()", "ChatOpenAI(temperature=0.7)"),
        ("ChatOpenAI(model=(m),)", "ChatOpenAI(model=(m), temperature=0.7,)"),
        ("ChatOpenAI(\n\tn=2  # two\n)", "ChatOpenAI(\n\tn=2,  # two\n\ttemperature=0.7\n)"),
        ("ChatOpenAI(**options)", 'ChatOpenAI(**{"temperature": 0.7, **options})'),
        ("ChatOpenAI(temperature=t)", "ChatOpenAI(temperature=t)"),
        ("ChatOpenAI(model='o1')", "ChatOpenAI(model='o1')"),
        (
            "class A(ChatOpenAI):\n  pass",
            "class A(ChatOpenAI):\n  temperature: float = 0.7\n  pass",
        ),
    ],
)
def test_the_old_temperature_is_written_out(before, after, upgraded):
    assert upgraded(CHAT + before) == CHAT + after


def test_no_default_is_written_where_none_changes(upgraded, tmp_path):
    assert upgraded(CHAT + "ChatOpenAI()", "0.2") == CHAT + "ChatOpenAI()"
    (tmp_path / "requirements.txt").write_text("langchain==0.3.7")
    assert upgraded(CHAT + "ChatOpenAI()") == CHAT + "ChatOpenAI()"


@pytest.mark.parametrize(
    "before, after",
    [
        ("name = NAME", "name: str = NAME"),
        ("limit = -1", "limit: int = -1"),
        ("client = connect()", "client: Any = connect()"),
        ("key: Optional[str]", "key: Optional[str] = None"),
        ("_seen = []; x: int = len(Own._seen)", "_seen: ClassVar = []; x: int = len(Own._seen)"),
        ("_seen = []", "_seen = []"),
        ("size = property(len)", "size = property(len)"),
        ("key: str", "key: str"),
    ],
)
def test_fields(before, after, upgraded):
    head = TOOL + "NAME = 'own'\nclass Own(BaseTool):\n    "
    assert upgraded(head + before) == head + after


def test_a_base_class_is_followed_into_another_file(upgraded):
    code = "from base import Base, Plain\nclass A(Base): x = 1\nclass B(Plain): x = 1\n"
    base = TOOL + "class Base(BaseTool): ...\nclass Plain: ...\n"
    assert upgraded(code, base=base) == code.replace("(Base): x =", "(Base): x: int =")


def test_a_model_of_its_own_stays_on_pydantic_1_where_it_can(upgraded):
    code = "from langchain.pydantic_v1 import BaseModel\nclass Joke(BaseModel):\n    n = 1\n"
    assert upgraded(code, "0.2") == code
    assert upgraded(code) == code.replace("langchain.pydantic_v1", "pydantic.v1")
    on_two = "from pydantic import BaseModel\nclass Joke(BaseModel):\n    n: int = 1\n"
    assert upgraded(code, "0.3") == on_two
    holder = TOOL + "from main import Joke\nclass Teller(BaseTool):\n    joke: Joke\n"
    assert upgraded(code, holder=holder) == on_two


def test_pydantic_v1_itself_gives_way_only_inside_langchain_classes(upgraded):
    own = "class Own(BaseModel):\n    a: int = Field(1)\n"
    code = f"{TOOL}from pydantic.v1 import BaseModel, Field\n{own}"
    assert upgraded(code) == upgraded(code, "0.3") == code
    new = upgraded(code + own.replace("Own(BaseModel", "Tool(BaseTool"))
    assert new.endswith(f"pydantic\n{own}class Tool(BaseTool):\n    a: int = pydantic.Field(1)\n")
