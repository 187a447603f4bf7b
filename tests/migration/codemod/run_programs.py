"""Runs each folder's main.py in one process, and prints what each did as JSON."""

import contextlib
import io
import json
import runpy
import sys
import traceback
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

package = "langchain_classic" if find_spec("langchain_classic") else "langchain"
Chain = import_module(f"{package}.chains.base").Chain
built, initialize = [], Chain.__init__


def counting(self, *args, **kwargs):
    built.append(type(self).__name__)
    initialize(self, *args, **kwargs)


Chain.__init__ = counting
warnings.simplefilter("ignore")
results = {}
for script in sorted(Path(sys.argv[1]).glob("*/main.py")):
    sys.path.insert(0, str(script.parent))
    built.clear()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            runpy.run_path(str(script), run_name="__main__")
        except Exception:
            print(traceback.format_exc())
    import_module("fake_models").REQUESTS.clear()
    sys.path.pop(0)
    results[script.parent.name] = {"printed": printed.getvalue(), "legacy": list(built)}
print(json.dumps(results))
