"""scikit-learn's classifiers and regressors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from math import log
from typing import Any

import numpy as np

from xdsl.errors import XplError
from xdsl.ir.domains import Label
from xdsl.ir.models import Cutoff, Link
from xdsl.loaders.models.floats import float32_cuts
from xdsl.loaders.models.preprocessing import as_cell, kind_of, natively_coded
from xdsl.loaders.models.saved import (
    Dense,
    Layers,
    Predictor,
    Split,
    Tip,
    Tree,
    Trees,
    flattened,
    require,
    scored,
    set_bits,
    unsupported,
)
from xdsl.loaders.models.steps import Column

SUPPORTED = (
    "xpl takes trees, forests, boosting, linear models and ReLU networks; "
    "fit one of those, or explain a `surrogate` of this one"
)
_BY_THRESHOLD, _BY_SET = 0, 1  # a tree's `split_kind`, which it has from version 1.10
_LOGISTIC = {"LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis"}
_LINEAR = _LOGISTIC | {
    *("LinearSVC", "SVC", "NuSVC", "LinearSVR", "SVR", "NuSVR", "Perceptron"),
    *("SGDClassifier", "SGDRegressor", "PassiveAggressiveClassifier", "PassiveAggressiveRegressor"),
    *("RidgeClassifier", "RidgeClassifierCV", "Ridge", "RidgeCV", "LinearRegression"),
    *("Lasso", "LassoCV", "ElasticNet", "ElasticNetCV", "Lars", "LarsCV"),
    *("LassoLars", "LassoLarsCV", "LassoLarsIC", "BayesianRidge", "ARDRegression"),
    *("OrthogonalMatchingPursuit", "OrthogonalMatchingPursuitCV"),
    *("HuberRegressor", "QuantileRegressor", "TheilSenRegressor"),
}


def predictor(estimator: Any, columns: tuple[Column, ...]) -> Predictor:
    kind = kind_of(estimator)
    match kind.removesuffix("Classifier").removesuffix("Regressor"):
        case "DecisionTree" | "ExtraTree":
            return _forest(estimator, [estimator], columns)
        case "RandomForest" | "ExtraTrees":
            return _forest(estimator, estimator.estimators_, columns)
        case "GradientBoosting":
            return _boosting(estimator, columns)
        case "HistGradientBoosting":
            return _histogram_boosting(estimator, columns)
        case "MLP":
            return _network(estimator, columns)
        case _ if kind in _LINEAR:
            return _linear(estimator, columns)
    raise unsupported(f"the estimator {kind}", SUPPORTED)


def classes_of(estimator: Any) -> tuple[Label, ...]:
    classes = [as_cell(label) for label in getattr(estimator, "classes_", ())]
    return tuple(label for label in classes if label is not None)


def _refuse(estimator: Any, what: str, hint: str) -> XplError:
    return unsupported(f"{kind_of(estimator)} with {what}", hint)


def _require_one_target(estimator: Any, targets: int) -> None:
    if targets != 1:
        raise _refuse(estimator, "several targets", "fit one model for each target")


def _require_no_link(estimator: Any, loss: object) -> None:
    if loss in ("poisson", "gamma"):
        raise _refuse(estimator, f"the {loss} loss", "fit the target's logarithm by squared error")


def _coded(
    estimator: Any, encoder_name: str, columns: tuple[Column, ...]
) -> tuple[list[Column], dict[int, tuple[Label, ...]]]:
    """The columns with native categories encoded, and the labels of those by position."""
    read, labels = list(columns), {}
    if getattr(estimator, "is_categorical_", None) is not None:
        encoder = estimator._preprocessor.named_transformers_[encoder_name]
        for rank, at in enumerate(np.flatnonzero(estimator.is_categorical_).tolist()):
            read[at], labels[at] = natively_coded(encoder, rank, columns[at])
    return read, labels


def _tree(
    tree: Any,
    labels: Mapping[int, tuple[Label, ...]],
    factor: float = 1.0,
    output: int | None = None,
) -> Tree:
    # scikit-learn trusts a tree's sizes, and would read beyond its arrays.
    require(0 < tree.node_count <= tree.capacity, "a tree has fewer nodes than it claims")
    left, right = tree.children_left.tolist(), tree.children_right.tolist()
    features, missing = tree.feature.tolist(), tree.missing_go_to_left.tolist()
    cuts, values = float32_cuts(tree.threshold), (factor * tree.value[:, 0]).tolist()
    kinds = getattr(tree, "split_kind", np.full(len(left), _BY_THRESHOLD)).tolist()

    def node_at(at: int) -> Tip | tuple[Split, int, int]:
        if left[at] == -1:
            return Tip(tuple(values[at]))
        test: float | tuple[Label, ...] = cuts[at]
        if kinds[at] == _BY_SET:
            codes = set_bits(tree._left_cat_bitset[at].tolist())
            test = tuple(labels[features[at]][code] for code in codes)
        elif kinds[at] != _BY_THRESHOLD:
            hint = "fit a random forest, or put a OneHotEncoder before the model"
            raise unsupported("a random split on native categories", hint)
        return Split(features[at], test, bool(missing[at])), left[at], right[at]

    return Tree(flattened(node_at), output)


def _forest(estimator: Any, members: list[Any], columns: tuple[Column, ...]) -> Predictor:
    _require_one_target(estimator, estimator.n_outputs_)
    classes = classes_of(estimator)
    read, labels = _coded(estimator, "categorical", columns)
    trees = tuple(_tree(member.tree_, labels) for member in members)
    takes_missing = members[0]._support_missing_values(np.zeros((1, 1)))
    body = Trees(tuple(read), trees, (0.0,) * (len(classes) or 1), len(trees), bool(takes_missing))
    return Predictor(body, classes, link=Link("identity") if classes else None)


def _boosting(estimator: Any, columns: tuple[Column, ...]) -> Predictor:
    start = estimator.init_
    constant = start == "zero" or kind_of(start) in ("DummyClassifier", "DummyRegressor")
    if not constant or getattr(start, "strategy", "") in ("stratified", "uniform"):
        raise _refuse(estimator, "an `init` that is not constant", "leave `init` at its default")
    base = estimator._raw_predict_init(np.zeros((1, len(columns))))[0].tolist()
    trees = tuple(
        _tree(member.tree_, {}, estimator.learning_rate, output if len(base) > 1 else None)
        for stage in estimator.estimators_
        for output, member in enumerate(stage)
    )
    body = Trees(columns, trees, tuple(base), takes_missing=False)
    slope = 2.0 if estimator.loss == "exponential" else 1.0
    return scored(body, classes_of(estimator), slope, Cutoff(0.0, inclusive=True))


def _histogram_boosting(estimator: Any, columns: tuple[Column, ...]) -> Predictor:
    _require_no_link(estimator, estimator.loss)
    read, by_input = _coded(estimator, "encoder", columns)
    # It moves the categorical columns first.
    columns = tuple(read[at] for at in sorted(range(len(read)), key=lambda at: at not in by_input))
    labels = list(by_input.values())

    def tree(member: Any, output: int | None) -> Tree:
        field = {name: member.nodes[name].tolist() for name in member.nodes.dtype.names}

        def node_at(at: int) -> Tip | tuple[Split, int, int]:
            if field["is_leaf"][at]:
                return Tip((field["value"][at],))
            column, test = field["feature_idx"][at], field["num_threshold"][at]
            if field["is_categorical"][at]:
                words = member.raw_left_cat_bitsets[field["bitset_idx"][at]].tolist()
                test = tuple(labels[column][code] for code in set_bits(words))
            split = Split(column, test, bool(field["missing_go_to_left"][at]))
            return split, field["left"][at], field["right"][at]

        return Tree(flattened(node_at), output)

    base = tuple(estimator._baseline_prediction.ravel().tolist())
    trees = tuple(
        tree(member, output if len(base) > 1 else None)
        for stage in estimator._predictors
        for output, member in enumerate(stage)
    )
    return scored(Trees(columns, trees, base), classes_of(estimator))


def _network(estimator: Any, columns: tuple[Column, ...]) -> Predictor:
    if estimator.activation != "relu" and len(estimator.coefs_) > 1:
        raise _refuse(estimator, f"{estimator.activation} units", 'fit it with activation="relu"')
    _require_no_link(estimator, estimator.loss)
    if estimator.out_activation_ != "softmax":
        _require_one_target(estimator, estimator.n_outputs_)
    layers = zip(estimator.coefs_, estimator.intercepts_, strict=True)
    body = Layers(columns, tuple(Dense(w.tolist(), b.tolist()) for w, b in layers))
    return scored(body, classes_of(estimator))


def _linear(estimator: Any, columns: tuple[Column, ...]) -> Predictor:
    kind, classes = kind_of(estimator), classes_of(estimator)
    by_libsvm = hasattr(estimator, "kernel")
    if by_libsvm and estimator.kernel != "linear":
        raise _refuse(estimator, f"the {estimator.kernel} kernel", SUPPORTED)
    if by_libsvm and len(classes) > 2:
        raise _refuse(estimator, "votes among several classes", "fit a LinearSVC")
    weights = estimator.coef_
    weights = np.atleast_2d(weights.toarray() if hasattr(weights, "toarray") else weights)
    if len(classes) <= 2:
        _require_one_target(estimator, len(weights))
    biases = np.broadcast_to(estimator.intercept_, len(weights)).astype(np.float64)
    body = Layers(columns, (Dense(weights.T.astype(np.float64).tolist(), biases.tolist()),))
    # Before version 1.8, logistic regression could also be multinomial for two classes, or
    # one-against-the-rest for several, whose probabilities are no softmax.
    scheme = getattr(estimator, "multi_class", None)
    if len(classes) == 2:
        logistic = kind in _LOGISTIC or getattr(estimator, "loss", None) == "log_loss"
    else:
        solver = getattr(estimator, "solver", None)
        logistic = kind in _LOGISTIC and scheme != "ovr" and solver != "liblinear"
    slope = 2.0 if len(classes) == 2 and scheme == "multinomial" else 1.0
    found = scored(body, classes, slope if logistic else None, Cutoff(0.0, inclusive=by_libsvm))
    return found._replace(arithmetic="support vectors") if by_libsvm else found


def thresholded(wrapper: Any, inner: Predictor) -> Predictor:
    """A threshold classifier gives its positive class where that class's score is high enough."""
    if kind_of(wrapper) == "TunedThresholdClassifierCV":
        threshold, positive = wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label()
    else:
        threshold, positive = wrapper.threshold, wrapper.pos_label
    method = wrapper.response_method
    fitted = getattr(wrapper, "estimator_", wrapper.estimator)
    by_probability = method != "decision_function" and hasattr(fitted, "predict_proba")
    if threshold == "auto":
        threshold = 0.5 if by_probability else 0.0
    threshold = float(threshold)
    second = positive is None or as_cell(positive) == inner.classes[1]
    link = inner.link
    if by_probability and (link is None or link.kind == "softmax"):
        raise _refuse(wrapper, "this estimator's probabilities", "threshold its decision_function")
    if link is not None and link.kind == "identity":
        # The positive class goes last, so that its own sum decides a tie, as in the library.
        classes = inner.classes if second else inner.classes[::-1]
        body = _only_output(inner.body, int(second))
        return Predictor(body, classes, Cutoff(threshold, inclusive=True), link)
    if by_probability and link is not None:
        if not 0 < threshold < 1:
            raise _refuse(wrapper, f"the threshold {threshold}", "choose one between 0 and 1")
        threshold = log(threshold / (1 - threshold)) / link.slope
    return inner._replace(cutoff=Cutoff(threshold if second else -threshold, inclusive=second))


def _only_output(body: Trees | Layers, output: int) -> Trees:
    assert isinstance(body, Trees)
    trees = tuple(
        Tree(tuple(Tip((n.values[output],)) if isinstance(n, Tip) else n for n in tree.nodes))
        for tree in body.trees
    )
    return replace(body, trees=trees, base=(body.base[output],))
