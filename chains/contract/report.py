"""`chain.contract`: who reads and who writes each key."""

import html
import io
from collections.abc import Mapping
from dataclasses import dataclass, field

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ...callbacks.text import printable
from .faults import faults
from .notes import notes
from .shape import Shape, path_to

CALLER = "caller"
HEADINGS = ("Key", "Written by", "Read by")


@dataclass
class Key:
    """One value. A name has several rows where nested chains reuse it."""

    name: str
    writer: str
    readers: list[str] = field(default_factory=list)


class Contract:
    """The keys of a chain at any depth, with its faults and what is merely worth knowing."""

    def __init__(self, shape: Shape) -> None:
        self.title = shape.where("")
        self.keys: list[Key] = []
        given = {name: self._write(name, CALLER) for name in shape.needs}
        for key in self._trace(shape, "", given).values():
            key.readers.append(CALLER)
        self.faults = [str(fault) for fault in faults(shape)]
        self.notes = list(notes(shape))

    def _write(self, name: str, writer: str) -> Key:
        self.keys.append(Key(name, writer))
        return self.keys[-1]

    def _trace(self, shape: Shape, path: str, given: Mapping[str, Key]) -> dict[str, Key]:
        """Record the reads and writes of `shape`, and return its outputs."""
        step = shape.where(path)
        remembered = {name: self._write(name, f"memory of {step}") for name in shape.memory_keys}
        scope = {**given, **remembered} if remembered or shape.parts else given
        parts = [(path_to(path, place, part.label), part) for place, part in shape.parts]
        if shape.kind == "switch":
            return self._trace_routes(shape, step, parts, scope)
        if shape.kind == "simple_sequence":
            values = [scope[name] for name in shape.inputs if name in scope]
            for part_path, part in parts:
                values = list(self._trace(part, part_path, dict(zip(part.needs, values))).values())
            return dict(zip(shape.outputs, values))
        if parts and shape.kind not in ("router", "sequence", "other"):
            return self._trace_flow(shape, step, parts, scope)
        if parts and shape.kind != "router":
            known = dict(scope)
            for part_path, part in parts:
                known.update(self._trace(part, part_path, known))
            return {name: known.get(name) or self._write(name, step) for name in shape.outputs}
        for name in dict.fromkeys([*shape.reads, *shape.code_reads]):
            if name in scope:
                scope[name].readers.append(step)
        return {name: self._write(name, step) for name in shape.outputs}

    def _trace_flow(
        self, shape: Shape, step: str, parts: list[tuple[str, Shape]], scope: Mapping[str, Key]
    ) -> dict[str, Key]:
        given = {**scope, **{name: self._write(name, step) for name in shape.supplies}}
        if shape.kind != "loop":
            given.update(
                {k: scope[outer] for k, outer in shape.inner_inputs.items() if outer in scope}
            )
        writers: dict[str, list[Key]] = {}
        for part_path, part in parts:
            for name, key in self._trace(part, part_path, given).items():
                writers.setdefault(shape.inner_outputs.get(name, name), []).append(key)
        for name in shape.code_reads:  # by its condition
            written = writers.get(name) if shape.kind == "loop" else None
            for key in written or ([given[name]] if name in given else []):
                key.readers.append(step)
        has_no_fallback = shape.kind == "policy" and len(parts) == 1
        if shape.kind in ("parallel", "loop", "limits") or has_no_fallback:
            known = {name: keys[0] for name, keys in writers.items()}
            return {name: known.get(name) or self._write(name, step) for name in shape.outputs}
        for key in (key for keys in writers.values() for key in keys):
            key.readers.append(step)
        return {name: self._write(name, step) for name in shape.outputs}

    def _trace_routes(
        self, shape: Shape, step: str, parts: list[tuple[str, Shape]], scope: Mapping[str, Key]
    ) -> dict[str, Key]:
        (router_path, router), *routes = parts
        routed = list(self._trace(router, router_path, scope).values())
        for key in routed[:-1]:
            key.readers.append(step)
        further = {name: key for name, key in scope.items() if name not in router.needs}
        for route_path, route in routes:
            given = {name: further.get(name, routed[-1]) for name in route.needs}
            for key in self._trace(route, route_path, given).values():
                key.readers.append(step)
        return {name: self._write(name, step) for name in shape.outputs}

    def _rows(self) -> list[tuple[str, str, str]]:
        return [(key.name, key.writer, "\n".join(key.readers) or "nothing") for key in self.keys]

    def _remarks(self) -> list[str]:
        return [f"Fault: {text}" for text in self.faults] + [f"Note: {text}" for text in self.notes]

    def __repr__(self) -> str:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for heading in HEADINGS:
            table.add_column(heading, overflow="fold")
        for row in self._rows():
            table.add_row(*(Text(printable(cell)) for cell in row))
        drawn = io.StringIO()
        Console(file=drawn, color_system=None, force_jupyter=False).print(table)
        lines = [line.rstrip() for line in drawn.getvalue().splitlines()]
        return "\n".join(
            [printable(self.title), *lines, "", *map(printable, self._remarks())]
        ).strip()

    def _repr_html_(self) -> str:
        def tagged(tag: str, text: str) -> str:
            style = "text-align: left; white-space: pre-line"
            return f'<{tag} style="{style}">{html.escape(text)}</{tag}>'

        rows = ["".join(tagged("th", heading) for heading in HEADINGS)]
        rows += ["".join(tagged("td", cell) for cell in row) for row in self._rows()]
        table = tagged("caption", self.title) + "".join(f"<tr>{row}</tr>" for row in rows)
        return f"<table>{table}</table><ul>{''.join(tagged('li', r) for r in self._remarks())}</ul>"

    def to_mermaid(self) -> str:
        """Return a flowchart with a node for each step and an arrow for each key read."""
        nodes: dict[str, str] = {}
        arrows = []
        for key in self.keys:
            source = nodes.setdefault(key.writer, f"n{len(nodes)}")
            for reader in key.readers:
                target = nodes.setdefault(
                    "result" if reader == CALLER else reader, f"n{len(nodes)}"
                )
                arrows.append(f'{source} -->|"{_mermaid_text(key.name)}"| {target}')
        boxes = [f'{node}["{_mermaid_text(text)}"]' for text, node in nodes.items()]
        return "\n    ".join(["flowchart TD", *boxes, *arrows])


def _mermaid_text(text: str) -> str:
    return "".join(c if c.isalnum() or c in " _()'" else f"#{ord(c)};" for c in text) or " "
