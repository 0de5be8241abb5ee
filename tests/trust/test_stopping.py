"""Time limits, Ctrl-C and a full disk. Time is processor time, so load changes nothing."""

import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
from processes import survivors
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

import xdsl

pytestmark = pytest.mark.filterwarnings("ignore")

BACKENDS = ["auto", "smt", "milp:GLPK_MI", "milp:HIGHS", "clp"]
XPL = sys.executable, "-m", "xdsl"
IMAGES, DIGITS = load_digits(return_X_y=True)
PIXELS = "".join(f"feature p{i}: real in 0..16\n" for i in range(64))
LIMIT = 0.4


@pytest.fixture(
    scope="module",
    params=[
        MLPClassifier((40, 40), max_iter=15, random_state=0),
        RandomForestClassifier(60, random_state=0),
    ],
    ids=["network", "forest"],
)
def hard(request):
    model = request.param.fit(IMAGES, DIGITS)
    given = ", ".join(f"p{i}: {value}" for i, value in enumerate(IMAGES[0]))
    spec = xdsl.parse(
        f"""{PIXELS}
        instance F = {{{given}}}
        instance CE where m(CE) != m(F)
        query warm: abduce m(F) with timeout = 0.05
        query why: abduce m(F) with minimal = cardinality, timeout = {LIMIT}
        query nearest: minimize l1(F, CE) with timeout = {LIMIT}""",
        models={"m": model},
    )
    return model, spec


@pytest.mark.parametrize("choice", BACKENDS)
def test_a_timeout_holds_and_leaves_a_sound_answer(hard, choice):
    (model, spec), (backend, _, solver) = hard, choice.partition(":")
    (label,) = model.predict(IMAGES[:1])
    spec.run("warm", backend=backend, solver=solver or None)
    for query in "why", "nearest":
        started, clock = time.process_time(), time.monotonic()
        (result,) = spec.run(query, backend=backend, solver=solver or None)
        loading = time.monotonic() - clock - result.seconds
        assert time.process_time() - started - loading < LIMIT + 1
        assert result.status == "timeout" and result.more
        for answer in result.answers:
            if query == "why":
                kept = [f"p{i}" in answer.features for i in range(64)]
                assert set(model.predict(np.where(kept, IMAGES[0], IMAGES))) == {label}
            else:
                assert model.predict([list(answer.instances["CE"].values())]) != label
                assert answer.bound is None or answer.bound <= answer.value


def market_split():
    """Forty bits and five equations, which no solver settles in minutes."""
    rng = random.Random(0)
    rows = [[rng.randrange(100) for _ in range(40)] for _ in range(5)]
    equations = (
        " + ".join(f"{weight} * X.b{i}" for i, weight in enumerate(row)) + f" = {sum(row) // 2}"
        for row in rows
    )
    return "".join(f"feature b{i}: int in 0..1\n" for i in range(40)) + (
        "instance X\nquery easy: maximize X.b0 + X.b1 where X.b0 + X.b1 + X.b2 <= 1\n"
        f"query endless: minimize X.b0 where {' and '.join(equations)}\n"
    )


def work_of(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


@pytest.fixture(params=BACKENDS[1:])
def solving(request, tmp_path):
    """A command in the middle of a long solve."""
    (spec := tmp_path / "q.xpl").write_text(market_split())
    backend, _, solver = request.param.partition(":")
    options = ["--backend", backend, *(["--solver", solver] if solver else []), "--timeout", "60"]
    run = psutil.Popen(
        [sys.executable, "-u", *XPL[1:], "run", spec, *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    try:
        assert run.stdout.readline().startswith(b"easy")
        busy = work_of([run, *run.children(recursive=True)]) + 1.5
        while work_of([run, *run.children(recursive=True)]) < busy:
            assert run.status() != psutil.STATUS_ZOMBIE
            time.sleep(0.01)
        yield run
    finally:
        run.poll() is None and run.kill()
        run.communicate()


def test_ctrl_c_stops_a_solver_at_once_and_leaves_nothing_running(solving):
    children, before = solving.children(recursive=True), work_of([solving])
    solving.send_signal(signal.SIGINT)
    while solving.status() != psutil.STATUS_ZOMBIE:
        assert work_of([solving]) < before + 1.5
        time.sleep(0.01)
    assert (solving.wait(), solving.stderr.read()) == (130, b"")
    assert not any(child.is_running() for child in children)


def test_a_killed_command_leaves_no_solver(solving):
    children = solving.children(recursive=True)
    solving.kill()
    assert not survivors(children)


SPEC = """data d = "d.csv"
features from d
model m = tree { if x > 20 then high else low }
instance F = d[*]
query why:   abduce m(F)
"""


@pytest.mark.parametrize(
    ("command", "earlier"),
    [
        *((f"run q.xpl -o out.{form}", f"out.{form}") for form in ("json", "jsonl", "csv", "html")),
        ("compile q.xpl --target smt -o out.smt2", "out.smt2"),
        ("import m.joblib --trust-pickle -o m.json", "m.json"),
        ("test q.xpl --update", "q.answers.json"),
        ("fmt q.xpl", "q.xpl"),
    ],
)
def test_a_full_disk_never_damages_the_earlier_file(xpl, command, earlier):
    Path("d.csv").write_text("x\n" + "".join(f"{x}\n" for x in range(40)))
    Path("q.xpl").write_text(SPEC)
    joblib.dump(DecisionTreeClassifier().fit([[0], [1]], [0, 1]), "m.joblib")
    assert xpl(*command.split()).status == 0
    Path("q.xpl").write_text(SPEC.replace("> 20", ">   30"))
    before, files = Path(earlier).read_bytes(), set(Path().iterdir())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, limits[1]))
    try:
        ran = xpl(*command.split())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ran.status == 2 and "too large" in ran.out + ran.err and earlier in ran.out + ran.err
    assert Path(earlier).read_bytes() == before
    assert {path.name for path in set(Path().iterdir()) - files} <= {"out.jsonl.partial"}
