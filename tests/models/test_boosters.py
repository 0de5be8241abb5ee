"""XGBoost and LightGBM, from their files and as objects, against their own `predict`."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from fitted import (
    NUMBERS,
    TEXTS,
    applicants,
    assert_agrees,
    assert_same,
    features_of,
    points_of,
    with_boundaries,
)
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from xdsl.errors import XplError
from xdsl.ir.forward import estimate
from xdsl.loaders.models.binding import bind
from xdsl.loaders.models.estimators import convert
from xdsl.loaders.models.json_format import dumps
from xdsl.loaders.models.reading import read_model

pytestmark = pytest.mark.filterwarnings("ignore")


def xgb(task, **options):
    kind = xgboost.XGBRegressor if task == "value" else xgboost.XGBClassifier
    return kind(**{"n_estimators": 5, "max_depth": 4, "n_jobs": 1} | options)


def lgb(task, **options):
    kind = lightgbm.LGBMRegressor if task == "value" else lightgbm.LGBMClassifier
    small = {"num_leaves": 8, "min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 1}
    return kind(**{"n_estimators": 5, "n_jobs": 1, "verbose": -1} | small | options)


def categorical(frame):
    return frame.astype({name: "category" for name in TEXTS if name in frame})


def from_file(estimator, folder, name="model.json"):
    getattr(estimator, "booster_", estimator).save_model(folder / name)
    return read_model(folder / name)


def learner_of(estimator):
    return json.loads(estimator.get_booster().save_raw("json"))["learner"]


def from_learner(learner, folder):
    (folder / "model.json").write_text(json.dumps({"learner": learner}))
    return read_model(folder / "model.json")


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {"base_score": 0.2}),
        ("binary", {"booster": "dart", "rate_drop": 0.5}),
        ("binary", {"num_parallel_tree": 3, "subsample": 0.6}),
        ("binary", {"tree_method": "exact", "gamma": 3}),
        ("multi", {}),
        ("multi", {"objective": "multi:softmax"}),
        ("multi", {"multi_strategy": "multi_output_tree"}),
        ("value", {}),
        ("value", {"objective": "reg:absoluteerror"}),
    ],
    ids=str,
)
def test_xgboost(task, options, tmp_path):
    frame, targets = applicants(holes=True)
    estimator = xgb(task, **options).fit(frame[NUMBERS], targets[task])
    saved = from_file(estimator, tmp_path)
    assert dumps(saved) == dumps(from_file(estimator, tmp_path, "model.ubj"))
    assert dumps(saved) == dumps(convert(estimator))
    assert_same(saved, estimator, frame[NUMBERS])


@pytest.mark.parametrize("objective", ["binary:logistic", "binary:hinge"])
def test_xgboost_margins_to_the_last_bit(objective, tmp_path):
    frame, targets = applicants(holes=True)
    frame = frame[NUMBERS]
    estimator = xgb("binary", objective=objective, n_estimators=40).fit(frame, targets["binary"])
    features, margins = features_of(frame), estimator.predict(frame, output_margin=True)
    saved = from_file(estimator, tmp_path)
    model = assert_agrees(saved, frame, features, estimator.predict(frame), scores=margins)
    ours = [estimate(model, point).outputs[0] for point in points_of(frame, features)]
    assert ours == margins.tolist()


@pytest.mark.parametrize("margin", [0, 5e-8, 8.9e-8, 9e-8, 1e-7])
def test_xgboost_rounds_a_tiny_margin_to_one_half(margin, tmp_path):
    frame = pd.DataFrame({"debt": [0.0, 0.0]})
    estimator = xgb("binary", n_estimators=1, base_score=0.5).fit(frame, [0, 1])
    document = json.loads(estimator.get_booster().save_raw("json"))
    tree = document["learner"]["gradient_booster"]["model"]["trees"][0]
    tree["split_conditions"] = [float(margin)]
    estimator.load_model(bytearray(json.dumps(document).encode()))
    saved = from_file(estimator, tmp_path)
    assert_agrees(saved, frame, features_of(frame), estimator.predict(frame))


def test_early_stopping(tmp_path):
    frame, targets = applicants()
    frame, target = frame[NUMBERS], targets["multi"]
    fit = {"X": frame[:150], "y": target[:150], "eval_set": [(frame[150:], target[150:])]}
    estimator = xgb("multi", n_estimators=50, early_stopping_rounds=3).fit(**fit, verbose=False)
    booster = estimator.get_booster()
    assert estimator.best_iteration + 1 < booster.num_boosted_rounds()
    assert_same(from_file(estimator, tmp_path), estimator, frame)
    chances = booster.predict(xgboost.DMatrix(frame))
    assert_agrees(convert(booster), frame, features_of(frame), chances=chances)
    stop = lightgbm.early_stopping(3, verbose=False)
    estimator = lgb("multi", n_estimators=50, learning_rate=0.5).fit(**fit, callbacks=[stop])
    assert_same(convert(estimator), estimator, frame)


@pytest.mark.parametrize("make", [lambda task: xgb(task, enable_categorical=True), lgb])
def test_pandas_categoricals(make, tmp_path):
    frame, targets = applicants(holes=True)

    def prepare(rows):
        rates = pd.Categorical(rows.rate.astype("Int64"), [4, 3, 2, 1, 0])
        return categorical(rows).assign(rate=rates)

    estimator = make("binary").fit(prepare(frame), targets["binary"])
    saved = from_file(estimator, tmp_path)
    assert dumps(saved) == dumps(convert(estimator))
    assert assert_same(saved, estimator, frame, prepare).body.categories


def test_a_category_that_was_never_seen(tmp_path):
    frame, targets = applicants(holes=True)
    wider = frame.assign(job=frame.job.mask(frame.index % 5 == 0, "new"))
    estimator = lgb("binary").fit(categorical(frame), targets["binary"])
    assert_same(from_file(estimator, tmp_path), estimator, wider, categorical)
    estimator = xgb("binary", enable_categorical=True).fit(categorical(frame), targets["binary"])
    with pytest.raises(xgboost.core.XGBoostError):
        estimator.predict(categorical(wider))
    with pytest.raises(XplError, match="does not take the value `new` of `job`"):
        bind(from_file(estimator, tmp_path), "m", features_of(wider))


def test_categories_given_as_numbers_without_names(tmp_path):
    frame, targets = applicants(holes=True)
    frame = frame[NUMBERS]
    types = ["q", "q", "q", "c"]
    for estimator, options in [
        (xgb("binary", enable_categorical=True, feature_types=types), {}),
        (lgb("binary"), {"categorical_feature": [3]}),
    ]:
        estimator.fit(frame.to_numpy(), targets["binary"] ^ frame.rate.isin([1, 3]), **options)
        saved = convert(estimator)
        assert saved.input_names is None and from_file(estimator, tmp_path).input_names is None
        assert_same(saved, estimator, frame, pd.DataFrame.to_numpy)
        with pytest.raises(XplError, match="number of a category"):
            bind(saved, "m", features_of(frame.rename(columns={"rate": "real"})))


def test_ordered_categoricals_of_lightgbm(tmp_path):
    frame, targets = applicants()

    def prepare(rows):
        homes = pd.Categorical(rows.home, ["rent", "own", "with parents"], ordered=True)
        return categorical(rows).assign(home=homes)

    frame = frame.drop(columns="rate")
    estimator = lgb("binary").fit(prepare(frame), targets["binary"])
    assert_same(from_file(estimator, tmp_path), estimator, frame, prepare)
    twins = prepare(frame)[["home"]].assign(children=frame.index % 3)
    with pytest.raises(XplError, match="cannot be told"):
        from_file(lgb("binary").fit(twins, targets["binary"]), tmp_path)


def test_lightgbm_with_plain_numbers_among_its_categorical_features(tmp_path):
    frame, targets = applicants()
    frame = frame[["job", "income", "debt"]].assign(rate=frame.rate % 2)
    estimator = lgb("binary")
    estimator.fit(categorical(frame), targets["binary"], categorical_feature=["job", "rate"])
    assert_same(from_file(estimator, tmp_path), estimator, frame, categorical)


@pytest.mark.parametrize("missing", [-999, 0, 2])
def test_xgboost_with_a_number_for_missing_and_named_categories(missing):
    frame, targets = applicants(holes=True)
    estimator = xgb("binary", enable_categorical=True, missing=missing, n_estimators=12)
    estimator.fit(categorical(frame), targets["binary"])
    assert_same(convert(estimator), estimator, frame, categorical)


@pytest.mark.parametrize(
    ("task", "holes", "options"),
    [
        ("binary", True, {"sigmoid": 2.5}),
        ("binary", False, {}),
        ("binary", True, {"zero_as_missing": True}),
        ("binary", True, {"use_missing": False}),
        ("binary", True, {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0}),
        ("binary", True, {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}),
        ("binary", True, {"linear_tree": True}),
        ("binary", True, {"min_child_samples": 1000}),
        ("multi", True, {"linear_tree": True}),
        ("multi", True, {"objective": "multiclassova"}),
        ("value", True, {"objective": "huber", "linear_tree": True}),
        ("value", False, {"n_estimators": 1}),
    ],
    ids=str,
)
def test_lightgbm(task, holes, options, tmp_path):
    frame, targets = applicants(holes)
    estimator = lgb(task, **options).fit(frame[NUMBERS], targets[task])
    saved = from_file(estimator, tmp_path, "model.txt")
    assert dumps(saved) == dumps(convert(estimator)) == dumps(convert(estimator.booster_))
    frame = with_boundaries(
        applicants(holes=True)[0][NUMBERS], lambda rows: estimator.predict(rows, pred_leaf=True)
    )
    scores = estimator.predict(frame, raw_score=True) / saved.body.divisor
    classes = estimator.predict(frame) if saved.classes else None
    chances = estimator.predict_proba(frame) if saved.link else None
    assert_agrees(saved, frame, features_of(frame), classes, chances, scores)


@pytest.mark.parametrize(
    "estimator",
    [xgb("binary"), xgb("binary", missing=0), lgb("binary", linear_tree=True)],
    ids=["xgboost", "missing=0", "linear"],
)
@pytest.mark.parametrize("sparse", [False, True])
def test_behind_a_pipeline(estimator, sparse):
    frame, targets = applicants(holes=True)
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["income", "age"]),
        (OneHotEncoder(), TEXTS),
        remainder="passthrough",
        sparse_threshold=float(sparse),
    )
    model = make_pipeline(encoder, estimator).fit(frame, targets["binary"])
    assert encoder.sparse_output_ == sparse
    assert_same(convert(model), model, frame)


def test_lightgbm_keeps_its_wrappers_classes_and_finds_names_with_spaces():
    frame, targets = applicants()
    frame = frame[NUMBERS].rename(columns={"rate": "the rate"})
    estimator = lgb("binary").fit(frame, np.array(["no", "yes"])[targets["binary"]])
    assert assert_same(convert(estimator), estimator, frame).classes == ("no", "yes")


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (xgb("value", objective="count:poisson"), "count:poisson is not supported"),
        (xgb("binary", objective="binary:logitraw"), "binary:logitraw"),
        (xgb("binary", booster="gblinear"), "gblinear"),
        (lgb("value", objective="tweedie"), "tweedie"),
        (lgb("value", reg_sqrt=True), "sqrt"),
    ],
)
def test_objectives_that_are_not_supported(estimator, message, tmp_path):
    frame, targets = applicants()
    with pytest.raises(XplError, match=message):
        from_file(estimator.fit(frame[NUMBERS], targets["binary"]), tmp_path)


def test_category_names_that_xgboost_has_garbled(tmp_path):
    with pytest.raises(XplError, match="not ASCII"):
        with_names(tmp_path, {"offsets": [0, 4, 8], "values": list("caféflat".encode()[:8])})


@pytest.mark.parametrize("field", ["values", "utf8_bytes"], ids=["3.4", "3.5"])
def test_category_names_as_later_versions_save_them(field, tmp_path):
    saved = with_names(tmp_path, {"offsets": [0, 5, 9], field: list("caféflat".encode())})
    frame = pd.DataFrame({"home": ["café", "flat"]})
    assert_agrees(saved, frame, features_of(frame), [0, 1])


def with_names(folder, entry):
    frame = pd.DataFrame({"home": pd.Categorical(["cafe", "flat"] * 10)})
    learner = learner_of(xgb("binary", enable_categorical=True).fit(frame, [0, 1] * 10))
    learner["gradient_booster"]["model"]["cats"]["enc"] = [entry]
    return from_learner(learner, folder)


@pytest.mark.parametrize("version", ["3.2", "3.3", "3.4"])
def test_dropout_weights_wherever_a_version_saves_them(version, tmp_path):
    frame, targets = applicants()
    estimator = xgb("binary", booster="dart", rate_drop=0.5, one_drop=1)
    learner = learner_of(estimator.fit(frame[NUMBERS], targets["binary"]))
    booster = learner["gradient_booster"]
    model = booster.get("gbtree", booster)["model"]
    weights = {"weight_drop": model.pop("weight_drop", booster.get("weight_drop"))}
    assert min(weights["weight_drop"]) < 1
    learner["gradient_booster"] = {
        "3.2": {"name": "dart", "gbtree": {"name": "gbtree", "model": model}} | weights,
        "3.3": {"name": "gbtree", "model": model} | weights,
        "3.4": {"name": "gbtree", "model": model | weights},
    }[version]
    assert_same(from_learner(learner, tmp_path), estimator, frame[NUMBERS])


def test_settings_that_early_versions_save_only_with_the_wrapper(tmp_path):
    frame, targets = applicants()
    frame, target = frame[NUMBERS], targets["binary"]
    settings = {"num_parallel_tree": 2, "missing": 0}
    estimator = xgb("binary", n_estimators=50, early_stopping_rounds=3, **settings)
    estimator.fit(frame[:150], target[:150], eval_set=[(frame[150:], target[150:])], verbose=False)
    model = (learner := learner_of(estimator))["gradient_booster"]["model"]
    del model["iteration_indptr"], model["gbtree_model_param"]["num_parallel_tree"]
    learner["attributes"]["scikit_learn"] = json.dumps(settings)
    assert_same(from_learner(learner, tmp_path), estimator, frame)


def test_what_a_future_version_adds_is_refused(tmp_path):
    frame, targets = applicants()
    learner = learner_of(xgb("binary").fit(frame[NUMBERS], targets["binary"]))
    learner["gradient_booster"]["model"]["trees"][-1]["shrinkage"] = 0.5
    with pytest.raises(XplError, match="field `shrinkage` is not supported"):
        from_learner(learner, tmp_path)
    text = lgb("binary").fit(frame[NUMBERS], targets["binary"]).booster_.model_to_string()
    (tmp_path / "model.txt").write_text(text.replace("version=v4", "version=v5"))
    with pytest.raises(XplError, match="format v5 is not supported"):
        read_model(tmp_path / "model.txt")
