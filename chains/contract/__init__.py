"""The rules of key contracts. They import no LangChain, so that `scan` can apply them too."""

from .error import ContractError, Fault
from .faults import faults
from .shape import Memory, Shape

__all__ = ["ContractError", "Fault", "Memory", "Shape", "faults"]
