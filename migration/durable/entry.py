"""`to_langgraph` and `to_temporal`. Each imports its extra only when it is called."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ...chains._compat import LINE
from ...chains.steps import Step, adopt
from ..lcel import to_lcel

if TYPE_CHECKING:
    from langgraph.graph.state import CompiledStateGraph

    from .temporal.chain import TemporalChain


def to_langgraph(chain: Any, checkpointer: Any = None) -> CompiledStateGraph[Any]:
    """Return a compiled graph with a node for each step of `chain`.

    It takes the chain's inputs and returns its result. With a checkpointer, `invoke(None, config)`
    resumes a run, and `invoke(Command(resume=True), config)` answers an Approval.
    """
    _require("to_langgraph", "langgraph", "langgraph.graph")
    from .graph.compiled import compiled

    return compiled(_as_step(chain), checkpointer)  # type: ignore[no-any-return]


def to_temporal(
    chain: Any, name: str, *, step_timeout: float = 3600, heartbeat_timeout: float = 30
) -> TemporalChain:
    """Return `chain` as a Temporal workflow and task queue called `name`.

    A step goes to another worker if its own has been silent for `heartbeat_timeout` seconds, or
    has not finished it in `step_timeout`.
    """
    _require("to_temporal", "temporal", "temporalio", "langgraph.checkpoint")
    from .temporal.chain import TemporalChain

    return TemporalChain(_as_step(chain), name, step_timeout, heartbeat_timeout)


def _as_step(chain: Any) -> Step:
    return adopt(to_lcel(chain, keep_unknown=True), checked=False)


def _require(function: str, extra: str, *modules: str) -> None:
    if LINE < (0, 2):
        raise ImportError(
            f"{function} needs LangChain 0.2 or later, and this is 0.1.\n"
            "  The chain itself runs here; see `chainkeep migrate --target 0.2` to upgrade."
        )
    for module in modules:
        if not (find_spec(module.partition(".")[0]) and find_spec(module)):
            raise ImportError(f"{function} needs {module}: pip install 'chainkeep[{extra}]'")
