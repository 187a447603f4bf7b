"""Drop-in legacy chains with key contracts."""

from typing import TYPE_CHECKING

from ..callbacks.lazy import lazy_names

if TYPE_CHECKING:
    from .contract import ContractError
    from .conversation import ConversationChain
    from .flows.wrappers import (
        Approval,
        ConditionalChain,
        LoopChain,
        MapChain,
        ParallelChain,
        RenameKeys,
        RunLimits,
        StepPolicy,
    )
    from .llm import LLMChain
    from .runnable import as_chain
    from .sequential import SequentialChain, SimpleSequentialChain
    from .steps.run import idempotency_key
    from .steps.scope import BudgetExceeded
    from .transform import TransformChain
    from .wrapper import contract_of

__all__ = [
    "Approval",
    "BudgetExceeded",
    "ConditionalChain",
    "ContractError",
    "ConversationChain",
    "LLMChain",
    "LoopChain",
    "MapChain",
    "ParallelChain",
    "RenameKeys",
    "RunLimits",
    "SequentialChain",
    "SimpleSequentialChain",
    "StepPolicy",
    "TransformChain",
    "as_chain",
    "contract_of",
    "idempotency_key",
]

__getattr__ = lazy_names(
    __name__,
    {
        "Approval": ".flows.wrappers",
        "ConditionalChain": ".flows.wrappers",
        "LoopChain": ".flows.wrappers",
        "MapChain": ".flows.wrappers",
        "ParallelChain": ".flows.wrappers",
        "RenameKeys": ".flows.wrappers",
        "RunLimits": ".flows.wrappers",
        "StepPolicy": ".flows.wrappers",
        "BudgetExceeded": ".steps.scope",
        "idempotency_key": ".steps.run",
        "ContractError": ".contract",
        "ConversationChain": ".conversation",
        "LLMChain": ".llm",
        "SequentialChain": ".sequential",
        "SimpleSequentialChain": ".sequential",
        "TransformChain": ".transform",
        "as_chain": ".runnable",
        "contract_of": ".wrapper",
    },
)
