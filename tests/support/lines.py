"""Which LangChain line the tests are on, and how to reach the others."""

from importlib.metadata import version
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LINE = "1" if version("langchain").startswith("1.") else version("langchain")[:3]


def python_for(line):
    """Return the interpreter of another line's environment, or skip the test."""
    if not (ROOT / ".venvs" / line / "ready").exists():
        pytest.skip(f"needs the {line} environment: run `make environments`")
    return str(ROOT / ".venvs" / line / "bin" / "python")
