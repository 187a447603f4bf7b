"""`to_lcel`: a live legacy chain as LCEL."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import Runnable

from ..chains._compat import is_chain
from ..chains.steps import Opaque, Step, Values, overridden, step_class_for
from . import builders as builders  # importing a builder registers it


def to_lcel(chain: Any, *, keep_unknown: bool = False) -> Runnable[Any, Values]:
    """Return a Runnable that behaves as `chain` does, with no legacy chain inside it."""
    return _convert(chain, type(chain).__name__, keep_unknown)


def _convert(chain: Any, path: str, keep_unknown: bool) -> Step:
    step_class = step_class_for(chain)
    if step_class is None:
        if keep_unknown:
            return Opaque.over(chain)
        changed = overridden(chain)
        why = f"overrides {', '.join(changed)}" if changed else "is not a class that we know"
        raise TypeError(f"{path}: {type(chain).__name__} {why}. keep_unknown=True keeps it.")
    step = step_class.over(chain)
    step.source, step.checked = None, hasattr(chain, "_step_class")
    for name, value in vars(chain).items():
        here = f"{path}.{name}"
        if is_chain(value):
            value = _convert(value, here, keep_unknown)
        elif isinstance(value, list) and any(map(is_chain, value)):
            value = [_convert(c, f"{here}[{i}]", keep_unknown) for i, c in enumerate(value)]
        elif isinstance(value, Mapping) and any(map(is_chain, value.values())):
            value = {k: _convert(c, f"{here}[{k!r}]", keep_unknown) for k, c in value.items()}
        setattr(step, name, value)
    return step
