"""TransformChain."""

from typing import ClassVar

from . import _compat as stock
from .steps import Step, Transform
from .wrapper import Wrapper


class TransformChain(Wrapper, stock.TransformChain):
    """Stock's TransformChain, with a key contract."""

    _step_class: ClassVar[type[Step]] = Transform
