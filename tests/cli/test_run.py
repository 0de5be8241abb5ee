import json
import subprocess
import sys
from pathlib import Path

import pytest

import xdsl

ROWS = "customer,age,job,label\nc7,30,clerk,no\nc8,50,boss,yes\nc9,35,boss,no\nc10,20,clerk,no\n"
SPEC = """
data d = "rows.csv" target label id customer
features from d
model m = tree { if age >= 45 then yes else no }
instance F = d[*] where m(F) = no
instance CE where m(CE) = yes
query why: abduce m(F)
query how: minimize l1(F, CE)
"""
SMALL = "feature x: int in 0..9 instance A query q: "


@pytest.fixture(autouse=True)
def table(xpl):
    Path("rows.csv").write_text(ROWS)


def test_json_follows_queries_then_rows_and_counts_what_it_skips(xpl):
    ran = xpl("run", "q.xpl", "--format", "json", spec=SPEC)
    document = json.loads(ran.out)
    assert (ran.status, document["format"]) == (0, 1)
    order = [(r["query"], r["row"], r["id"]) for r in document["results"]]
    assert order == [
        (q, *row) for q in ("why", "how") for row in [(0, "c7"), (2, "c9"), (3, "c10")]
    ]
    assert document["results"][0]["answers"] == [{"features": {"age": 30}, "prediction": "no"}]
    assert document["results"][3]["answers"][0]["changes"] == {"CE.age": [30, 45]}
    summary = document["summary"]["how"]
    assert (summary["statuses"], summary["skipped"]) == ({"solved": 3}, 1)
    assert summary["value"] == pytest.approx({"min": 1 / 3, "mean": 5 / 9, "max": 5 / 6})
    lines = xpl("run", "q.xpl", "--format", "jsonl", "--query", "how").out.splitlines()
    assert [json.loads(line)["answers"] for line in lines] == [
        result["answers"] for result in document["results"][3:]
    ]


def test_a_bad_row_costs_only_itself(xpl):
    ran = xpl("run", "q.xpl", "--format", "jsonl", spec="feature age: int in 25..80" + SPEC)
    results = [json.loads(line) for line in ran.out.splitlines()]
    assert ran.status == 2
    assert [result["status"] for result in results] == ["solved", "solved", "invalid"] * 2
    assert "age" in results[2]["message"] and "row 3" in results[2]["message"]
    assert xpl("check", "q.xpl").status == 2


def test_an_outlier_widens_a_range_for_itself_alone(xpl):
    Path("new.csv").write_text("age,job\n5,clerk\n30,clerk\n")
    spec = (
        SPEC.replace("F = d[*]", "F = new[*]")
        + 'data new = "new.csv" query low: minimize CE.age + F.age'
    )
    results = xdsl.parse(spec.replace("m(CE) = yes", "CE.age != F.age")).run("low")
    assert [result.value for result in results] == [11, 50]
    assert [len(result.warnings) for result in results] == [1, 0]
    assert xdsl.parse(spec).run("how")[0].value == pytest.approx(40 / 30)


def test_rows_count_within_a_filtered_table(xpl):
    spec = SPEC.replace("id customer", "id customer where job = boss").replace("[*]", "[1]")
    (result,) = xdsl.parse(spec).run("why")
    assert (result.row, result.id, result.answers[0].features) == (1, "c9", {"age": 35})


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("minimize A.x where A.x > 9", 0),
        ("verify A.x < 10", 0),
        ("verify A.x < 9", 1),
        ("verify A.x < 9 expect status = violated", 0),
        ("verify A.x < 9 where A.x > 9", 1),
        ("maximize A.x expect value = 9.0000001, count = 1, status != timeout", 0),
        ("maximize A.x expect value < 9", 1),
        ("maximize A.y", 2),
        ("maximize A.x with timeout = 1e-9", 3),
        ("maximize A.x with timeout = 1e-9 expect status = timeout", 0),
    ],
)
def test_exit_status(xpl, query, status):
    assert xpl("run", "q.xpl", spec=SMALL + query).status == status


def test_a_point_that_fails_its_replay_is_never_shown(xpl, monkeypatch):
    from xdsl.protocol import Optimum
    from xdsl.queries.solver import Solver

    monkeypatch.setattr(Solver, "minimize", lambda *_: Optimum({"A": (3,)}, 3))
    ran = xpl("run", "q.xpl", "--format", "jsonl", spec=SMALL + "minimize A.x where A.x > 3")
    assert (ran.status, json.loads(ran.out)["answers"]) == (4, [])
    assert "failed its replay" in ran.err


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["run", "qq.xpl"], "did you mean `q.xpl`"),
        (["run", "q.xpl", "--query", "wy"], "did you mean `why`"),
        (["run", "q.xpl", "--solver", "cplex"], "cplex"),
        (["run", "q.xpl", "--timeout", "-1"], "--timeout"),
        (["run", "q.xpl", "-o", "rows.csv"], "one of the inputs"),
        (["run", "q.xpl", "-o", "nowhere/out.txt"], "cannot write"),
        (["compile", "q.xpl", "--target", "milp"], "--query"),
    ],
)
def test_bad_usage(xpl, arguments, phrase):
    ran = xpl(*arguments, spec=SPEC)
    assert ran.status == 2
    assert phrase in ran.err
    assert Path("rows.csv").read_text() == ROWS


def test_an_interrupted_run_keeps_the_earlier_output(xpl, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    Path("out.txt").write_text("earlier")
    monkeypatch.setattr("xdsl.runner.running.answer", interrupt)
    assert xpl("run", "q.xpl", "-o", "out.txt", spec=SPEC).status == 130
    assert Path("out.txt").read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["out.txt", "q.xpl", "rows.csv"]


def test_no_category_reaches_the_terminal_as_a_command(xpl):
    spec = (
        'feature c: nominal {"\\u001b[2J\\nx"} instance A query q: verify A.c != "\\u001b[2J\\nx"'
    )
    ran = xpl("run", "q.xpl", spec=spec)
    assert "\x1b" not in ran.out
    assert "\\x1b[2J\\nx" in ran.out


def test_a_closed_pipe_is_quiet(xpl):
    Path("q.xpl").write_text(SPEC)
    Path("rows.csv").write_text(ROWS + "c0,30,clerk,no\n" * 3000)
    command = [sys.executable, "-m", "xdsl", "run", "q.xpl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_single_tree_loads_no_heavy_library(xpl):
    loan = Path(xdsl.__file__).parent.parent / "specs" / "loan.xpl"
    code = f"import sys, xdsl; xdsl.load({str(loan)!r}).run(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "numba", "cvxpy", "pandas", "z3", "duckdb"} & set(loaded)
