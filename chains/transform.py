"""TransformChain."""

from typing import TYPE_CHECKING, Any, ClassVar

from . import _compat as stock
from .steps import Step, Transform
from .wrapper import Wrapper


class TransformChain(Wrapper, stock.TransformChain):
    """Stock's TransformChain, with a key contract."""

    _step_class: ClassVar[type[Step]] = Transform

    if TYPE_CHECKING:  # stock's signature wrongly requires `atransform`

        def __init__(self, **fields: Any) -> None: ...
