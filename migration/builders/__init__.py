"""The legacy chains' behaviour as plain Runnables, with the same keywords."""

from ...chains.steps import Conversation, LLMStep, Pipeline, SimplePipeline, Transform
from ...routers.router import LLMRouter
from ...routers.switch import PromptSwitch, Switch

__all__ = [
    "Conversation",
    "LLMRouter",
    "LLMStep",
    "Pipeline",
    "PromptSwitch",
    "SimplePipeline",
    "Switch",
    "Transform",
]
