import io
import os
import shutil
import signal
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from xdsl.cli.main import main

# Tests run side by side, so each keeps to one thread.
for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
    os.environ.setdefault(variable, "1")

# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

PROGRAMS = "swipl", "glpsol", "pgrep", "git"


def needs(program):
    """Outside CI, a test is skipped for lack of a system program."""
    if not shutil.which(program) and not os.environ.get("CI"):
        pytest.skip(f"{program} is not installed")


def pytest_runtest_setup(item):
    if "clp" in item.nodeid:
        needs("swipl")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except FileNotFoundError as error:
        if error.filename in PROGRAMS:
            needs(error.filename)
        raise


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def xpl(tmp_path, monkeypatch):
    """The command, in a folder of its own. With `spec=`, that text is saved as q.xpl first."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, spec=None):
        if spec is not None:
            (tmp_path / "q.xpl").write_text(spec, encoding="utf-8")
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            try:
                status = main([str(argument) for argument in arguments])
            except SystemExit as stop:
                status = stop.code
        return Ran(status, out.getvalue(), err.getvalue())

    return run
