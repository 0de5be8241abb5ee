"""Trained models and surrogates, against scikit-learn and the black boxes that they mimic."""

import pickle
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from xdsl.errors import XplError
from xdsl.ir.domains import INTEGERS, Choice, Feature, Grid, between
from xdsl.ir.evaluator import Evaluator
from xdsl.loaders.inference import infer_feature
from xdsl.loaders.rows import TableRows
from xdsl.loaders.surrogates import black_box, fit_surrogate
from xdsl.loaders.tables import from_frame, read_table
from xdsl.loaders.training import train

SMALL = {
    "tree": {"max_depth": 5},
    "forest": {"n_estimators": 8, "max_depth": 5},
    "boosting": {"n_estimators": 25},
    "linear": {},
    "network": {"hidden_layer_sizes": [8], "max_iter": 150},
}
FEATURES = (
    Feature("income", "real", between(0, 100, missing=True, grid=Grid(0, Fraction("0.01")))),
    Feature("home", "nominal", Choice(frozenset(range(3)), 3, True), ("own", "rent", "unseen")),
    Feature("age", "int", between(18, 80, missing=True, grid=INTEGERS)),
    Feature("grade", "ordinal", Choice(frozenset(range(3)), 3), ("low", "medium", "high")),
)


def loans(holes=True):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "income": random.uniform(0, 100, 300).round(2),
            "home": random.choice(["own", "rent"], 300),
            "age": random.integers(18, 81, 300),
            "grade": random.choice(["low", "medium", "high"], 300),
        }
    )
    merit = frame.income + 30 * (frame.home == "own") + 10 * (frame.grade == "high")
    frame["verdict"] = np.where(merit > 70, "grant", "deny")
    frame["limit"] = 50_000 + 1000 * merit
    if holes:
        frame.loc[::40, "income"] = frame.loc[5::40, "home"] = None
    return frame


def rows_of(frame, features=FEATURES):
    return TableRows(from_frame(frame, "d"), features, range(len(frame)))


def points_of(rows):
    return [tuple(rows.given(row).values()) for row in rows.numbers]


def labels(model, points):
    return [model.classes[Evaluator({"X": point}).predict(model, "X")] for point in points]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("family", SMALL)
def test_classifiers_have_the_accuracy_that_they_report(family):
    frame = loans()
    model = train("m", family, rows_of(frame), "verdict", FEATURES, SMALL[family])
    assert model.classes == ("deny", "grant")
    assert (
        model.accuracy == (labels(model, points_of(rows_of(frame))) == frame.verdict).mean() > 0.9
    )
    assert labels(model, [(99, 2, None, 2), (1, None, None, 0)]) == ["grant", "deny"]


@pytest.mark.parametrize("family", SMALL)
def test_regressors_have_the_fit_that_they_report(family):
    frame = loans()
    model = train("m", family, rows_of(frame), "limit", FEATURES, SMALL[family])
    outputs = [float(Evaluator({"X": p}).outputs(model, "X")[0]) for p in points_of(rows_of(frame))]
    unexplained = ((frame.limit - outputs) ** 2).mean() / frame.limit.var(ddof=0)
    assert model.classes == ()
    assert model.accuracy == pytest.approx(1 - unexplained) and model.accuracy > 0.85


def test_a_tree_is_scikit_learns_own():
    table, wine = read_table("sklearn:wine", Path()), load_wine()
    features = [infer_feature(table, column) for column in table.columns[:-1]]
    rows = TableRows(table, features, range(table.height))
    model = train("m", "tree", rows, "target", features, {"max_depth": 2})
    own = DecisionTreeClassifier(max_depth=2, random_state=0).fit(wine.data, wine.target)
    assert labels(model, points_of(rows)) == list(wine.target_names[own.predict(wine.data)])


def test_the_target_and_features_without_a_column_are_no_inputs():
    frame = loans().assign(noise=np.random.default_rng(0).integers(2, size=300))
    extra = [Feature(name, "int", between(0, 1, grid=INTEGERS)) for name in ("noise", "absent")]
    features = (*FEATURES, *extra)
    model = train("m", "tree", rows_of(frame, features), "noise", features, {"max_depth": 1})
    assert model.classes == (0, 1) and model.accuracy < 0.7


def test_parameters_speak_of_labels_and_choose_the_estimator():
    rows = rows_of(loans())
    wary = {"max_depth": 1, "class_weight": {"deny": 1000}, "min_samples_leaf": 140}
    assert set(labels(train("m", "tree", rows, "verdict", FEATURES, wary), points_of(rows))) == {
        "deny"
    }
    assert len(train("m", "boosting", rows, "verdict", FEATURES, {"max_iter": 3}).body.roots) == 3
    assert train("m", "tree", rows, "grade", FEATURES, {}).classes == ("high", "low", "medium")
    assert train("m", "tree", rows, "age", FEATURES, {"max_depth": 1}).classes == ()
    classify = {"max_depth": 1, "task": "classification"}
    assert 18 in train("m", "tree", rows, "age", FEATURES, classify).classes


@pytest.mark.parametrize(
    ("target", "parameters", "cause"),
    [
        ("verdict", {"max_dept": 2}, "did you mean `max_depth`"),
        ("verdict", {"max_depth": "deep"}, "'max_depth' parameter .* Got 'deep'"),
        ("verdict", {"random_state": None}, "every run"),
        ("verdict", {"class_weight": {"denny": 2}}, "did you mean `deny`"),
        ("verdict", {"task": "regression"}, "not a number"),
        ("verdict", {"task": "regress"}, "did you mean `regression`"),
        ("home", {}, "row 5: `home` is missing"),
        ("same", {}, "nothing to learn"),
    ],
)
def test_bad_training_is_refused(target, parameters, cause):
    with pytest.raises(XplError, match=cause):
        train("m", "tree", rows_of(loans().assign(same="x")), target, FEATURES, parameters)


def rare(points):
    """Class 2 in a small corner, and never class 1."""
    for point in points:
        assert all(value in feature.domain for value, feature in zip(point, FEATURES, strict=True))
    return [2 * ((income or 0) > 90 and home == 0) for income, home, _, _ in points]


@pytest.mark.parametrize("near", [None, (20, 1, None, 0), (95, 0, 30, 1)])
def test_a_surrogate_finds_a_rare_class(near):
    arguments = "s", rare, ("a", "b", "c"), FEATURES, rows_of(loans()), near, {"samples": 1000}
    model, fidelity = fit_surrogate(*arguments)
    assert model.classes == ("a", "b", "c") and fidelity > 0.97
    assert labels(model, [(96, 0, 40, 0), (96, 1, 40, 0), (60, 0, 40, 0)]) == ["c", "a", "a"]
    assert fit_surrogate(*arguments)[0].body.nodes == model.body.nodes


def test_fidelity_is_measured_on_new_points():
    def noise(points):
        return [hash(tuple(value or 0 for value in point)) % 7 % 2 for point in points]

    arguments = "s", noise, (0, 1), FEATURES, rows_of(loans())
    assert fit_surrogate(*arguments, None, {"max_depth": None, "samples": 500})[1] < 0.7
    for near in points_of(rows_of(loans()))[:4]:
        model, _ = fit_surrogate(*arguments, near, {"max_depth": 2, "samples": 200})
        assert labels(model, [near]) == noise([near])


def test_a_black_box_gets_the_frame_that_it_was_fitted_on():
    frame = loans(holes=False)
    points = points_of(rows_of(frame))
    encoder = make_column_transformer((OneHotEncoder(), ["home"]), (StandardScaler(), ["income"]))
    piped = make_pipeline(encoder, KNeighborsClassifier())
    dummies = pd.get_dummies(frame[["grade", "income"]])
    for estimator, inputs in [
        (piped, frame[["home", "income"]]),
        (KNeighborsClassifier(), dummies),
    ]:
        predict, classes = black_box(estimator.fit(inputs, frame.verdict), FEATURES)
        positions = pickle.loads(pickle.dumps(predict))(points)
        assert [classes[position] for position in positions] == list(estimator.predict(inputs))


class Rule:
    def __init__(self, decide):
        self.predict = lambda rows: [decide(row) for row in rows]


def test_any_object_with_predict_is_a_black_box():
    predict, classes = black_box(Rule(lambda row: "yes" if row[1] == "own" else "no"), FEATURES)
    assert (classes, predict([(5, 0, 20, 0), (5, 1, 20, 0)])) == (("no", "yes"), [1, 0])
    unbounded = [replace(FEATURES[0], domain=between(0, float("inf"), missing=True))]
    rich = Rule(lambda row: row[0] > 50)
    assert black_box(rich, unbounded, rows_of(loans(), unbounded))[1] == (False, True)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (object(), "no `predict`"),
        (Rule(lambda row: row[0]), "predicts quantities"),
        (Rule(lambda row: row[9]), "raised IndexError"),
        (Rule(lambda row: [0, 1]), "one class for each row"),
    ],
)
def test_bad_black_boxes_are_refused(estimator, cause):
    with pytest.raises(XplError, match=cause):
        black_box(estimator, FEATURES)
