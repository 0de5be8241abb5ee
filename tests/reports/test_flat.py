import csv
import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

import xdsl
from xdsl.reports.flat import COLUMNS

ROWS = "id,age,status,label\n7,30,clerk,0\n8,50,boss,1\n9,35,boss,0\n10,20,clerk,0\n11,99,boss,0\n"
SPEC = """
data d = "rows.csv" target label id id
feature age: int in 18..80
features from d
model m = tree { if age >= 45 or (age >= 33 and status = clerk) then 1 else 0 }
instance F = d[*] where m(F) = 0
instance CE where m(CE) = 1 and CE.age <= F.age + 10
query why: abduce m(F)
query how: minimize l1(F, CE) with limit = 2
"""


@pytest.fixture(autouse=True)
def table(xpl):
    Path("rows.csv").write_text(ROWS)


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_each_answer_of_the_json_is_one_row(xpl):
    ran = xpl("run", "q.xpl", "--format", "csv", spec=SPEC)
    rows = iter(records(ran.out))
    results = json.loads(xpl("run", "q.xpl", "--format", "json").out)["results"]
    assert {result["status"] for result in results} == {"solved", "infeasible", "invalid"}
    for result in results:
        for answer in result["answers"] or [{}]:
            row = next(rows)
            assert all(row[key] == str(result[key]) for key in ("query", "row", "id", "status"))
            assert row["value"] == str(answer.get("value", ""))
            moved = {key[3:]: new for key, (_, new) in answer.get("changes", {}).items()}
            expected = answer.get("features", moved)
            for name in "age", "status":
                assert row[f"answer.{name}"] == str(expected.get(name, ""))
            assert bool(row["notes"]) == (result["status"] != "solved")
    assert next(rows, None) is None
    assert ran.status == 2


def test_the_columns_are_the_same_for_every_query(xpl):
    heads = {
        xpl("run", "q.xpl", "--format", "csv", "--query", name, spec=SPEC).out.split("\n")[0]
        for name in ("why", "how")
    }
    own = ("answer.age", "answer.status", "given.age", "given.status")
    assert heads == {",".join((*COLUMNS, *own))}


def test_rows_that_are_all_skipped_leave_a_header(xpl):
    Path("rows.csv").write_text("id,age,status,label\n1,60,clerk,1\n")
    assert xpl("run", "q.xpl", "--format", "csv", spec=SPEC).out == ",".join(COLUMNS) + "\n"


def test_each_kind_fills_its_columns():
    results = xdsl.parse("""
        feature x: real in 0..1 or missing  feature y: int in -9..9
        model m = tree { if missing(x) or y < 0 then a [0.75] else b }
        instance F = {x: missing, y: -3}  instance A  instance CE where m(CE) = b
        query wide: abduce m(F) with order = [x], inflate = true
        query gap: abduce m(F) with order = [y]
        query other: contrast m(F)
        query shares: attribute m(F)
        query path: rule m(F)
        query region: project CE.y
        query check: verify A.y < 9 where A.x = 0.1234567890123
    """).run()
    row = {row["query"]: row for row in records(results.to_csv())}
    assert (row["wide"]["reasons"], row["wide"]["conditions"]) == ("y = -3", "y <= -1")
    assert (row["gap"]["answer.x"], row["gap"]["given.x"]) == ("missing", "")
    assert row["other"]["changes"].startswith("x: missing -> ")
    assert (row["shares"]["answer.x"], row["shares"]["answer.y"]) == ("0.5", "0.5")
    assert row["path"]["rules"].endswith("then m(F) = a (confidence 0.75)")
    assert row["region"]["conditions"] == "CE.y >= 0"
    assert row["check"]["instances"] == "A.x = 0.1234567890123; A.y = 9"


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+49 30", "'+49 30"),
        ("-A1", "'-A1"),
        ("@home", "'@home"),
        ("  =1+1", "'  =1+1"),
        ("a;=1+1", "a;'=1+1"),
        ("-12.5", "-12.5"),
        ("one, two", "one, two"),
    ],
)
def test_text_never_becomes_a_formula_and_numbers_stay_numbers(text, cell):
    results = xdsl.parse(f"""
        feature `=k`: nominal {{"{text}", other}}  feature n: int in -5..5
        model m = tree {{ if `=k` = other or n > 0 then no else "{text}" }}
        instance F = {{`=k`: "{text}", n: -2}}
        query `+q`: abduce m(F)
    """).run()
    (row,) = records(results.to_csv())
    assert (row["answer.=k"], row["given.=k"], row["prediction"]) == (cell, cell, cell)
    assert (row["query"], row["answer.n"]) == ("'+q", "-2")
    assert row["reasons"].startswith("'=k = ")
    assert results.to_frame().loc[0, ["query", "answer.=k"]].tolist() == ["+q", text]


def test_the_frame_has_the_rows_of_the_csv_with_their_types():
    results = xdsl.parse(SPEC).run()
    frame = results.to_frame()
    results.to_csv("out.csv")
    read = pandas.read_csv("out.csv")
    assert list(frame.columns) == list(read.columns)
    for column in "row", "id", "prediction", "changes", "answer.age", "given.status":
        assert frame[column].dropna().to_dict() == read[column].dropna().to_dict()
    assert frame["value"].dropna().tolist() == [a.value for r in results[4:] for a in r.answers]
    assert [str(frame[c].dtype) for c in ("prediction", "value")] == ["Int64", "float64"]
    assert pandas.api.types.is_numeric_dtype(frame["given.age"])


def test_one_result_renders_itself_also_after_pickling():
    results = xdsl.parse(SPEC).run("how")
    result = pickle.loads(pickle.dumps(results[0]))
    assert json.loads(result.to_json()) == json.loads(results.to_json())["results"][0]
    assert "age 30 → 33" in str(result)
    assert result.to_frame()[["given.age", "answer.age"]].values.tolist() == [[30, 33]]


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["-o", "out.csv"], "query,"),
        (["-o", "out.HTML"], "<!DOCTYPE"),
        (["-o", "out.json"], '{"format"'),
        (["-o", "out.jsonl"], '{"query"'),
        (["-o", "out.txt"], "why, row 0"),
        (["--format", "text", "-o", "out.csv"], "why, row 0"),
    ],
)
def test_the_extension_picks_the_format(xpl, arguments, start):
    xpl("run", "q.xpl", *arguments, spec=SPEC)
    assert Path(arguments[-1]).read_text(encoding="utf-8").startswith(start)


@pytest.mark.parametrize("form", ["text", "json", "csv", "html"])
def test_only_the_format_that_is_asked_for_is_imported(form):
    Path("q.xpl").write_text("feature x: int in 0..9 instance A query q: minimize A.x")
    command = f"main(['run', 'q.xpl', '--format', '{form}', '-o', 'out'])"
    script = f"import sys; from xdsl.cli.main import main; {command}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    formats = [name for name in loaded if name.startswith("xdsl.") and name.endswith("_format")]
    assert {name.rpartition(".")[2] for name in formats} == {f"{form}_format"}
    assert "pandas" not in loaded
