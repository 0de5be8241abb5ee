"""The command, the files that it writes, and the corners of arithmetic."""

import json
import subprocess
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest
from rechecking import Z3, cvc5_verdicts, failures, listed, manifests
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import xdsl
from xdsl.certificates.folder import RunFolder

TABLE = "x,y,ok\n" + "".join(f"{x},{y},{x + y > 4}\n" for x in range(5) for y in range(5))
ROWS = """
data d = "d.csv" target ok
features from d
model m = train(tree, d)
instance F = d[0..5] where x + y > 0
query why: abduce m(F)
"""
SMALL = """
feature x: real in 0..1
model m = tree { if x > 0.5 then yes else no }
instance F = {x: 0}
query why: abduce m(F)
"""


def answers(ran):
    return [json.loads(line) | {"seconds": 0} for line in ran.out.splitlines()]


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_row_has_a_certificate_and_the_results_are_the_same(xpl, jobs):
    Path("d.csv").write_text(TABLE)
    plain = xpl("run", "q.xpl", "--format", "jsonl", spec=ROWS)
    ran = xpl("run", "q.xpl", "--format", "jsonl", "--jobs", jobs, "--certify", "a/b")
    assert (ran.status, answers(ran)) == (0, answers(plain))
    assert "certificates: a/b/run-1" in ran.err
    found = manifests(run := Path("a/b/run-1"))
    assert [each["result"] | {"seconds": 0} for each in found] == answers(ran)
    assert found[0]["inputs"] == [
        *(
            {"file": n, "sha256": sha256(Path(n).read_bytes()).hexdigest()}
            for n in ("q.xpl", "d.csv")
        ),
        {"model": "m", "origin": "trained by xpl"},
    ]
    minimal = found[0]["obligations"][-1]
    assert minimal["witnesses"]
    assert (
        minimal["sha256"] == sha256((run / "0001-why-row-1/minimal.smt2").read_bytes()).hexdigest()
    )
    assert set(listed(run)) == set(run.glob("*/*.smt2"))
    assert failures(run) == []


def test_the_instructions_in_the_folder_work(xpl):
    xpl("run", "q.xpl", "--certify", "proofs", spec=SMALL)
    run = Path("proofs/run-1")
    lines = (run / "README.md").read_text().splitlines()
    loop = "\n".join(line for line in lines if line.startswith("    ") and "FILE" not in line)

    def complaints():
        path = {"PATH": str(Z3.parent)}
        return subprocess.run(loop, shell=True, cwd=run, env=path, capture_output=True).stdout

    assert complaints() == b""
    forged = run / "0001-why/sufficient.smt2"
    forged.write_text(forged.read_text().replace("(= $point.x 0.0)", "(= $point.x 1.0)"))
    assert complaints() == b"FAILED: 0001-why/sufficient.smt2\n"


def test_a_run_touches_nothing_that_was_there(xpl):
    xpl("run", "q.xpl", "--certify", ".", spec=SMALL)
    Path("run-7").write_text("mine")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert "run-8" in xpl("run", "q.xpl", "--certify", ".").err
    assert {path: path.read_bytes() for path in before} == before


def test_a_folder_that_cannot_be_made_is_refused(xpl):
    ran = xpl("run", "q.xpl", "--certify", "q.xpl", spec=SMALL)
    assert ran.status == 2
    assert "cannot write certificates to q.xpl" in ran.err


def raising(error):
    def broken(*_):
        raise error

    return broken


def test_a_full_disk_hides_no_result(xpl, monkeypatch):
    monkeypatch.setattr(RunFolder, "add", raising(OSError(28, "No space left")))
    ran = xpl("run", "q.xpl", "--format", "jsonl", "--certify", "proofs", spec=SMALL)
    assert (ran.status, answers(ran)[0]["status"]) == (2, "solved")
    assert "No space left" in ran.err
    assert not Path("proofs/run-1/verdicts.txt").exists()


def test_a_fault_hides_no_result_and_cannot_pass(xpl, monkeypatch):
    monkeypatch.setattr("xdsl.runner.certifying.obligations", raising(ValueError("oops")))
    ran = xpl("run", "q.xpl", "--format", "jsonl", "--certify", "proofs", spec=SMALL)
    assert (ran.status, answers(ran)[0]["status"]) == (4, "solved")
    assert "oops" in ran.err
    assert failures(Path("proofs/run-1")) == ["0001-why/incomplete"]


def test_rows_stream_and_an_unfinished_run_has_no_verdicts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d.csv").write_text(TABLE)
    events = xdsl.parse(ROWS).stream(certify="proofs")
    next(events), next(events)
    assert len(manifests(Path("proofs/run-1"))) == 1
    events.close()
    assert not Path("proofs/run-1/verdicts.txt").exists()


def test_inputs_without_a_true_hash_say_so(tmp_path):
    frame = pd.DataFrame({"x": [0.0, 0.2, 0.8, 1.0]})
    model = LogisticRegression().fit(frame, [0, 0, 1, 1])
    text = 'data e = "sklearn:iris"\nfeatures from d\ninstance F = d[0]\nquery why: abduce m(F)'
    (path := tmp_path / "q.xpl").write_text(text)
    spec = xdsl.load(path, models={"m": model}, data={"d": frame})
    path.write_text(SMALL)
    spec.run(certify=tmp_path)
    assert manifests(tmp_path / "run-1")[0]["inputs"] == [
        {"file": str(path), "origin": "changed since it was read"},
        {"model": "m", "origin": "a Python object"},
        {"table": "d", "origin": "a Python object"},
        {"table": "e", "origin": "bundled as sklearn:iris"},
    ]


CORNERS = {
    "names": r"""
        feature `a b`: int in 0..3
        feature `a_b`: int in 0..3
        feature `größe|)`: nominal {"x\n(assert false)", "y\r;"}
        model `m (1)` = tree { if `a b` > a_b and `größe|)` = "y\r;" then "a\nb" else "|" }
        instance point = {`a b`: 0, a_b: 1, `größe|)`: "y\r;"}
        instance `C E` where `m (1)`(`C E`) = "a\nb"
        query `../../up`: abduce `m (1)`(point) where a_b >= point.a_b with limit = all
        query `..`: minimize l1(point, `C E`)
        query `/`: project `C E`
    """,
    "thirds": """
        feature x: real in 0..1
        feature y: real in 0..1
        feature z: real in 0..1 step 1/3
        instance F = {x: 1/3, y: 0, z: 2/3}
        instance A where 3 * x + 7 * y = 2 and z > 0
        instance B where x = 1/7
        query near: minimize l1(F, A) with limit = all
        query pinned: minimize l1(F, B)
        query line: project A.x, A.y
        query wrong: verify A.x + A.y < 0.3
        query why: abduce F.x + F.z >= 0.9 with inflate = true
        query flip: contrast F.x + F.z >= 0.9 with limit = all
    """,
    "open": """
        feature x: real
        feature n: int
        feature k: int in 0..9 or missing
        model m = tree { if x > 2 * n then up else if missing(k) then up else down }
        instance F = {x: 5, n: 1}
        instance G = {x: 1, n: 2, k: 4}
        instance A where m(A) = up
        instance B where x / G.n <= n * G.k and 2 * n = k
        query high: maximize A.x
        query low: minimize A.x - A.n where A.n >= 0 and not missing(A.k) and A.k > 2
        query part: abduce m(F) with inflate = true, ranked = true
        query even: project B.k
        query tied: project G.k, B.x
        query paths: rule m(F)
        query broken: abduce m(G) where k > 5
        query firm: contrast m(G) where x < 0 + n and not missing(k)
        query vacuous: verify A.x > 0 where A.k > 9
    """,
    "trained": """
        data d = "sklearn:iris"
        data two = d where target != setosa
        features from two
        model line = train(linear, two)
        model wood = train(forest, two, n_estimators = 4, max_depth = 2)
        model mimic = surrogate(wood, two, near = F, max_depth = 2)
        model gate = tree { if prob(line, virginica) > 0.7 and wood = virginica then stop else go }
        instance F = two[3, 70]
        instance CE
        query likely: maximize prob(line(CE), virginica) where l1(F, CE) <= 0.2
        query gated: minimize l1(F, CE) where gate(CE) != gate(F)
        query codes: abduce wood(F) with ranked = true, inflate = true
        query copy: contrast mimic(F)
    """,
}


@pytest.mark.parametrize("name", CORNERS)
def test_corners(xpl, name):
    ran = xpl("run", "q.xpl", "--certify", "proofs", spec=CORNERS[name])
    assert ran.status in (0, 1), ran.err
    run = Path("proofs/run-1")
    assert {path.parent.parent for path in Path().rglob("*.smt2")} == {run}
    assert failures(run) == failures(run, cvc5_verdicts) == []


def test_a_tie_that_rounding_decides_is_named(tmp_path):
    """The trees vote 0.1, 0.2 and 0.3 against 0.3, 0.2 and 0.1, which only floats tell apart."""
    frame = pd.DataFrame({"x": [0, 1] * 8})
    forest = RandomForestClassifier(3, random_state=0).fit(frame, ["a", "b"] * 8)
    for tree, votes in zip(forest, [(0.3, 0.1), (0.2, 0.2), (0.1, 0.3)], strict=True):
        tree.tree_.value[1, 0] = votes
    assert forest.predict(frame[:1]) == ["b"]  # where exact sums tie, and so give "a"
    text = """
        feature x: int in 0..1
        instance F = {x: 0}
        query why: abduce m(F)
        query given: verify m(F) = b
    """
    xdsl.parse(text, models={"m": forest}).run(certify=tmp_path)
    assert failures(tmp_path / "run-1") == []
    assert all("near tie" in each["not_covered"][0] for each in manifests(tmp_path / "run-1"))
