"""Install published LangChain releases, and survey them."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from survey import declared_names, source_files

# These are only read: every path that they offered should still find its object.
EARLY = [f"0.0.{n}" for n in (100, 130, 160, 190, 220, 246, 275, 300, 325, 354)]
# Versions of langchain, -core, -community, -openai and -experimental.
LINES = {
    "0.1": ("0.1.20", "0.1.53", "0.0.38", "0.1.7", "0.0.58"),
    "0.2": ("0.2.17", "0.2.43", "0.2.19", "0.1.25", "0.0.65"),
    "0.3": ("0.3.30", "0.3.86", "0.3.31", "0.3.35", "0.3.4"),
    "1": ("1.7.1", "1.9.8", "0.4.2", "1.8.11", "0.4.2"),
}
SUFFIXES = ("", "-core", "-community", "-openai", "-experimental")
# Some modules import these without declaring them.
UNDECLARED = ("beautifulsoup4", "greenlet", "mypy-extensions", "tqdm")


def early_names(folder: Path) -> dict[str, set[str]]:
    """Return the names that each module offered in any 0.0.x release."""
    names: dict[str, set[str]] = defaultdict(set)
    for version in EARLY:
        target = folder / version
        if not target.exists():
            uv("pip", "install", "--no-deps", f"--target={target}", f"langchain=={version}")
        for module, file in source_files(target / "langchain"):
            names[module] |= declared_names(file)[1]
    return names


def survey_lines(folder: Path, early: dict[str, set[str]]) -> dict[str, Any]:
    """Survey each line, asking it for every name that the lines before it had."""
    wanted = defaultdict(set, {module: set(names) for module, names in early.items()})
    surveys = {}
    for line, versions in LINES.items():
        saved = folder / f"{line}.json"
        if not saved.exists():
            uv("venv", "--allow-existing", f"--python={sys.executable}", str(folder / line))
            python = str(folder / line / "bin" / "python")
            pins = [f"langchain{suffix}=={version}" for suffix, version in zip(SUFFIXES, versions)]
            uv("pip", "install", f"--python={python}", *pins, *UNDECLARED)
            request = json.dumps(wanted, default=sorted).encode()
            script = str(Path(__file__).with_name("survey.py"))
            saved.write_bytes(subprocess.check_output([python, script], input=request))
        surveys[line] = json.loads(saved.read_bytes())
        for entry in surveys[line]["objects"]:
            for module in entry["paths"]:
                wanted[module].add(entry["name"])
    return surveys


def uv(*arguments: str) -> None:
    subprocess.run(["uv", "--quiet", *arguments], check=True)
