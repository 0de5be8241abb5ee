"""Categories and missing values that a table and a model may spell in different ways."""

import json
from functools import partial
from inspect import signature
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from fitted import TEXTS, applicants, assert_same
from lightgbm import LGBMClassifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

import xdsl
from xdsl.loaders.models.estimators import convert

pytestmark = pytest.mark.filterwarnings("ignore")

WHY = "instance F = d[0..3] query why: abduce m(F)"
CLASSES = [1, 0, 0, 0] * 50
DUMMIES = partial(pd.get_dummies, dummy_na=True)
native_trees = pytest.mark.skipif(
    "categorical_features" not in signature(DecisionTreeClassifier).parameters,
    reason="needs scikit-learn 1.10",
)


def predictions(model, frame, features="features from d"):
    spec = xdsl.parse(f"{features} {WHY}", models={"m": model}, data={"d": frame})
    return [result.answers[0].prediction for result in spec.run()]


def one_hot_tree(*steps):
    return make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier())


@native_trees
@pytest.mark.parametrize(
    ("kind", "task"),
    [
        (DecisionTreeClassifier, "binary"),
        (RandomForestClassifier, "binary"),
        (DecisionTreeRegressor, "value"),
    ],
)
def test_native_categories_of_trees(kind, task):
    frame, targets = applicants(holes=True)
    estimator = kind(max_depth=4, categorical_features=[*TEXTS, "rate"], random_state=0)
    assert_same(convert(estimator.fit(frame, targets[task])), estimator, frame)


@native_trees
def test_random_splits_on_native_categories_are_refused():
    frame, targets = applicants()
    estimator = ExtraTreesClassifier(3, categorical_features=TEXTS, random_state=0)
    with pytest.raises(xdsl.XplError, match="random split on native categories"):
        convert(estimator.fit(frame, targets["binary"]))


@pytest.mark.parametrize("classes", [[1, 0, 0, 0], [0, 1, 1, 1], [1, 1, 0, 0], [0, 0, 0, 1]])
def test_none_is_a_category_of_its_own_to_histogram_boosting(classes):
    frame = pd.DataFrame({"c": pd.Series([None, "a", "b", "c"] * 50, dtype=object)})
    model = HistGradientBoostingClassifier(categorical_features=["c"], max_iter=20)
    assert predictions(model.fit(frame, classes * 50), frame) == classes


def test_an_imputer_that_leaves_none_is_refused():
    frame = pd.DataFrame({"c": pd.Series([None, "a", "a", "b"] * 50, dtype=object)})
    model = one_hot_tree(SimpleImputer(strategy="most_frequent")).fit(frame, CLASSES)
    with pytest.raises(xdsl.XplError, match="left None"):
        convert(model)


def fit_on_a_file(xpl, cells, prepare=None, **reading):
    """Saves d.csv and m.json. The model tells the first cell from the other three."""
    rows = (f"{cell},{y}\n" for cell, y in zip(cells * 50, CLASSES, strict=True))
    Path("d.csv").write_text("the c,y\n" + "".join(rows))
    frame = pd.read_csv("d.csv", **reading)[["the c"]]
    frame = prepare(frame) if prepare else frame
    model = DecisionTreeClassifier() if frame.shape[1] > 1 else one_hot_tree()
    assert model.fit(frame, CLASSES).predict(frame).tolist() == CLASSES
    joblib.dump(model, "m.joblib")
    assert xpl("import", "m.joblib", "--trust-pickle", "-o", "m.json").status == 0


def run_with(xpl, features):
    spec = f'data d = "d.csv" target y {features}\nmodel m = load("m.json") {WHY}'
    return xpl("run", "q.xpl", "--format", "jsonl", spec=spec)


def classes_in(ran):
    return [json.loads(line)["answers"][0]["prediction"] for line in ran.out.splitlines()]


@pytest.mark.parametrize(
    ("cells", "fitting", "doubt"),
    [
        (["NA", "a", "b", "c"], {}, "does not know the category `NA`"),
        (["NA", "a", "b", "c"], {"prepare": DUMMIES}, "does not know the category `NA`"),
        (["None", 1, 2, 3], {"keep_default_na": False}, "has the category None"),
        ([" ", "a", "b", "c"], {}, 'has the category " "'),
        (["", "a", ".", "c"], {"keep_default_na": False}, 'has the category ""'),
        (["paris", "Paris", "Paris", "Rome"], {}, "tells apart Paris and paris"),
        (["Rome ", "Rome", "Rome", "Paris"], {}, 'tells apart Rome and "Rome "'),
        (["1.10", "1.1", "1.1", "2"], {"dtype": str}, 'tells apart "1.1" and "1.10"'),
        (["7", "007", "007", "8"], {"dtype": str}, 'tells apart "007" and "7"'),
    ],
)
def test_init_follows_the_model_where_inferred_features_are_refused(xpl, cells, fitting, doubt):
    fit_on_a_file(xpl, cells, **fitting)
    ran = run_with(xpl, "features from d")
    assert ran.status == 2 and doubt in ran.err
    draft = xpl("init", "d.csv", "--model", "m.json").out.splitlines()
    (feature,) = (line for line in draft if line.startswith("feature "))
    assert classes_in(run_with(xpl, feature)) == CLASSES[:4]


@pytest.mark.parametrize(
    ("cells", "prepare", "doubt", "declared"),
    [
        (["None", "none", "a", "b"], None, "`None` and `none`", "{none, a, b} or missing"),
        (["yes", "Yes", "no", "no"], DUMMIES, "fits both", "{yes, Yes, no}"),
        (["?", "a", "b", ""], partial(DUMMIES, drop_first=True), "`?`", '{"?", a, b} or missing'),
        (["", "a", "b", "b"], lambda frame: frame.fillna("Unknown"), "fill them", None),
    ],
)
def test_what_only_the_user_can_settle(xpl, cells, prepare, doubt, declared):
    fit_on_a_file(xpl, cells, prepare)
    ran = run_with(xpl, "features from d")
    assert ran.status == 2 and doubt in ran.err
    if declared:
        assert classes_in(run_with(xpl, f"feature `the c`: nominal {declared}")) == CLASSES[:4]


def test_categories_that_no_table_could_tell_apart_are_refused():
    model = one_hot_tree().fit(pd.DataFrame({"c": [" a", "a", "b", "b"] * 50}), CLASSES)
    with pytest.raises(xdsl.XplError, match="clean the column"):
        convert(model)


def test_a_quote_after_a_space_is_the_same_category(xpl):
    fit_on_a_file(xpl, [' "z"', "a", "b", "c"])
    assert classes_in(run_with(xpl, "features from d")) == CLASSES[:4]


def test_dummies_whose_spaces_lightgbm_has_renamed(xpl):
    fit_on_a_file(xpl, [" a", " b", " c", " d"])
    frame = pd.get_dummies(pd.read_csv("d.csv")[["the c"]])
    LGBMClassifier(verbose=-1, n_jobs=1).fit(frame, CLASSES).booster_.save_model("m.json")
    assert xpl("init", "d.csv", "--model", "m.json").status == 0
    assert classes_in(run_with(xpl, "features from d")) == CLASSES[:4]


def test_an_imputers_own_word_is_no_category_of_the_table():
    frame = pd.DataFrame({"c": pd.Series([np.nan, "1", "2", "3"] * 50, dtype=object)})
    model = one_hot_tree(SimpleImputer(strategy="constant", fill_value="missing"))
    assert predictions(model.fit(frame, CLASSES), frame) == CLASSES[:4]


def test_a_declared_feature_may_have_both_such_a_word_and_missing_values():
    model = one_hot_tree().fit(pd.DataFrame({"c": [np.nan, "a", "b", "b"] * 50}), CLASSES)
    frame = pd.DataFrame({"c": [np.nan, "NA", "a", "b"]})
    declared = "feature c: nominal {NA, a, b} or missing"
    assert predictions(model, frame, declared) == model.predict(frame).tolist()


@pytest.mark.parametrize("decisive", ["rating", "region"])
def test_lightgbms_categories_are_not_given_to_another_column(decisive):
    rating, region = np.random.default_rng(0).integers(0, 4, (2, 400))
    frame = pd.DataFrame({"rating": pd.Categorical(rating + 1, ordered=True), "region": region})
    model = LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)
    model.fit(frame, frame[decisive] >= 2, categorical_feature=["region"])
    with pytest.raises(xdsl.XplError, match="lists for `region` fit `rating` instead"):
        predictions(model, frame)


@pytest.mark.parametrize(
    "model",
    [
        XGBClassifier(enable_categorical=True, n_jobs=1),
        LGBMClassifier(min_data_per_group=5, verbose=-1, n_jobs=1),
    ],
    ids=["xgboost", "lightgbm"],
)
def test_a_black_box_gets_a_frames_categoricals_as_they_were(model):
    frame = pd.DataFrame({"c": pd.Categorical(list("abcd") * 50, list("dcbea")), "x": range(200)})
    spec = xdsl.parse(
        f"features from d model m = surrogate(box, d) {WHY}",
        models={"box": model.fit(frame, CLASSES)},
        data={"d": frame},
    )
    assert [result.answers[0].prediction for result in spec.run()] == CLASSES[:4]
