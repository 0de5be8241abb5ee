"""What the text of a spec means, where enumeration of random specs would not show it."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import xdsl

XY = "feature x: real in 0..10\nfeature y: real in 0..10\n"


def first(text, **objects):
    return xdsl.parse(text, **objects).run()[0]


def statuses(text):
    return [result.status for result in xdsl.parse(text).run()]


def test_keywords_are_free_as_names_and_order_is_free():
    result = first("""
        query query: maximize with.class + with.limit where with.model = data with limit = 1
        instance with
        consistency {
          distance <= 3
          class <= distance, limit <= 1
        }
        feature class: int in 0..9 feature limit: int in 0..9 feature distance: int in 0..9
        feature `model`: nominal {data, use}
    """)
    assert result.value == 4


@pytest.mark.parametrize(
    ("block", "greatest"),
    [
        ("A.x <= 5\nA.y <= 2", 7),
        ("A.x <= 5 -\n A.y", 5),
        ("A.x\n + A.y\n <= 5,\n", 5),
        ("A.x <= 1\n or A.y <= 2", 12),
        ("(A.x <= 1\n) and A.y <= 2", 3),
        ("A.x <= 1\n (A.y <= 2)", 3),
        ("A.x <= 1\n not A.y > 2", 3),
        ("A.x <= 1 # why\n # more\n\n A.y\n in 0..2", 3),
        ("1 <= A.x <= A.y <= 4", 8),
        ("A.x == 1/3 * 3, A.y ≤ 1e-1", 1.1),
        ("not A.x > 1 and A.y <= 1 or A.x + A.y <= 3", 3),
        ("A.x > 9 implies A.y > 9 implies A.x > 20, A.y >= 9.5", 19),
    ],
)
def test_line_breaks_and_precedence(block, greatest):
    text = f"{XY} instance A feasibility {{ {block} }} query q: maximize A.x + A.y"
    assert first(text).value == greatest


def test_quoted_names_and_labels():
    result = first("""
        feature `hours per week`: int in 1..99
        feature größe: nominal {"<=50K", 2, -1.5, "say \\"if\\"", “curly”}
        model m = tree { if größe in {"<=50K", "2", curly} then 1 else "no way" }
        instance F = {`hours per week`: 40, größe: 2}
        instance CE where m(CE) = "no way" and CE.größe != -1.5
        query q: minimize l1(CE, F)
    """)
    assert result.answers[0].changes == {"CE.größe": (2, 'say "if"')}


def test_a_spec_as_windows_saves_it(tmp_path):
    text = (
        XY + "instance A\nconsistency {\n\tA.x <= 1\n\tA.y <= 2\n}\nquery q: maximize A.x + A.y\n"
    )
    (tmp_path / "q.xpl").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert xdsl.load(tmp_path / "q.xpl").run()[0].value == 3


def test_use_includes_once_and_paths_start_from_the_naming_file(tmp_path):
    (tmp_path / "common").mkdir()
    (tmp_path / "common/rows.csv").write_text("x,y\n1,2\n3,4\n")
    (tmp_path / "common/base.xpl").write_text('use "../q.xpl" data d = "rows.csv" features from d')
    (tmp_path / "q.xpl").write_text(
        'use "common/base.xpl" use "common/base.xpl" instance A query q: maximize A.y'
    )
    assert xdsl.load(tmp_path / "q.xpl").run()[0].value == 4


@pytest.mark.parametrize("backend", ["auto", "smt", "milp", "clp"])
def test_an_optimum_that_is_not_attained_is_shown_just_inside_with_few_digits(backend):
    (result,) = xdsl.parse("""
        feature income: real in 0..200000
        instance F = {income: 40000}
        instance CE where CE.income > 60000
        query q: minimize l1(F, CE)
    """).run(backend=backend)
    (answer,) = result.answers
    assert answer.changes == {"CE.income": (40000, 60000.1)}
    assert answer.bound == pytest.approx(0.1, abs=1e-9)
    assert answer.bound < answer.value <= answer.bound + 1e-6


def test_an_equation_without_a_decimal_solution():
    result = first(XY + "instance A where 3 * A.x = 1 and 7 * A.y = A.x query q: minimize A.y")
    assert result.answers[0].instances["A"] == pytest.approx({"x": 1 / 3, "y": 1 / 21}, rel=1e-9)


def test_unbounded_features():
    assert statuses("""
        feature x: real feature n: int feature y: real in 0..1
        instance F = {x: 1, n: 2, y: 0}
        instance A
        query a: minimize A.x
        query b: maximize A.n where A.n < 5 expect value = 4
        query c: minimize l1(F, A) where same(F, A: x, n)
    """) == ["unbounded", "solved", "solved"]


def test_products_and_quotients_with_fixed_values():
    text = XY + "instance F = {x: 4} instance A where A.y / F.x <= 2 and A.x * F.x <= 2"
    assert first(text + " query q: maximize A.x + A.y").value == 8.5


@pytest.mark.parametrize(
    ("formula", "holds"),
    [
        ("A.x = B.x", True), ("A.x <= B.x", True), ("A.x >= B.x", True), ("same(A, B)", True),
        ("A.x < B.x", False), ("A.x != B.x", False), ("A.x + 1 >= B.x", False),
        ("A.x != 1", False), ("A.x != C.x", False), ("not A.x = 1", True),
        ("A.x not in {1}", False), ("A.c not in {u}", False), ("A.c != C.c", False),
        ("missing(A.x)", True), ("missing(C.x)", False), ("A.c = missing", True),
        ("l1(A, C) = 2", True), ("l0(A, B) = 0", True), ("linf(A, C: x) = 1", True),
    ],
)  # fmt: skip
@pytest.mark.parametrize("fixed", [True, False])
def test_missing_values(formula, holds, fixed):
    a = "= {x: missing, c: missing}" if fixed else "where missing(A.x) and missing(A.c)"
    result = first(f"""
        feature x: real in 0..10 or missing
        feature c: nominal {{u, v}} or missing
        consistency {{ x >= 2 }}
        instance A {a}
        instance B = {{x: missing, c: missing}}
        instance C = {{x: 3, c: v}}
        query q: verify {formula}
    """)
    assert result.status == ("holds" if holds else "violated")


def test_background_knowledge_that_speaks_of_missing_values_is_not_waived():
    assert statuses("""
        feature x: real in 0..10 or missing
        consistency { not missing(x) or x > 20 }
        instance A
        query q: verify A.x >= 0
    """) == ["holds"]


def test_scope():
    results = xdsl.parse(
        XY
        + """
        model m = tree { if x + y > 8 then high else low }
        instance F = {x: 1, y: 1}
        instance A
        instance B where B.x <= 2
        instance Impossible where Impossible.y > 20
        feasibility { A.x <= B.x and A.y <= F.y, Impossible.x >= F.x }
        query tied:       maximize A.x                 expect value = 2
        query not_narrow: verify A.x <= 2              expect status = violated
        query fixed_tie:  verify A.y <= 1              expect status = holds
        query named:      verify A.x <= 2 + 0 * B.x    expect status = holds
        query vacuous:    verify Impossible.x > 0      expect status = infeasible
        query paths:      rule m(A)                    expect count = 2
        query alone:      abduce m(F)                  expect size = 2
        query narrowed:   abduce m(F) where y <= F.y   expect size = 1
        query broken:     abduce m(F) where y > 5      expect status = infeasible
    """
    ).run()
    assert [result.unmet for result in results] == [()] * 9
    assert results.summary.exit_status == 0


def test_abduction_from_a_partly_fixed_instance_and_of_a_formula():
    partly, formula = xdsl.parse(
        XY
        + """
        feature z: real in 0..10
        model m = tree { if x > 5 or y > 5 then a [0.9] else b }
        instance F = {x: 7, z: 1}
        query partly: abduce m(F)
        query formula: abduce F.x + F.y >= 6 and confidence(m(F)) < 1
    """
    ).run()
    assert partly.answers[0].features == formula.answers[0].features == {"x": 7}


@pytest.fixture(scope="module")
def models():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (200, 2))
    score = x @ [1, -2] + rng.normal(4, 2, 200)
    return {
        "m": LogisticRegression().fit(x, np.where(score > 0, "good", "bad")),
        "three": LogisticRegression().fit(x, np.digitize(score, [-3, 3])),
        "price": LinearRegression().fit(x, score),
    }


def test_probabilities_scores_and_regressors(models):
    start = XY + "instance F = {x: 1, y: 9} instance CE query q: "

    def point(result):
        return [list(result.answers[0].instances["CE"].values())]

    likely = first(start + "minimize l1(F, CE) where prob(m(CE), good) >= 0.8", models=models)
    assert 0.8 <= models["m"].predict_proba(point(likely))[0, 1] < 0.8001
    least = first(start + "minimize prob(m(CE), bad) where l1(F, CE) <= 0.9", models=models)
    assert least.value == pytest.approx(models["m"].predict_proba([[1, 0]])[0, 0])
    score = first(start + "maximize score(m(CE), good)", models=models)
    assert score.value == pytest.approx(models["m"].decision_function([[10, 0]])[0])
    dear = first(start + "minimize l1(F, CE) where price(CE) >= 2", models=models)
    assert 2 <= models["price"].predict(point(dear))[0] < 2.0001
    for objective in "prob(three(CE), 0)", "prob(m(CE), good) + CE.x":
        with pytest.raises(xdsl.XplError, match="not piecewise linear"):
            first(start + "minimize " + objective, models=models)


def test_a_tree_that_calls_a_model(models):
    result = first(
        XY
        + """
        model policy = tree { if x < 2 then reject else if prob(m, bad) > 0.3 then reject else ok }
        instance F = {x: 1, y: 9}
        instance CE where policy(CE) = ok
        query q: minimize l1(F, CE)
        """,
        models=models,
    )
    x, y = result.answers[0].instances["CE"].values()
    assert x == 2
    assert 0.2999 < models["m"].predict_proba([[x, y]])[0, 0] <= 0.3


def test_reasons_are_ranked_by_their_loss_of_score(models):
    result = first(
        XY + "instance F = {x: 5, y: 4} query q: abduce m(F) with ranked = true", models=models
    )
    wx, wy = models["m"].coef_[0]
    assert result.answers[0].losses == pytest.approx({"y": -6 * wy, "x": 5 * wx}, rel=1e-5)
    assert list(result.answers[0].features) == ["y", "x"]


def test_inflation_keeps_strictness():
    result = first(
        XY
        + """
        model m = tree { if 2 < x and x <= 7.5 and y < 3 then a else b }
        instance F = {x: 4, y: 1}
        query q: abduce m(F) with inflate = true
    """
    )
    assert [c.text for c in result.answers[0].constraints] == ["x > 2", "x <= 7.5", "y < 3"]


def test_a_long_rule_list():
    rules = " ".join(f"if x <= {i}/300 then c{i % 2} else" for i in range(3000))
    text = (
        f"{XY} model m = tree {{ {rules} c0 }} instance F = {{x: 9.99, y: 0}} query q: abduce m(F)"
    )
    assert first(text).answers[0].prediction == "c1"
