"""Under `record` and `verify`, a pytest run's output is each test's outcome and what it printed.

pytest's own report is left out, since it holds versions, paths, warnings and timings.
"""

import os
from collections import defaultdict
from typing import Any

import pytest

from .console import Console


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Any:
    # A pytest that a test starts may be in an environment without chainkeep.
    others = set(os.environ.pop("PYTEST_PLUGINS", "").split(",")) - {__name__, ""}
    if others:
        os.environ["PYTEST_PLUGINS"] = ",".join(sorted(others))
    if Console.active:
        if getattr(config.option, "numprocesses", None):  # xdist's workers are other processes
            config.option.numprocesses = 0
        config.pluginmanager.register(_Transcript(Console.active))
    yield


class _Transcript:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._before = console.take()
        self._tests: defaultdict[str, list[str]] = defaultdict(list)
        self._uncaptured = ""

    def _phase(self) -> Any:
        self._console.take()
        yield
        self._uncaptured = self._console.take()  # with -s, pytest captures nothing

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Any:
        yield from self._phase()

    pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Any:
        report = (yield).get_result()
        lines = self._tests[report.nodeid]
        if call.when == "call" or not report.passed:
            cause = f" ({call.excinfo.typename})" if report.failed and call.excinfo else ""
            lines.append(f"{report.nodeid} {report.outcome}{cause}\n")
        printed = dict(report.sections).get(f"Captured stdout {call.when}", self._uncaptured)
        if printed:
            lines.append(printed if printed.endswith("\n") else printed + "\n")

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self._console.take()
        tests = (line for _, lines in sorted(self._tests.items()) for line in lines)
        self._console.put(self._before + "".join(tests))
