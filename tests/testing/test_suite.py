import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from xdsl.specs.policy.retrain import applicants, model_text

SPEC = """
feature age: int in 18..80
feature job: nominal {clerk, "<boss>"}
model m = tree { if age >= 45 then yes else no }
instance F = {age: 30, job: "<boss>"}
instance CE where m(CE) = yes
query why: abduce m(F)
query how: minimize l1(F, CE)
query where: project CE
query stuck: minimize l1(F, CE) where CE.age < 40
query fair: verify CE.age >= 40
"""
RETRAINED = SPEC.replace("age >= 45", "age >= 50 or job = clerk")


def test_a_record_is_stable_and_a_change_is_told_in_the_users_terms(xpl):
    Path("common.xpl").write_text("consistency { undeclared > 0 }")
    assert xpl("test", spec=SPEC).status == 0
    assert xpl("test", "--update").status == 0
    record = Path("q.answers.json").read_text()
    assert "seconds" not in record
    assert xpl("test", "--update", "--backend", "smt", spec="# moved down\n" + SPEC).status == 0
    assert Path("q.answers.json").read_text() == record

    ran = xpl("test", "--junit", "out.xml", spec=RETRAINED)
    assert ran.status == 1
    assert "the answer adds job\n" in ran.out
    assert "was: no; age = 30\n" in ran.out
    assert "now: no; age = 30 and job = <boss>\n" in ran.out
    assert "now: value 0.322581; CE.age 30 → 50" in ran.out
    assert "the status was infeasible, and is now solved" in ran.out
    assert "It is violated" in ran.out
    assert Path("q.answers.json").read_text() == record
    report = ElementTree.parse("out.xml").getroot()
    assert (report.get("tests"), report.get("failures")) == ("5", "5")
    assert "job = <boss>" in report.find(".//testcase[@name='why']/failure").text

    assert xpl("test", "--update").status == 1  # recording a violation does not excuse it
    assert xpl("test").out.endswith("4 passed, 1 failed\n")


def test_queries_that_come_and_go_are_differences(xpl):
    xpl("test", "--update", spec=SPEC)
    ran = xpl("test", spec=SPEC.replace("query why", "query reason"))
    assert ran.status == 1
    assert "not in the record" in ran.out and "was not asked" in ran.out


def test_a_timeout_is_never_recorded(xpl):
    xpl("test", "--update", spec=SPEC)
    record = Path("q.answers.json").read_text()
    assert xpl("test", "--update", "--timeout", "1e-9").status == 3
    assert Path("q.answers.json").read_text() == record


@pytest.mark.parametrize(
    ("record", "phrase"),
    [
        ('{"format": 2}', "later release"),
        ('{"format": 1, "res', "not a whole record"),
        ("[]", "not a whole"),
    ],
)
def test_a_record_that_cannot_be_read_is_kept(xpl, record, phrase):
    Path("q.answers.json").write_text(record)
    ran = xpl("test", "--update", spec=SPEC)
    assert ran.status == 2 and phrase in ran.out
    assert Path("q.answers.json").read_text() == record


def test_a_record_of_format_1_still_passes(xpl):
    shutil.copy(Path(__file__).with_name("format-1.answers.json"), "q.answers.json")
    assert json.loads(Path("q.answers.json").read_text())["format"] == 1
    assert xpl("test", spec=SPEC).status == 0
    assert xpl("test", spec=RETRAINED).out.count("differs from its record") == 5


@pytest.mark.parametrize("command", ["run", "test"])
def test_a_check_whose_rows_are_all_skipped_is_no_pass(xpl, command):
    Path("d.csv").write_text("x\n1\n2\n")
    spec = 'data d = "d.csv" features from d instance F = d[*] where F.x > {} query q: {}'
    for query in "verify F.x > 0", "abduce F.x > 0 expect size = 0":
        assert xpl(command, "q.xpl", spec=spec.format(1, query)).status == 0
        ran = xpl(command, "q.xpl", spec=spec.format(2, query))
        assert ran.status == 1 and "Nothing was checked" in ran.out
    assert xpl("run", "q.xpl", spec=spec.format(2, "abduce F.x > 0")).status == 0


def test_a_folder_without_queries_is_no_pass(xpl):
    assert xpl("test").status == 2
    assert xpl("test", spec="feature x: int").status == 2


def test_a_retrained_model_fails_the_policy_suite(xpl):
    xpl("examples", ".")
    assert xpl("test", "policy").status == 0
    table = applicants(1000, seed=3)
    table.loc[table.income.between(60_000, 75_000), "outcome"] = "bad"
    Path("policy/current.json").write_text(model_text(table, monotone=False))
    ran = xpl("test", "policy/monotonicity.xpl", "policy/reasons.xpl", "--timeout", "60")
    assert ran.status == 1
    assert "the status was holds, and is now violated" in ran.out
    assert re.search(r"income +[\d,]+ +[\d,]+ +←", ran.out)
    assert re.search(
        r"codes, row \d+ differs from its record:\n +the answer (adds|drops) ", ran.out
    )
    assert "was: bad; reasons " in ran.out
