"""Converts a fitted object, and checks the result against the object's own `predict`."""

from __future__ import annotations

from typing import Any

from xdsl.errors import XplError
from xdsl.loaders.models import scikit
from xdsl.loaders.models.comparing import compare
from xdsl.loaders.models.preprocessing import Matrix, kind_of, transformed
from xdsl.loaders.models.saved import Predictor, SavedModel, within_limit

_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")


def convert(estimator: object) -> SavedModel:
    """Raises XplError if the estimator is not supported, or if the result predicts otherwise."""
    kind = kind_of(estimator)
    if not hasattr(estimator, "predict"):
        raise XplError(f"{kind} is not a model that can predict", hint=scikit.SUPPORTED)
    try:
        count, names = _inputs(estimator)
        inputs = Matrix(tuple(range(within_limit(count, "inputs"))))
        saved = SavedModel(count, names, *_predictor(estimator, inputs))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise XplError(
            f"{kind} is unfitted, damaged or from another version of its library: {error}",
            hint="fit it again with the installed version",
        ) from error
    compare(saved, estimator)
    return saved


def _inputs(estimator: Any) -> tuple[int, tuple[str, ...] | None]:
    if kind_of(estimator) == "Pipeline":
        return _inputs(
            next(step for _, step in estimator.steps if step not in (None, "passthrough"))
        )
    if (inner := _wrapped(estimator)) is not None:
        return _inputs(inner)
    if "." in kind_of(estimator):
        _predictor(estimator, Matrix(()))
    names = getattr(estimator, "feature_names_in_", None)
    return int(estimator.n_features_in_), None if names is None else tuple(map(str, names))


def _wrapped(estimator: Any) -> object:
    match kind_of(estimator):
        case kind if kind in _SEARCHES:
            return estimator.best_estimator_
        case "FrozenEstimator" | "FixedThresholdClassifier" | "TunedThresholdClassifierCV":
            return getattr(estimator, "estimator_", estimator.estimator)
    return None


def _predictor(estimator: Any, matrix: Matrix) -> Predictor:
    kind = kind_of(estimator)
    if kind == "Pipeline":
        *steps, last = (step for _, step in estimator.steps)
        for step in steps:
            matrix = transformed(step, matrix)
        return _predictor(last, matrix)
    if (inner := _wrapped(estimator)) is not None:
        found = _predictor(inner, matrix)
        return scikit.thresholded(estimator, found) if "Threshold" in kind else found
    return scikit.predictor(estimator, matrix.columns)
