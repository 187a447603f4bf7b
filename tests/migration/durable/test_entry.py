from importlib.util import find_spec

import pytest

from chainkeep.migration import to_langgraph, to_temporal
from support.flows import code
from support.lines import LINE

STEP = code("x", "y", str)


@pytest.mark.skipif(LINE != "0.1", reason="later lines have LangGraph")
def test_the_oldest_line_is_told_what_it_needs():
    with pytest.raises(ImportError, match=r"to_langgraph needs LangChain 0\.2 or later"):
        to_langgraph(STEP)


@pytest.mark.skipif(LINE == "0.1" or bool(find_spec("temporalio")), reason="needs a missing extra")
def test_a_missing_extra_names_its_install_command():
    with pytest.raises(ImportError, match=r"pip install 'chainkeep\[temporal\]'"):
        to_temporal(STEP, "name")
