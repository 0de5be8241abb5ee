"""Projections and rules whose answers are worked out by hand."""

import random
import subprocess
import sys
from fractions import Fraction

import pandas as pd
import pytest

import xdsl
from xdsl.errors import XplError

CREDIT = """
feature age: int in 18..80
feature income: real in 0..200000 step 0.01
feature debt: real in 0..100000 step 0.01
feature lease: nominal {open, repaid}
feature tenure: int in 0..40 or missing
model bank = tree {
  if income > 60000 then approve [0.95]
  else if lease = repaid then approve [0.8]
  else if age >= 45 then approve [0.7]
  else deny [0.9]
}
model oblique = tree { if income - 2 * debt > 1000 or tenure >= 30 then approve else deny [0.6] }
instance F
instance CE
"""


def ask(query, declarations=CREDIT, **given):
    (result,) = xdsl.parse(f"{declarations}\nquery q: {query}", **given).run()
    return result


def texts(result):
    return [" and ".join(c.text for c in answer.constraints) for answer in result.answers]


@pytest.mark.parametrize(
    ("query", "regions"),
    [
        ("CE.age where bank(CE) = deny", ["CE.age <= 44"]),
        ("CE.age where bank(CE) = approve", [""]),
        (
            "CE.income where CE.income = 1000 * CE.age / 3 and CE.age < 22",
            ["CE.income = 6000", "CE.income = 7000"],
        ),
        ("CE.debt where CE.debt < 0.3 * CE.income", ["CE.debt <= 59999.99"]),
        ("CE.age where CE.income = 1.1 * F.income and F.income > 3000 * CE.age", ["CE.age <= 60"]),
        (
            "CE.debt where 0.3 * CE.income >= CE.debt and 0.2 * CE.income <= CE.debt - 100",
            ["CE.debt >= 300 and CE.debt <= 60000"],
        ),
        ("CE.tenure where not CE.tenure > 3", ["(CE.tenure <= 3 or missing(CE.tenure))"]),
        ("CE.tenure where CE.tenure <= CE.age", ["not missing(CE.tenure)"]),
        ("CE.tenure, CE.age where CE.tenure < CE.age - 16", ["CE.age - CE.tenure >= 17"]),
        ("CE.age, F.age where CE.age > F.age + 1/2", ["CE.age >= F.age + 1"]),
        (
            "CE.lease, F.lease where CE.lease != F.lease",
            ["CE.lease = open and F.lease = repaid", "CE.lease = repaid and F.lease = open"],
        ),
    ],
)
def test_regions(query, regions):
    result = ask(f"project {query}")
    assert (result.status, result.more) == ("solved", False)
    assert texts(result) == regions


def test_more_is_said_only_when_the_limit_cuts_the_list():
    query = "project CE.income where CE.income = 1000 * CE.age with limit = "
    assert [(len(r.answers), r.more) for r in map(ask, [f"{query}62", f"{query}63"])] == [
        (62, True),
        (63, False),
    ]


def test_an_endless_list_stops_at_the_limit_or_in_time():
    integers = "feature x: int feature y: int instance P"
    query = "project P.x where P.x = 2 * P.y with "
    cut = ask(query + "limit = 3", integers)
    assert (cut.status, cut.more, len(cut.answers)) == ("solved", True, 3)
    assert all(answer.example["P"]["x"] % 2 == 0 for answer in cut.answers)
    late = ask(query + "limit = all, timeout = 0.05", integers)
    assert (late.status, late.more) == ("timeout", True)


def test_too_many_regions_are_refused(monkeypatch):
    monkeypatch.setattr("xdsl.queries.project.MOST_REGIONS", 50)
    with pytest.raises(XplError, match="more than 50 regions"):
        ask("project CE.income where CE.income = 1000 * CE.age with limit = all")


def test_a_merged_region_has_the_rules_of_its_paths():
    result = ask("project CE where bank(CE) = approve and CE.lease = repaid")
    assert texts(result) == ["CE.lease = repaid"]
    assert [(rule.text, rule.confidence) for rule in result.answers[0].rules] == [
        ("income >= 60000.01", 0.95),
        ("income <= 60000 and lease = repaid", 0.8),
    ]


def test_rules_of_an_open_instance():
    result = ask("rule bank(F) where F.age = 30 and F.lease = open")
    assert texts(result) == [
        "F.income >= 60000.01",
        "F.age <= 44 and F.income <= 60000 and F.lease = open",
    ]
    assert ask("rule bank(F) with limit = 3").more
    assert not ask("rule bank(F) with limit = 4").more
    assert ask("rule bank(F) where F.age > 80").status == "infeasible"


def test_a_rule_quotes_a_condition_that_was_written_by_hand():
    condition = "(income - 2 * debt > 1000 or tenure >= 30)"
    rules = [answer.rules[0] for answer in ask("rule oblique(F)").answers]
    assert [(rule.text, rule.label) for rule in rules] == [
        (condition, "approve"),
        (f"not {condition}", "deny"),
    ]


def test_support_counts_rows_and_lists_the_largest_first():
    rng = random.Random(0)
    rows = [(rng.randint(0, 10), rng.choice([None, 1, 2, 3, 4])) for _ in range(300)]
    frame = pd.DataFrame([(x / 10, y) for x, y in rows], columns=["x", "y"])
    declarations = "feature x: real in 0..1 feature y: int in 1..4 or missing instance P"
    query = "project P where (missing(P.y) and P.x < 0.3) or P.x + 0.1 * P.y <= 0.7"
    counts = [
        sum(y is not None and Fraction(x + y, 10) <= Fraction(7, 10) for x, y in rows),
        sum(y is None and x < 3 for x, y in rows),
    ]
    result = ask(f"{query} with support = d", declarations, data={"d": frame})
    assert [answer.support for answer in result.answers] == counts
    result = ask(f"{query} with support = d, limit = 1", declarations, data={"d": frame})
    assert ([answer.support for answer in result.answers], result.more) == (counts[:1], True)


def test_boxes_load_no_solver():
    spec = f"{CREDIT} query q: project CE where bank(F) != bank(CE) and CE.age > F.age"
    program = f"import sys, xdsl; (r,) = xdsl.parse({spec!r}).run(); print(r.status, *sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert words[0] == "solved"
    assert not {"z3", "cvxpy", "highspy"} & set(words)
