"""Drop-in legacy chains with key contracts."""

from typing import TYPE_CHECKING

from ..callbacks.lazy import lazy_names

if TYPE_CHECKING:
    from .contract import ContractError
    from .llm import ConversationChain, LLMChain
    from .runnable import as_chain
    from .sequential import SequentialChain, SimpleSequentialChain
    from .transform import TransformChain
    from .wrapper import contract_of

__all__ = [
    "ContractError",
    "ConversationChain",
    "LLMChain",
    "SequentialChain",
    "SimpleSequentialChain",
    "TransformChain",
    "as_chain",
    "contract_of",
]

__getattr__ = lazy_names(
    __name__,
    {
        "ContractError": ".contract",
        "ConversationChain": ".llm",
        "LLMChain": ".llm",
        "SequentialChain": ".sequential",
        "SimpleSequentialChain": ".sequential",
        "TransformChain": ".transform",
        "as_chain": ".runnable",
        "contract_of": ".wrapper",
    },
)
