"""Strictness, unbounded features, extreme ranges, time limits and pairs of instances."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

import xdsl
from xdsl.backends.milp import backend as milp
from xdsl.backends.smt import backend as smt
from xdsl.errors import XplError
from xdsl.ir.domains import Feature, between
from xdsl.ir.formulas import Max, Var, scaled
from xdsl.ir.problem import Problem
from xdsl.lowering.program import Some
from xdsl.lowering.translation import Lowering
from xdsl.protocol import Deadline, OutOfTime

SOLVERS = [("smt", None), ("milp", None), ("milp", "HiGHS")]

UNIT = "x: real in 0..1, y: real in 0..1"
WIDE = "x: real in 0..1e12, y: real in 0..1e-9"
TINY = "x: real in 0..1e-9, y: real in 0..1e-9"
LONG = "x: int in 0..1e12, y: real in 0..1"
DATE = "x: int in 1700000000..1700000100, y: int in 0..9"
# Features, a query, and its status or the bound of its optimum.
CASES = [
    (UNIT, "minimize X.x + X.y where X.x + 2*X.y > 1", 0.5),
    (UNIT, "minimize X.x where X.x < X.y and X.y < X.x", "infeasible"),
    (UNIT, "verify X.x + X.y <= 1 or X.x + X.y >= 1 + 1e-12", "violated"),
    (UNIT, "verify X.x + X.y <= 1 or X.x > 0.5 or X.y > 0.5", "holds"),
    ("x: real, y: real", "minimize X.x - X.y where X.x > 3 or X.y > 4", "unbounded"),
    ("x: int, y: int", "maximize X.x where 2*X.x = 3*X.y + 1", "unbounded"),
    ("x: int, y: int", "minimize X.x where 2*X.x - 2*X.y = 1", "infeasible"),
    ("x: int, y: real", "minimize abs(X.x - 7.4) + abs(X.y) where X.x + X.y > 9.5", 2.1),
    ("x: real, y: real", "minimize X.x where X.x > 5 or (X.x > 3 and X.y > X.x)", 3),
    (
        "x: int in 0..1e12, y: real in 0..1",
        "minimize X.x + X.y where 3*X.x + X.y > 1000000001.5",
        333333334,
    ),
    (WIDE, "minimize X.x where X.x + 1e9*X.y >= 3.5 and (X.x <= 2 or X.x >= 4)", 4),
    (WIDE, "verify X.x > 2 or X.x + 1e9*X.y <= 3", "holds"),
    (WIDE, "verify X.x > 2 or X.x + 1e9*X.y < 3", "violated"),
    (
        TINY,
        "maximize 1e9*X.x where X.x + X.y < 1e-9 and X.y > 2.5e-10",
        0.75,
    ),
    (
        DATE,
        "minimize X.y where X.x + 3*X.y > 1700000110",
        4,
    ),
    ("x: real in 0..2e5 step 0.01, y: real in 0..9", "minimize X.x where 3*X.x - X.y > 100", 33.34),
]


@pytest.mark.parametrize(("backend", "solver"), SOLVERS)
@pytest.mark.parametrize(("features", "query", "expected"), CASES)
def test_hard_case(backend, solver, features, query, expected):
    declared = "".join(f"feature {feature}\n" for feature in features.split(", "))
    spec = xdsl.parse(f"{declared}instance X\nquery q: {query} with timeout = 120")
    (result,) = spec.run(backend=backend, solver=solver)
    if isinstance(expected, str):
        assert result.status == expected
    else:
        assert result.status == "solved"
        assert result.answers[0].bound == pytest.approx(expected, rel=3e-7)
        assert result.answers[0].value == pytest.approx(expected, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize(("backend", "solver"), SOLVERS)
def test_example_1_of_the_abduction_paper(backend, solver):
    spec = xdsl.parse("""feature i1: int
        feature i2: int
        model m = tree { if i1 >= 0 or i2 >= 0 then 1 else 2 }
        instance F = {i1: 3, i2: 2}
        query q: abduce m(F) with limit = all""")
    (result,) = spec.run(backend=backend, solver=solver)
    assert sorted(tuple(answer.features) for answer in result.answers) == [("i1",), ("i2",)]


@pytest.mark.parametrize("solver", [None, "highs"])
def test_monotonicity_of_boosted_trees(solver):
    inputs = np.random.default_rng(0).random((600, 4))
    labels = inputs[:, 0] + np.sin(9 * inputs[:, 1]) * inputs[:, 2] > 0.6
    model = HistGradientBoostingClassifier(max_iter=15, max_depth=3, monotonic_cst=[1, 0, 0, 0])
    spec = xdsl.parse(
        "".join(f"feature {name}: real in 0..1\n" for name in "abcd")
        + """instance A
        instance B
        query scores:  verify same(A, B except a) and A.a <= B.a
                       implies score(m(A), 1) <= score(m(B), 1)
        query classes: verify same(A, B except a) and A.a <= B.a and m(A) = 1 implies m(B) = 1
        query wavy:    verify same(A, B except b) and A.b <= B.b and m(A) = 1 implies m(B) = 1""",
        models={"m": model.fit(inputs, labels.astype(int))},
    )
    results = spec.run(backend="milp", solver=solver, timeout=120)
    assert [result.status for result in results] == ["holds", "holds", "violated"]


def test_only_a_concave_position_needs_a_choice():
    box, x = (between(-1, 1),), Var("X", 0)
    size = Max((scaled(x), scaled(x, -1)))

    def choices(sign):
        problem = Problem((Feature("x", "real", box[0]),), {"X": box}, (), scaled(size, sign))
        statements = Lowering(problem).program.statements
        return sum(isinstance(statement.condition, Some) for statement in statements)

    assert (choices(1), choices(-1)) == (0, 1)


@pytest.mark.parametrize("backend", [smt.create(), milp.create()])
def test_a_deadline_that_has_passed_gives_no_answer(backend):
    box = (between(0, 1),)
    problem = Problem((Feature("x", "real", box[0]),), {"X": box}, (), scaled(Var("X", 0)))
    with backend.open(problem, Deadline(0)) as session:
        for call in session.check, session.minimize:
            with pytest.raises(OutOfTime):
                call()


def test_an_unknown_solver_is_named():
    with pytest.raises(XplError, match=r"no solver `hihgs`.*HIGHS"):
        milp.create("hihgs")
    with pytest.raises(XplError, match="no solver `yices`"):
        smt.create("yices")


RATIO = """
feature income: real in 0..100000
feature debt: real in 0..50000
model m = tree { if 3 * debt <= income then ok else no }
model n = tree { if 3 * debt < income then ok else no }
instance A
query q: verify m(A) = n(A) where """


@pytest.mark.parametrize("backend", ["auto", "smt", "milp", "clp"])
def test_a_point_on_a_line_is_one_that_decimals_give(backend):
    (result,) = xdsl.parse(RATIO + "A.income > 1000 and A.debt > 333").run(backend=backend)
    income, debt = (Fraction(str(value)) for value in result.answers[0].instances["A"].values())
    assert income == 3 * debt > 1000
    with pytest.raises(xdsl.XplError, match="between two floats"):
        xdsl.parse(RATIO + "A.income = 1000").run(backend=backend)


def test_two_bounds_that_touch_are_an_equation():
    spec = xdsl.parse("feature x: real in 0..1 instance A query q: verify 3 * A.x != 1")
    assert spec.run()["q"].answers[0].instances == {"A": {"x": 1 / 3}}


@pytest.mark.parametrize("family", [DecisionTreeClassifier, GradientBoostingClassifier])
def test_a_whole_number_beyond_floats_is_one_that_the_library_flips_on(family):
    stamps = pd.DataFrame({"t": 1_700_000_000 * 10**9 + np.arange(20) * 10**12})
    model = family().fit(stamps, np.arange(20) > 9)
    text = "features from d instance F = d[0] instance CE where m(CE) != m(F)"
    spec = xdsl.parse(
        f"{text} query q: minimize l1(F, CE)", models={"m": model}, data={"d": stamps}
    )
    point = spec.run()["q"].answers[0].instances["CE"]
    assert model.predict(pd.DataFrame([point]).astype(float))[0]


@pytest.mark.parametrize(("backend", "solver"), SOLVERS)
def test_distant_answers_among_many_features(backend, solver):
    """Each feature may move either way, and no solver could try all 2^30 choices."""
    names = [f"x{i}" for i in range(30)]
    (result,) = xdsl.parse(
        f"""{" ".join(f"feature {name}: real in 0..1" for name in names)}
        model m = tree {{ if x0 >= 0.6 or x1 >= 0.7 then yes else no }}
        instance F = {{{", ".join(f"{name}: 0.5" for name in names)}}}
        instance CE where m(CE) = yes
        query q: minimize l1(F, CE) with limit = 2, distinct = l1(CE, earlier) >= 0.9"""
    ).run(backend=backend, solver=solver, timeout=120)
    # The second answer gains the first one's 0.1 by leaving x0 alone.
    assert result.status == "solved"
    assert [answer.value for answer in result.answers] == pytest.approx([0.1, 0.8], abs=1e-6)
