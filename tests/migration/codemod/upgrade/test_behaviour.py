"""An upgraded program does on this line what the original did on 0.1."""

import subprocess
import sys
from pathlib import Path

from support.lines import LINE, python_for

PROGRAM = Path(__file__).with_name("program.txt").read_text()


def run(python, code, server, folder):
    (folder / "program.py").write_text(code)
    done = subprocess.run([python, "program.py", server.url], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode() + code
    # One choice is the API's own default, and later lines leave it unsaid.
    requests = [{"n": 1, **request} for request in server.requests]
    server.requests.clear()
    return done.stdout.decode(), [
        {k: v for k, v in r.items() if v not in (None, {})} for r in requests
    ]


def test_same_output_and_requests(upgraded, server, tmp_path):
    before = run(python_for("0.1"), PROGRAM, server, tmp_path)
    assert run(sys.executable, upgraded(PROGRAM, LINE), server, tmp_path) == before
    assert upgraded.notes == []
