"""What the text says is true as it reads, and a likely slip is pointed out."""

from pathlib import Path

import pytest

from xdsl.results.wording import reading_text

SPEC = """
feature age: int in 18..80
feature income: real in 0..50000 step 0.01
model m = tree { if age >= 45 or income > 20000 then yes [0.9] else no }
instance F = {age: 30, income: 100}
instance CE where m(CE) = yes
"""


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        ("query q: abduce m(F)", "whatever the other features are, because:"),
        (
            "query q: abduce m(F) with within = 0.1",
            "are (as long as they move at most 0.1 in linf).",
        ),
        ("query q: abduce m(F) where age < 40", "are (as long as age < 40), because:"),
        (
            "consistency { income <= 10 * age } query q: abduce m(F)",
            "as long as income <= 10 * age",
        ),
        ("query q: contrast m(F) with within = 0.1", "(as long as they move at most 0.1 in linf)"),
        ("query q: minimize CE.income where CE.age < 40", "CE.income = 20,000.01"),
        ("query q: project CE where prob(m(CE), yes) > 50", "but line 7 compares it with 50"),
        ("instance G = {age: 20, income: 0} where G.age > 30 query q: abduce m(G)", "own `where`"),
    ],
)
def test_an_answer_states_its_limits(xpl, rest, said):
    ran = xpl("run", "q.xpl", spec=SPEC + rest)
    assert ran.status == 0 and said in ran.out


def test_a_reading_never_rounds_onto_a_round_bound():
    values = 2000.0001, 0.50000001, 0.123456789, 0.1 + 0.2, 7.0, 1234567.8
    texts = ["2000.0001", "0.50000001", "0.123457", "0.3", "7", "1,234,567.8"]
    assert list(map(reading_text, values)) == texts


def test_text_is_not_written_under_a_spreadsheets_name(xpl):
    ran = xpl("run", "q.xpl", "-o", "a.xlsx", spec=SPEC + "query q: abduce m(F)")
    assert ran.status == 2 and ".csv" in ran.err and not Path("a.xlsx").exists()


@pytest.mark.parametrize(
    ("query", "cause"),
    [("minimize CE.age / (F.age - 30)", "divides by zero"), ("abduce F.age > 40", "does not hold")],
)
def test_check_reports_what_given_values_spoil(xpl, query, cause):
    ran = xpl("check", "q.xpl", spec=f"{SPEC} query q: {query}")
    assert ran.status == 2 and cause in ran.err
