"""The one engine behind the wrappers, the LCEL builders and `to_lcel`.

A step is a plain Runnable that imports no legacy chain class. Its logic is written once, as a
coroutine; in a sync call nothing suspends, so `finish` runs it on the caller's own thread.
"""

from . import checks
from .adoption import adopt, step_class_for
from .base import Step
from .llm import Conversation, LLMStep
from .opaque import Opaque
from .pipeline import Pipeline, SimplePipeline
from .run import Answer, Place, Run, Values, Want, finish
from .runnable import RunnableStep
from .switch import BaseRouter, BaseSwitch
from .transform import Transform

__all__ = [
    "Answer",
    "BaseRouter",
    "BaseSwitch",
    "Conversation",
    "LLMStep",
    "Opaque",
    "Pipeline",
    "Place",
    "Run",
    "RunnableStep",
    "SimplePipeline",
    "Step",
    "Transform",
    "Values",
    "Want",
    "adopt",
    "checks",
    "finish",
    "step_class_for",
]
