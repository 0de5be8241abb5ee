"""scikit-learn's estimators and pipelines, against their own `predict`."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from fitted import NUMBERS, TEXTS, applicants, assert_agrees, assert_same, features_of
from sklearn import ensemble, linear_model, svm, tree
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline, make_union

from xdsl.errors import XplError
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Within
from xdsl.ir.models import Branch, DecisionTree
from xdsl.loaders.models import scikit
from xdsl.loaders.models.binding import bind
from xdsl.loaders.models.estimators import convert

pytestmark = pytest.mark.filterwarnings("ignore")

FEW = {"n_estimators": 4, "random_state": 0}
SMALL = {"max_iter": 4, "random_state": 0}


def named(value):
    return value if isinstance(value, str) else type(value).__name__


def fit(*steps, task="binary", holes=False, columns=None):
    frame, targets = applicants(holes)
    frame = frame[columns] if columns else frame
    return make_pipeline(*steps).fit(frame, targets[task]), frame


@pytest.mark.parametrize(
    ("estimator", "task"),
    [
        (tree.DecisionTreeClassifier(random_state=0), "multi"),
        (tree.DecisionTreeRegressor(max_depth=6, random_state=0), "value"),
        (tree.ExtraTreeClassifier(random_state=0), "binary"),
        (ensemble.RandomForestClassifier(**FEW), "binary"),
        (ensemble.RandomForestRegressor(**FEW), "value"),
        (ensemble.ExtraTreesClassifier(**FEW), "multi"),
        (ensemble.ExtraTreesRegressor(**FEW), "value"),
        (ensemble.GradientBoostingClassifier(**FEW), "multi"),
        (ensemble.GradientBoostingClassifier(loss="exponential", **FEW), "binary"),
        (ensemble.GradientBoostingClassifier(init="zero", **FEW), "binary"),
        (ensemble.GradientBoostingRegressor(loss="huber", **FEW), "value"),
        (ensemble.HistGradientBoostingClassifier(**SMALL), "multi"),
        (ensemble.HistGradientBoostingRegressor(**SMALL), "value"),
        (linear_model.LogisticRegression(), "binary"),
        (linear_model.LogisticRegression(), "multi"),
        (linear_model.SGDClassifier("log_loss", random_state=0), "binary"),
        (linear_model.SGDClassifier("log_loss", random_state=0), "multi"),
        (linear_model.RidgeClassifier(), "binary"),
        (linear_model.Lasso(0.01), "value"),
        (linear_model.LinearRegression(fit_intercept=False), "value"),
        (LinearDiscriminantAnalysis(), "multi"),
        (svm.LinearSVC(), "multi"),
        (svm.SVC(kernel="linear"), "binary"),
        (svm.SVR(kernel="linear"), "value"),
        (MLPClassifier((6,), **SMALL), "binary"),
        (MLPClassifier((6, 5), **SMALL), "multi"),
        (MLPRegressor(hidden_layer_sizes=(6,), **SMALL), "value"),
    ],
    ids=named,
)
def test_each_family_behind_a_scaler(estimator, task):
    holes = estimator.__sklearn_tags__().input_tags.allow_nan
    model, frame = fit(pre.StandardScaler(), estimator, task=task, holes=holes, columns=NUMBERS)
    assert_same(convert(model), model, frame)


def impute(*steps, **options):
    return make_pipeline(SimpleImputer(**options), *steps)


def one_hot(**options):
    return pre.OneHotEncoder(sparse_output=False, **options)


PIPELINES = {
    "scaled": (impute(pre.StandardScaler(with_mean=False), add_indicator=True), one_hot()),
    "clipped": (
        impute(pre.MinMaxScaler((-1, 2), clip=True), pre.RobustScaler(), strategy="median"),
        impute(one_hot(drop="first", handle_unknown="ignore"), strategy="most_frequent"),
    ),
    "scorecard": (
        impute(pre.KBinsDiscretizer(4, encode="onehot-dense", strategy="kmeans", random_state=0)),
        one_hot(min_frequency=20, handle_unknown="infrequent_if_exist", drop="first"),
    ),
    "ordinal": (
        impute(pre.KBinsDiscretizer(5, encode="ordinal", strategy="uniform"), pre.MaxAbsScaler()),
        pre.OrdinalEncoder(
            min_frequency=20,
            handle_unknown="use_encoded_value",
            unknown_value=-2,
            encoded_missing_value=-1,
        ),
    ),
    "zero is missing": (
        impute(SimpleImputer(missing_values=0, add_indicator=True), pre.StandardScaler()),
        pre.TargetEncoder(),
    ),
    "union": (
        impute(make_union(pre.Binarizer(threshold=0.0), pre.StandardScaler()), SelectKBest(k=5)),
        impute(one_hot(handle_unknown="ignore"), strategy="constant"),
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize(
    "estimator",
    [linear_model.LogisticRegression(), tree.DecisionTreeClassifier(random_state=0)],
    ids=named,
)
def test_pipelines(name, estimator):
    numbers, texts = PIPELINES[name]
    encoder = make_column_transformer((texts, TEXTS), (numbers, NUMBERS))
    model, frame = fit(encoder, estimator, holes=True)
    saved = convert(model)
    if name != "scaled":  # the others take a category that they never saw
        frame = frame.assign(job=frame.job.mask(frame.index % 9 == 0, "new"))
    if name == "clipped":
        frame = frame.assign(age=2 * frame.age - 50)
    assert_same(saved, model, frame)


def test_the_remainder_comes_last_and_dropped_inputs_need_no_feature():
    parts = [("a", one_hot(), ["rate", "home"]), ("b", "drop", ["job"]), ("c", one_hot(), [])]
    encoder = ColumnTransformer(parts, remainder="passthrough", transformer_weights={"a": 3})
    model, frame = fit(encoder, ensemble.RandomForestClassifier(**FEW))
    features = [feature for feature in features_of(frame) if feature.name != "job"]
    assert_same(convert(model), model, frame, features=features[::-1])


def test_an_imputer_drops_a_column_that_was_always_missing():
    frame, targets = applicants(holes=True)
    frame = frame[NUMBERS]
    model = impute(linear_model.Ridge()).fit(frame.assign(age=np.nan), targets["value"])
    assert_same(convert(model), model, frame)


def test_native_categories_of_histogram_boosting():
    estimator = ensemble.HistGradientBoostingClassifier(
        categorical_features=["rate", *TEXTS], min_samples_leaf=3, **SMALL
    )
    model, frame = fit(estimator, holes=True)
    frame = frame.assign(job=frame.job.mask(frame.index % 9 == 0, "new"))
    assert assert_same(convert(model), model, frame).body.categories


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (linear_model.LogisticRegression(), {"threshold": 0.3}),
        (svm.LinearSVC(), {"threshold": 0.2}),
        (tree.DecisionTreeClassifier(min_samples_leaf=10, random_state=0), {"threshold": 0.3}),
        (ensemble.RandomForestClassifier(**FEW), {"threshold": 0.25}),
        (ensemble.GradientBoostingClassifier(loss="exponential", **FEW), {"threshold": 0.45}),
    ],
    ids=named,
)
def test_fixed_thresholds(estimator, options, positive):
    wrapper = FixedThresholdClassifier(estimator, pos_label=positive, **options)
    model, frame = fit(pre.StandardScaler(), wrapper, columns=NUMBERS)
    assert_same(convert(model), model, frame)


def test_a_tuned_threshold_on_the_frozen_best_of_a_search():
    frame, targets = applicants()
    frame, labels = frame[NUMBERS], np.array(["no", "yes"])[targets["binary"]]
    inner = make_pipeline(pre.StandardScaler(), linear_model.LogisticRegression())
    search = GridSearchCV(inner, {"logisticregression__C": [1e-4, 1]}, cv=2).fit(frame, labels)
    model = TunedThresholdClassifierCV(FrozenEstimator(search), cv=2).fit(frame, labels)
    assert convert(model).classes == ("no", "yes")
    assert_same(convert(model), model, frame)


@pytest.mark.parametrize(
    "estimator",
    [
        linear_model.LogisticRegression(),
        FixedThresholdClassifier(linear_model.LogisticRegression()),
        svm.LinearSVC(),
        svm.SVC(kernel="linear"),
        tree.DecisionTreeClassifier(),
        ensemble.RandomForestClassifier(2, bootstrap=False),
        ensemble.GradientBoostingClassifier(n_estimators=2),
        ensemble.HistGradientBoostingClassifier(max_iter=2),
    ],
    ids=named,
)
def test_exact_ties_fall_as_in_the_library(estimator):
    frame = pd.DataFrame({"debt": [0.0] * 4})
    model = bind(convert(estimator.fit(frame, [0, 1, 0, 1])), "m", features_of(frame))
    assert Evaluator({"F": (0,)}).predict(model, "F") == estimator.predict(frame)[0]


def test_a_single_tree_splits_where_float32_does():
    frame = pd.DataFrame({"debt": [0.0, 1.0]})
    estimator = tree.DecisionTreeClassifier().fit(frame, ["low", "high"])
    last = 0.5 + 2**-25
    probes = pd.DataFrame({"debt": [0.5, last, np.nextafter(last, 1)]})
    assert list(estimator.predict(probes)) == ["low", "low", "high"]
    model = assert_agrees(convert(estimator), probes, features_of(frame), estimator.predict(probes))
    assert isinstance(model.body, DecisionTree)
    root, low, _ = model.body.nodes
    assert isinstance(root, Branch) and isinstance(root.condition, Within)
    assert low.outputs == (0, 1, 1) and Fraction(1, 2) in root.condition.domain


class Contrary(linear_model.LogisticRegression):
    def predict(self, X):
        return 1 - super().predict(X)


@pytest.mark.parametrize(
    ("steps", "task", "message"),
    [
        ([PCA(2), svm.LinearSVC()], "binary", "step PCA is not supported"),
        ([pre.FunctionTransformer(np.abs), svm.LinearSVC()], "binary", "FunctionTransformer"),
        ([KNeighborsClassifier()], "binary", "KNeighborsClassifier is not .*surrogate"),
        ([Contrary()], "binary", "Contrary is not supported"),
        ([svm.SVC()], "binary", "rbf kernel"),
        ([pre.StandardScaler(), svm.SVC(kernel="linear")], "multi", "votes.*LinearSVC"),
        ([MLPClassifier(activation="tanh", **SMALL)], "binary", "tanh.*relu"),
        ([ensemble.HistGradientBoostingRegressor("poisson", **SMALL)], "multi", "poisson"),
        ([ensemble.GradientBoostingRegressor(init=linear_model.Ridge(), **FEW)], "value", "init"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(steps, task, message):
    with pytest.raises(XplError, match=message):
        convert(fit(*steps, task=task, columns=NUMBERS)[0])


def test_other_objects_are_refused():
    frame, targets = applicants()
    both = np.column_stack([targets["binary"], targets["multi"]])
    for estimator, message in [
        ({"model": 1}, "dict is not a model"),
        (tree.DecisionTreeClassifier(), "unfitted"),
        (tree.DecisionTreeClassifier().fit(frame[NUMBERS], both), "several targets"),
        (linear_model.Ridge().fit(frame[NUMBERS], both), "several targets"),
        (tree.DecisionTreeClassifier().fit(frame[NUMBERS], [1] * len(frame)), "only the class"),
    ]:
        with pytest.raises(XplError, match=message):
            convert(estimator)


def test_the_import_notices_cuts_that_are_off_by_one_float(monkeypatch):
    cuts = scikit.float32_cuts
    monkeypatch.setattr(scikit, "float32_cuts", lambda t: np.nextafter(cuts(t), np.inf).tolist())
    model, _ = fit(ensemble.RandomForestClassifier(**FEW), columns=NUMBERS)
    with pytest.raises(XplError, match="could not be confirmed: it gives"):
        convert(model)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("left_child", 0, "cycle"), ("right_child", 10**6, "out of range"), ("feature", 9, "range")],
)
def test_a_damaged_tree_is_refused_before_it_predicts(field, value, message):
    model, _ = fit(tree.DecisionTreeClassifier(max_depth=2), columns=NUMBERS)
    model[-1].tree_.__getstate__()["nodes"][field][0] = value
    with pytest.raises(XplError, match=message):
        convert(model)


@pytest.mark.parametrize(
    "estimator", [tree.DecisionTreeClassifier(random_state=0), ensemble.ExtraTreesClassifier(**FEW)]
)
def test_trees_behind_a_sparse_encoding_take_no_missing_number(estimator):
    encoding = make_column_transformer(
        (pre.OneHotEncoder(), TEXTS), (pre.StandardScaler(), NUMBERS), sparse_threshold=1
    )
    pipeline, frame = fit(encoding, estimator)
    assert_same(saved := convert(pipeline), pipeline, frame)
    with pytest.raises(XplError, match="takes no missing value"):
        bind(saved, "m", features_of(frame.assign(**{NUMBERS[0]: frame[NUMBERS[0]].shift()})))
