"""How a model's inputs find their features."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fitted import (
    NUMBERS,
    TEXTS,
    applicants,
    assert_agrees,
    assert_same,
    features_of,
    nominal,
    points_of,
)
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from xdsl.errors import XplError
from xdsl.ir.domains import INTEGERS, Feature, Interval
from xdsl.ir.evaluator import Evaluator
from xdsl.loaders.models.binding import bind
from xdsl.loaders.models.estimators import convert

pytestmark = pytest.mark.filterwarnings("ignore")

FRAME, TARGETS = applicants()
TARGET = TARGETS["binary"]


def tree():
    return DecisionTreeClassifier(random_state=0)


def encoded(frame, **options):
    return make_pipeline(OneHotEncoder(**options), LogisticRegression()).fit(frame, TARGET)


def predictions(saved, features, frame):
    model = bind(saved, "m", features)
    points = points_of(frame, features)
    return [model.classes[Evaluator({"F": point}).predict(model, "F")] for point in points]


def test_names_match_in_any_order_and_spelling():
    estimator = tree().fit(FRAME[NUMBERS], TARGET)
    shouted = FRAME.rename(columns={"age": "AGE"})
    found = predictions(convert(estimator), features_of(shouted)[::-1], shouted)
    assert found == list(estimator.predict(FRAME[NUMBERS]))
    with pytest.raises(XplError, match=r"reads `income`.*did you mean `incme`"):
        bind(convert(estimator), "m", features_of(FRAME.rename(columns={"income": "incme"})))


def test_one_feature_never_feeds_two_inputs_by_a_loose_spelling():
    estimator = tree().fit(FRAME[["age", "debt"]].set_axis(["a_b", "A B"], axis=1), TARGET)
    with pytest.raises(XplError, match="fits both"):
        bind(convert(estimator), "m", [Feature("ab", "real", Interval())])


def test_unnamed_inputs_take_the_features_in_order():
    estimator = tree().fit(FRAME[NUMBERS].to_numpy(), TARGET)
    saved = convert(estimator)
    assert_same(saved, estimator, FRAME[NUMBERS], pd.DataFrame.to_numpy)
    with pytest.raises(XplError, match="4 unnamed inputs, but the spec has 6"):
        bind(saved, "m", features_of(FRAME))


@pytest.mark.parametrize("options", [{}, {"drop_first": True}, {"dummy_na": True}], ids=str)
@pytest.mark.parametrize(
    "estimator",
    [tree(), LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1), LogisticRegression()],
    ids=["tree", "lightgbm", "linear"],
)
def test_dummies_map_back_to_their_features(estimator, options):
    frame = applicants(holes=True)[0].assign(income=np.log(FRAME.income), age=FRAME.age)
    frame = frame.assign(debt=FRAME.debt)
    values = {name: sorted(frame[name].dropna().unique()) for name in [*TEXTS, "rate"]}

    def dummies(rows):
        rows = rows.assign(**{name: pd.Categorical(rows[name], values[name]) for name in values})
        return pd.get_dummies(rows, **options)

    estimator.fit(dummies(frame), TARGET)
    assert_same(convert(estimator), estimator, frame, dummies)


def test_a_dummy_without_its_category_is_an_error():
    saved = convert(tree().fit(pd.get_dummies(FRAME[["home"]]), TARGET))
    with pytest.raises(XplError, match=r"no category `rent`.*did you mean `rnet`"):
        bind(saved, "m", [nominal("home", "own", "rnet", "with parents")])


@pytest.mark.parametrize("estimator", [tree(), LogisticRegression()], ids=["tree", "linear"])
def test_labels_that_are_numbers_feed_a_numeric_input(estimator):
    frame = pd.DataFrame({"rate": 10 * FRAME.rate, "owner": FRAME.home == "own"})
    model = make_pipeline(StandardScaler(), estimator).fit(frame, TARGET)
    saved = convert(model)
    features = [nominal("rate", 40, 0, 10, 30, 20, kind="ordinal"), nominal("owner", True, False)]
    assert_agrees(saved, frame, features, model.predict(frame), model.predict_proba(frame))
    spelled = [replace(f, labels=tuple(map(str, f.labels))) for f in features]
    texts = frame.astype({"rate": int}).astype(str)
    assert predictions(saved, spelled, texts) == list(model.predict(frame))
    with pytest.raises(XplError, match=r"value `low` of `rate`.*reads a number"):
        bind(saved, "m", [nominal("rate", "low", "high", kind="ordinal"), features[1]])


@pytest.mark.parametrize("spell", [int, str, "{:02}".format], ids=["1", "'1'", "'01'"])
def test_an_int_feeds_an_encoder(spell):
    frame = FRAME[["rate"]].astype(int)
    model = encoded(frame.map(spell))
    chances = model.predict_proba(frame.map(spell))
    assert_agrees(convert(model), frame, features_of(frame), chances=chances)
    for kind, domain, value in (
        ("int", Interval(0, 5, grid=INTEGERS), 5),
        ("real", Interval(0, 4), 0.1),
    ):
        with pytest.raises(XplError, match=rf"value `{value}` of `rate`.*nominal"):
            bind(convert(model), "m", [Feature("rate", kind, domain)])


def test_categories_match_whatever_their_case_and_spacing():
    padded = " " + FRAME[["home"]].map(str.title)
    model = encoded(padded, handle_unknown="ignore")
    features = features_of(FRAME[["home"]])
    assert_agrees(convert(model), FRAME, features, chances=model.predict_proba(padded))
    with pytest.raises(XplError, match="knows none of the values of `home`"):
        bind(convert(model), "m", [nominal("home", 0, 1, 2)])


def test_an_unknown_category_is_an_error_where_the_library_raises():
    saved = convert(encoded(FRAME[["home"]]))
    with pytest.raises(XplError, match=r"value `rnet` of `home`.*did you mean `rent`"):
        bind(saved, "m", [nominal("home", "own", "rnet")])


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        GradientBoostingClassifier(n_estimators=1),
        make_pipeline(make_column_transformer((OneHotEncoder(), ["rate"])), tree()),
    ],
)
def test_a_missing_value_is_an_error_where_the_library_raises(estimator):
    estimator.fit(FRAME[["rate"]], TARGET)
    holed = pd.DataFrame({"rate": [1, np.nan]})
    with pytest.raises(ValueError, match=r"NaN|nan"):
        estimator.predict(holed)
    with pytest.raises(XplError, match="no missing value of `rate`"):
        bind(convert(estimator), "m", features_of(holed))


def test_none_may_stand_for_a_missing_category():
    homes = FRAME[["home"]].astype(object).where(FRAME[["home"]] != "rent", None)
    model = encoded(homes)
    assert_agrees(convert(model), homes, features_of(homes), chances=model.predict_proba(homes))
