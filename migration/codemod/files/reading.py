"""Open a file as the kind of source that it is."""

import json
from pathlib import Path

from .module import Module
from .notebook import Notebook
from .source import Source, UnreadableSource


def read(path: Path) -> Source:
    """Read a module or a notebook, or raise UnreadableSource."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UnreadableSource(error.strerror) from error
    try:
        return Notebook(path, content) if path.suffix == ".ipynb" else Module(path, content)
    except json.JSONDecodeError as error:
        raise UnreadableSource(f"the notebook is not valid JSON: {error}") from error
    except RecursionError as error:
        raise UnreadableSource("it is nested too deeply") from error
    except (SyntaxError, ValueError, LookupError) as error:
        raise UnreadableSource(str(error)[:200]) from error
