"""Move legacy chains to LCEL, and prove that nothing changed."""

from typing import TYPE_CHECKING

from ..callbacks.lazy import lazy_names

if TYPE_CHECKING:
    from .lcel import to_lcel
    from .proof.comparison import compare

__all__ = ["compare", "to_lcel"]

__getattr__ = lazy_names(__name__, {"compare": ".proof.comparison", "to_lcel": ".lcel"})
