"""Categories and missing values that a table and a model may spell in different ways."""

import json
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


@pytest.mark.parametrize(
    ("cells", "read", "dummies", "doubt"),
    [
        (["NA", "a", "b", "c"], {}, False, "does not know the category `NA`"),
        (["NA", "a", "b", "c"], {}, True, "does not know the category `NA`"),
        (["None", 1, 2, 3], {"keep_default_na": False}, False, "knows `None` as a category"),
    ],
)
def test_a_word_for_nothing_means_what_the_model_took_it_for(xpl, cells, read, dummies, doubt):
    pd.DataFrame({"garage": cells * 50, "y": CLASSES}).to_csv("d.csv", index=False)
    frame, model = pd.read_csv("d.csv", **read)[["garage"]], one_hot_tree()
    if dummies:
        frame, model = pd.get_dummies(frame, dummy_na=True), DecisionTreeClassifier()
    joblib.dump(model.fit(frame, CLASSES), "m.joblib")
    assert xpl("init", "d.csv", "--model", "m.joblib", "--trust-pickle", "-o", "q.xpl").status == 0
    (result,) = json.loads(xpl("run", "q.xpl", "--query", "why", "--format", "json").out)["results"]
    assert result["answers"][0]["prediction"] == model.predict(frame)[0] == 1

    (saved,) = Path().glob("*.json")
    inferred = f'data d = "d.csv" target y features from d model m = load("{saved}") {WHY}'
    ran = xpl("run", "q.xpl", spec=inferred)
    assert ran.status == 2 and doubt in ran.err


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
