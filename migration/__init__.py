"""Move legacy chains to LCEL, and prove that nothing changed."""

from typing import TYPE_CHECKING

from ..callbacks.lazy import lazy_names

if TYPE_CHECKING:
    from .durable.entry import to_langgraph, to_temporal
    from .lcel import to_lcel
    from .proof.comparison import compare

__all__ = ["compare", "to_langgraph", "to_lcel", "to_temporal"]

__getattr__ = lazy_names(
    __name__,
    {
        "to_langgraph": ".durable.entry",
        "to_temporal": ".durable.entry",
        "compare": ".proof.comparison",
        "to_lcel": ".lcel",
    },
)
