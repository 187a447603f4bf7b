"""The flows as legacy chains, so that they have `run` and nest in stock containers.

The fields are typed loosely, since pydantic would copy a chain and turn True into 1. The steps
check them.
"""

from typing import TYPE_CHECKING, Any, ClassVar, Optional

from .._compat import Chain
from ..steps import Step
from ..wrapper import Wrapper
from .approval import Consent
from .conditional import Conditional
from .limits import Limits
from .loop import Loop
from .map import Map
from .parallel import Parallel
from .policy import Policy
from .rename import Rename

if TYPE_CHECKING:
    Bases = Wrapper
else:

    class Bases(Wrapper, Chain):
        pass


class FlowChain(Bases):
    def __init__(self, **fields: Any) -> None:
        # Stock would ignore a misspelt option, and a limit would then not hold.
        self._step_class.refuse_arguments(type(self).__name__, fields)
        super().__init__(**fields)

    @property
    def input_keys(self) -> list[str]:
        return list(self._step().input_keys)

    @property
    def output_keys(self) -> list[str]:
        return list(self._step().output_keys)


class ParallelChain(FlowChain):
    """Gives the same inputs to `chains`, a list or a mapping of names, and runs them at once."""

    chains: Any
    max_concurrency: Any = None

    _step_class: ClassVar[type[Step]] = Parallel


class ConditionalChain(FlowChain):
    """Runs `then` if `condition(values)` is true, or the one of `branches` that it names.

    Any other answer runs `otherwise`. `defaults` fills the keys that the path taken leaves out.
    """

    condition: Any
    then: Any = None
    branches: Any = None
    otherwise: Any = None
    defaults: Optional[dict[str, Any]] = None
    input_variables: list[str] = []

    _step_class: ClassVar[type[Step]] = Conditional


class LoopChain(FlowChain):
    """Runs `chain` again until `until(values)` is true, at most `max_iterations` times.

    `feedback` maps an input of `chain` to the output that it takes from the round before, and
    `initial` gives its first value. `iteration_key` names a key for the round's number.
    """

    chain: Any
    until: Any
    max_iterations: Any = Loop.max_iterations
    feedback: Optional[dict[str, str]] = None
    initial: Optional[dict[str, Any]] = None
    iteration_key: Optional[str] = None
    input_variables: list[str] = []

    _step_class: ClassVar[type[Step]] = Loop


class MapChain(FlowChain):
    """Runs `chain` on each item of the list `input_key`, which it reads as `item_key`."""

    chain: Any
    input_key: str = Map.input_key
    item_key: Optional[str] = None
    output_key: str = Map.output_key
    max_concurrency: Any = Map.max_concurrency

    _step_class: ClassVar[type[Step]] = Map


class RenameKeys(FlowChain):
    """Runs `chain` under other key names. `inputs` and `outputs` map its names to the new ones."""

    chain: Any
    inputs: Optional[dict[str, str]] = None
    outputs: Optional[dict[str, str]] = None

    _step_class: ClassVar[type[Step]] = Rename


class StepPolicy(FlowChain):
    """Runs `chain` with a timeout, retries and a fallback.

    If a later step fails, `compensate` is called with this step's inputs and outputs.
    """

    chain: Any
    timeout: Any = None
    max_retries: Any = Policy.max_retries
    retry_on: Any = (Exception,)
    backoff: Any = Policy.backoff
    fallback: Any = None
    fallback_on: Any = (Exception,)
    compensate: Any = None

    _step_class: ClassVar[type[Step]] = Policy


class RunLimits(FlowChain):
    """Gives all that runs inside `chain` one `deadline`, in seconds, and one budget of calls."""

    chain: Any
    deadline: Any = None
    max_model_calls: Any = None

    _step_class: ClassVar[type[Step]] = Limits


class Approval(FlowChain):
    """Writes a person's decision on `message`, a template, as True or False.

    A durable run pauses, and takes `default` once `timeout` seconds have passed. Any other run
    calls `ask(request)`.
    """

    message: str = Consent.message
    input_variables: list[str] = []
    output_key: str = Consent.output_key
    ask: Any = None
    timeout: Any = None
    default: Any = Consent.default

    _step_class: ClassVar[type[Step]] = Consent
