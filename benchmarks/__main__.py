"""`python -m benchmarks [NAME ...]` prints a Markdown table of ratios."""

import platform
import sys
import warnings
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

warnings.showwarning = lambda *_: None  # a filter would not last: LangChain's imports reset it

every = {path.stem for path in Path(__file__).parent.glob("*.py")} - {"__main__", "harness"}

print(f"langchain {version('langchain')}, Python {platform.python_version()}\n")
print("| Measure | Peer | Ours, ms | Peer's, ms | Ratio | At most |\n|---|---|--:|--:|--:|--:|")
for name in sys.argv[1:] or sorted(every):
    module = import_module(f".{name}", __package__)
    for measure, peer, ours, theirs, limit in module.measure():
        goal = "" if limit is None else f"{limit}{' MISSED' if ours / theirs > limit else ''}"
        times = f"{ours * 1000:.3f} | {theirs * 1000:.3f} | {ours / theirs:.2f}"
        print(f"| {measure} | {peer} | {times} | {goal} |", flush=True)
