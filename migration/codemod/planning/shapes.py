"""A chain's keys and parts as the source gives them, in the form that the contract rules read."""

from __future__ import annotations

import ast
from dataclasses import replace

from ....chains.contract import Fault, Memory, Shape, faults
from .. import catalog
from ..analysis import Facts
from ..analysis.values import UNKNOWN, Box, Chain, Constant, Made, Site
from .literals import argument, dict_keys, display, elements, flag, is_spread, text, text_list
from .prompts import Prompt, Prompts

# Options that add an output, so that `run` has no one answer to give.
EXTRA_OUTPUTS = {
    "return_source_documents": "source_documents",
    "return_generated_question": "generated_question",
    "return_intermediate_steps": "intermediate_steps",
    "return_map_steps": "intermediate_steps",
    "return_refine_steps": "intermediate_steps",
}
FIXED_OUTPUTS = {
    "LLMRouterChain": ["destination", "next_inputs"],
    "RetrievalQAWithSourcesChain": ["answer", "sources"],
    "MultiRouteChain": [],
}
CHAT_MEMORIES = {
    *("ConversationBufferMemory", "ConversationBufferWindowMemory", "ConversationSummaryMemory"),
    *("ConversationSummaryBufferMemory", "ConversationTokenBufferMemory"),
}
MOST_NESTED_STEPS = 50


class Shapes:
    def __init__(self, facts: Facts, views: dict[ast.AST, Shapes] | None = None) -> None:
        self._views = {} if views is None else views
        self._facts = facts
        self._shapes: dict[Site, Shape | None] = {}
        self.prompts = Prompts(facts)

    def around(self, chain: Chain) -> Shapes:
        """Return the shapes as they are where a chain is built, with its factory's arguments."""
        if chain.via is None:
            return self
        if chain.via not in self._views:
            self._views[chain.via] = Shapes(self._facts.within(chain.via), self._views)
        return self._views[chain.via]

    def faults(self, site: Site) -> list[Fault]:
        """Return the faults of the chain itself. Those of its parts belong to their own sites."""
        shape = self.of(site)
        if shape is None:
            return []
        inner = {(f.problem, *f.keys) for _, part in shape.parts for f in faults(part)}
        return [fault for fault in faults(shape) if (fault.problem, *fault.keys) not in inner]

    def output_key(self, site: Site) -> str | None:
        if given := site.options.get("output_key"):
            return text(self._facts, given)
        for spread in (word.value for word in site.call.keywords if word.arg is None):
            dicts = self._facts.values(spread)
            keys = [k for d in dicts for k in (d.keys if isinstance(d, Box) else [UNKNOWN])]
            if not dicts or any(
                not isinstance(k, Constant) or k.value == "output_key" for k in keys
            ):
                return None
        return catalog.KINDS[site.name].output_key

    def outputs(self, site: Site) -> list[str] | None:
        options = site.options
        if site.name in FIXED_OUTPUTS:
            return FIXED_OUTPUTS[site.name]
        if site.name in ("TransformChain", "SequentialChain"):
            if "output_variables" in options:
                return text_list(self._facts, options["output_variables"])
            shape = self.of(site)
            return list(shape.outputs) if shape else None
        extras = {
            key: flag(self._facts, options.get(name))
            for name, key in EXTRA_OUTPUTS.items()
            if name in options
        }
        key = self.output_key(site)
        if key is None or None in extras.values():
            return None
        return [key, *(extra for extra, is_given in extras.items() if is_given)]

    def of(self, site: Site) -> Shape | None:
        """Return a chain's shape, or None unless the source settles all of it."""
        if site not in self._shapes:
            self._shapes[site] = None  # a loop may put a sequence into itself
            is_known = site.name in catalog.KINDS and not site.is_subclass
            if is_known and not is_spread(site.call):
                self._shapes[site] = self._shape(site)
        return self._shapes[site]

    def _shape(self, site: Site) -> Shape | None:
        memories = self._memories(site)
        if memories is None:
            return None
        name = text(self._facts, site.options.get("name"))
        base = Shape("other", site.name, [], [], name, memories)
        if site.name == "SequentialChain":
            return self._sequence(site, base)
        outputs = self.outputs(site)
        if outputs is None:
            return None
        base = replace(base, outputs=outputs)
        if site.name in ("LLMChain", "ConversationChain"):
            return self._model(site, base)
        if site.name == "TransformChain":
            inputs = text_list(self._facts, site.options.get("input_variables"))
            return None if inputs is None else replace(base, kind="transform", inputs=inputs)
        if site.name == "SimpleSequentialChain":
            key, parts = self._key(site, "input_key", "input"), self._steps(site)
            if key is not None and parts is not None:
                return replace(base, kind="simple_sequence", inputs=[key], parts=parts)
        if site.name == "RetrievalQA" and (key := self._key(site, "input_key", "query")):
            return replace(base, inputs=[key])
        if site.name == "ConversationalRetrievalChain" and base.memory_keys == ["chat_history"]:
            return replace(base, inputs=["question", "chat_history"])
        if site.name == "LLMRouterChain" and site.factory:
            prompt = self.prompts.of_expression(argument(site.call, "prompt", 1))
            if prompt and prompt.variables is not None:
                return replace(base, kind="router", inputs=prompt.variables)
        if site.name == "MultiPromptChain" and (routes := self._routes(site)):
            return replace(
                base, kind="switch", inputs=["input"], routes=routes, default_name="DEFAULT"
            )
        return None

    def _model(self, site: Site, base: Shape) -> Shape | None:
        prompt: Prompt | None = Prompt(("history", "input"))
        if site.name == "LLMChain" or "prompt" in site.options:
            prompt = self.prompts.of_site(site)
        if prompt is None or (variables := prompt.variables) is None:
            return None
        partials = sorted(prompt.shadowed)
        base = replace(base, kind="model", templates=prompt.templates, partials=partials)
        if site.name == "LLMChain":
            return replace(base, inputs=variables)
        key = self._key(site, "input_key", "input")
        return None if key is None else replace(base, inputs=[key], variables=variables)

    def _sequence(self, site: Site, base: Shape) -> Shape | None:
        inputs = text_list(self._facts, site.options.get("input_variables"))
        parts = self._steps(site)
        returns_all = flag(self._facts, site.options.get("return_all"))
        if inputs is None or parts is None or returns_all is None:
            return None
        outputs: list[str] | None = [key for _, part in parts[-1:] for key in part.outputs]
        if "output_variables" in site.options:
            outputs = self.outputs(site)
        elif returns_all:
            outputs = [*base.memory_keys, *(key for _, part in parts for key in part.outputs)]
        if outputs is None:
            return None
        return replace(base, kind="sequence", inputs=inputs, outputs=outputs, parts=parts)

    def _steps(self, site: Site) -> list[tuple[str, Shape]] | None:
        items = elements(self._facts, site.options.get("chains"))
        parts = []
        for number, item in enumerate(items or (), 1):
            shapes = [
                self.around(value).of(value.site)
                if isinstance(value, Chain) and not value.is_part
                else None
                for value in self._facts.objects(item)
            ]
            if not shapes or shapes[0] is None or shapes.count(shapes[0]) < len(shapes):
                return None
            parts.append((f"step {number}", shapes[0]))
        # Sequences that repeat sequences make a tree that doubles at each level.
        nested = (step for _, part in parts for step in part.walk() if part.parts)
        is_vast = any(count == MOST_NESTED_STEPS for count, _ in enumerate(nested))
        return None if items is None or is_vast else parts

    def _routes(self, site: Site) -> list[str] | None:
        if not site.factory:
            routes = display(self._facts, site.options.get("destination_chains"))
            return dict_keys(self._facts, routes)
        names = []
        for item in elements(self._facts, argument(site.call, "prompt_infos", 1)) or ():
            info = display(self._facts, item)
            keys = dict_keys(self._facts, info) or []
            if isinstance(info, ast.Dict) and "name" in keys:
                names.append(text(self._facts, info.values[keys.index("name")]))
        return [name for name in names if name is not None]

    def _key(self, site: Site, option: str, default: str) -> str | None:
        return text(self._facts, site.options[option]) if option in site.options else default

    def _memories(self, site: Site) -> list[Memory] | None:
        if "memory" not in site.options:
            return [Memory(["history"], site, True, True)] * (site.name == "ConversationChain")
        values = self._facts.objects(site.options["memory"])
        if not values:
            return []
        made = values[0]
        if len(values) > 1 or not isinstance(made, Made) or not made.call or is_spread(made.call):
            return None
        if catalog.class_name(made.dotted) == "SimpleMemory":
            keys = dict_keys(self._facts, display(self._facts, argument(made.call, "memories")))
            return None if keys is None else [Memory(keys, made)]
        options = {word.arg: word.value for word in made.call.keywords}
        named = {
            key: text(self._facts, node)
            for key, node in options.items()
            if key and key.endswith("_key")
        }
        if (
            catalog.class_name(made.dotted) not in CHAT_MEMORIES
            or None in named.values()
            or made in self._facts.changed
        ):
            return None
        key = named.get("memory_key") or "history"
        return [Memory([key], made, True, True, named.get("input_key"), named.get("output_key"))]
