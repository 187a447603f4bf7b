"""ConversationChain, apart from LLMChain because stock's imports every memory class."""

from typing import Any, ClassVar

from . import _compat as stock
from .llm import LLMChain
from .steps import Conversation, Step
from .steps.llm import buffer_memory
from .wrapper import Wrapper


class ConversationChain(stock.ConversationChain, LLMChain):
    """Stock's ConversationChain, with a key contract."""

    _step_class: ClassVar[type[Step]] = Conversation

    def __init__(self, **fields: Any) -> None:
        if "memory" not in fields and type(self) is ConversationChain:
            fields["memory"] = buffer_memory()
        Wrapper.__init__(self, **fields)  # stock's deprecation wrapper would skip it
