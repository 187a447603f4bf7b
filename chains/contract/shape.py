"""What the rules need to know about a chain, taken from a live object or from source."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Optional

Kind = Literal[
    "model",
    "transform",
    "sequence",
    "simple_sequence",
    "router",
    "switch",
    "other",
    "parallel",
    "conditional",
    "loop",
    "map",
    "rename",
    "policy",
    "limits",
    "approval",
]


@dataclass(frozen=True)
class Memory:
    keys: Sequence[str]
    identity: object = None  # equal where two chains share one memory
    # A chat memory records one input and one output: the one named, or else the only one.
    picks_input: bool = False
    picks_output: bool = False
    input_key: Optional[str] = None
    output_key: Optional[str] = None


@dataclass(frozen=True)
class Shape:
    kind: Kind
    title: str  # the class's name
    inputs: Sequence[str]  # `input_keys`, which may include the memory's keys
    outputs: Sequence[str]
    name: Optional[str] = None
    memories: Sequence[Memory] = ()
    # Each child with its place: "step 2", "router", "route 'billing'" or "default route".
    parts: Sequence[tuple[str, "Shape"]] = ()
    # Where they differ from `inputs` and `outputs`: the keys that a chat memory chooses from.
    turn_inputs: Optional[Sequence[str]] = None
    turn_outputs: Optional[Sequence[str]] = None
    forbids_extra_inputs: bool = False
    # For kind "other": it returns a model's answer, and no key that it does not declare.
    ends_in_model: bool = False

    # A model step's prompt.
    variables: Optional[Sequence[str]] = None  # where they differ from `inputs`
    templates: Sequence[str] = ()  # its f-string templates
    partials: Sequence[str] = ()
    prompt_parser: Optional[str] = None

    # The keys that a transform's code is seen to read.
    code_reads: Sequence[str] = ()
    reads_any: bool = False  # a condition may read keys that are neither declared nor seen

    # A switch's route names, and the reply that means its default route.
    routes: Sequence[str] = ()
    default_name: Optional[str] = None

    # A flow's keys as its part knows them, each with the key that it comes from or becomes.
    inner_inputs: Mapping[str, str] = field(default_factory=dict)
    inner_outputs: Mapping[str, str] = field(default_factory=dict)
    supplies: Sequence[str] = ()  # the keys that a flow itself gives its part

    @property
    def label(self) -> str:
        return step_label(self.name, self.outputs, self.title)

    @property
    def memory_keys(self) -> list[str]:
        return [key for memory in self.memories for key in memory.keys]

    @property
    def needs(self) -> list[str]:
        """The keys that must come from outside."""
        remembered = self.memory_keys
        return [key for key in self.inputs if key not in remembered]

    @property
    def reads(self) -> Sequence[str]:
        return self.inputs if self.variables is None else self.variables

    def walk(self, path: str = "") -> Iterator[tuple[str, "Shape"]]:
        """Yield this shape and all below it, parents first, each with its path."""
        yield path, self
        for place, part in self.parts:
            yield from part.walk(path_to(path, place, part.label))

    def where(self, path: str) -> str:
        return path or top_level(self.title, self.label)


def step_label(name: Optional[str], outputs: Sequence[str], title: str) -> str:
    """Most steps have no name, and what they write tells them apart best."""
    return name or (outputs[0] if outputs else title)


def path_to(parent: str, place: str, label: str) -> str:
    return f"{parent} > {place} ({label})" if parent else f"{place} ({label})"


def top_level(title: str, label: str) -> str:
    return title if label == title else f"{title} ({label})"
