"""The clp back end against brute force and z3, at the edges of clpq, and as a process."""

import signal
import subprocess
import sys
from fractions import Fraction

import pytest
from conformance import agrees, assert_valid, conforms, random_trial

import xdsl
from xdsl.backends.clp.backend import create
from xdsl.backends.smt.backend import create as create_smt
from xdsl.ir.evaluator import Evaluator
from xdsl.protocol import Deadline, Found, Optimum, OutOfTime, Refuted, Unbounded, allowed_gap
from xdsl.queries.posing import pose
from xdsl.runner.tasks import task_of

# No whole point fits, and branching never runs out of places to look.
ENDLESS = """
feature a: int  feature b: int  feature x: real in 0.25..0.75  feature y: real in 0..10
instance A
"""
NO_POINT = ENDLESS + "query q: minimize A.y where A.a - A.b = A.x"
NO_PROOF = (
    ENDLESS + "query q: minimize A.y where A.a - A.b - A.x + A.y = 0 and A.y <= 0.25 or A.y >= 7"
)


@pytest.fixture(scope="module")
def backend():
    yield (made := create())
    made.close()


def problem_of(text):
    spec = xdsl.parse(text).checked
    return pose(task_of(spec.queries[0], spec.features, None)[0])


@pytest.mark.parametrize("seed", range(80))
def test_conforms(backend, seed):
    conforms(backend, random_trial(seed))


@pytest.mark.parametrize("seed", range(25))
def test_agrees_with_z3_on_reals(backend, seed):
    agrees(backend, create_smt(), random_trial(seed, continuous=True))


@pytest.mark.parametrize(
    ("objective", "where", "bound", "attained"),
    [
        ("A.x", "A.x > 1/3", Fraction(1, 3), False),
        ("A.x", "A.x >= 0 and A.x + A.y != A.y", 0, False),
        ("A.x + A.y", "A.x + A.y > 1 or A.x >= 1 and A.y >= 0", 1, True),
        ("A.n", "A.n > A.x and A.x >= 2", 3, True),
        ("A.n + A.x", "A.n + A.x > 5 and A.x >= 0", 5, False),
        ("A.n + A.x", "A.n > 4.5 - A.x and A.x in 0..0.5", Fraction(5), True),
        ("A.n", "3 * A.n - 5 * A.k = 1 and A.k >= 1000", 1667, True),
        ("A.x", "A.x > 0 and A.x < 1e-30 * A.y and A.y <= 1", 0, False),
        ("A.x", "A.x <= A.n", None, Unbounded),
        ("A.n", "A.n = 2 * A.k + 1", None, Unbounded),
        ("A.x", "2 * A.n - 2 * A.k = 1", None, Refuted),
        ("A.x", "A.n > A.y and A.n < A.y + 0.5 and A.y in 0..0.5", None, Refuted),
    ],
)
def test_optimum(backend, objective, where, bound, attained):
    features = "feature x: real  feature y: real  feature n: int  feature k: int  instance A\n"
    problem = problem_of(f"{features} query q: minimize {objective} where {where}")
    with backend.open(problem, Deadline(60)) as session:
        best = session.minimize()
    if bound is None:
        assert isinstance(best, attained)
        return
    assert_valid(problem, best.points)
    excess = Evaluator(best.points).value(problem.objective) - bound
    assert best.proved and best.bound == bound
    assert excess == 0 if attained else 0 < excess <= allowed_gap(bound)


def test_other_sessions_outlive_a_deadline(backend):
    with backend.open(problem_of(ENDLESS + "query q: project A"), Deadline(60)) as patient:
        assert isinstance(patient.check(), Found)
        with backend.open(problem_of(NO_POINT), Deadline(0.3)) as session, pytest.raises(OutOfTime):
            session.check()
        assert isinstance(patient.check(), Found)


def test_a_deadline_leaves_the_best_point_and_a_bound(backend):
    with backend.open(problem := problem_of(NO_PROOF), Deadline(2)) as session:
        best = session.minimize()
    assert isinstance(best, Optimum) and not best.proved and best.bound <= 0
    assert_valid(problem, best.points)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(tmp_path, stop):
    (spec := tmp_path / "q.xpl").write_text(NO_POINT)
    command = [sys.executable, "-m", "xdsl", "run", spec, "--backend", "clp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as xpl:
        children = ["pgrep", "-P", str(xpl.pid), "swipl"]
        while not subprocess.run(children, capture_output=True).stdout:
            assert xpl.poll() is None
        xpl.send_signal(stop)
        xpl.communicate(timeout=60)  # swipl shares its standard error, so this waits for both


def test_without_swipl(xpl, monkeypatch):
    monkeypatch.setenv("PATH", "")
    ran = xpl("run", "q.xpl", "--backend", "clp", spec=NO_POINT)
    assert ran.status == 2
    assert all(word in ran.err for word in ("swi-prolog-nox", "brew", "conda-forge"))


def test_a_folder_whose_name_the_locale_cannot_decode(xpl, tmp_path, monkeypatch):
    (folder := tmp_path / "prêts").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("LC_ALL", "C")
    spec = "feature x: real in 0..7 instance A query q: maximize A.x expect value = 7"
    assert xpl("run", tmp_path / "q.xpl", "--backend", "clp", spec=spec).status == 0
