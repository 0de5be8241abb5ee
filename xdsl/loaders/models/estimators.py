"""Converts a fitted object, and checks the result against the object's own `predict`."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from xdsl.errors import XplError
from xdsl.loaders.models import lightgbm_format, scikit, xgboost_format
from xdsl.loaders.models.comparing import compare
from xdsl.loaders.models.preprocessing import Matrix, kind_of, transformed
from xdsl.loaders.models.saved import DAMAGE, Predictor, SavedModel, Trees, within_limit
from xdsl.loaders.models.steps import Derived, Fill

_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
_THRESHOLDED = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
_XGBOOST = {
    f"xgboost.{name}"
    for name in ("Booster", "XGBClassifier", "XGBRegressor", "XGBRFClassifier", "XGBRFRegressor")
}
_LIGHTGBM = {"lightgbm.Booster", "lightgbm.LGBMClassifier", "lightgbm.LGBMRegressor"}


def convert(estimator: object) -> SavedModel:
    """Raises XplError if the estimator is not supported, or if the result predicts otherwise."""
    kind = kind_of(estimator)
    if not hasattr(type(estimator), "predict"):
        raise XplError(f"{kind} is not a model that can predict", hint=scikit.SUPPORTED)
    try:
        count, names = _inputs(estimator)
        inputs = Matrix(tuple(range(within_limit(count, "inputs"))))
        saved = SavedModel(count, names, *_predictor(estimator, inputs))
        compare(saved, estimator)
    except DAMAGE as error:
        raise XplError(
            f"{kind} is unfitted, damaged or from another version of its library: {error}",
            hint="fit it with the installed version",
        ) from error
    return saved


def _inputs(estimator: Any) -> tuple[int, tuple[str, ...] | None]:
    kind = kind_of(estimator)
    if kind == "Pipeline":
        steps = (step for _, step in estimator.steps if step not in (None, "passthrough"))
        return _inputs(next(steps, None))
    if (inner := _wrapped(estimator)) is not None:
        return _inputs(inner)
    if kind == "xgboost.Booster":
        return estimator.num_features(), tuple(estimator.feature_names or ()) or None
    if kind in _LIGHTGBM:
        return lightgbm_format.inputs(_lightgbm_text(estimator))
    names = getattr(estimator, "feature_names_in_", None)
    count = int(getattr(estimator, "n_features_in_", 0))
    return count, None if names is None else tuple(map(str, names))


def _wrapped(estimator: Any) -> object:
    kind = kind_of(estimator)
    if kind in _SEARCHES:
        return estimator.best_estimator_
    if kind in _THRESHOLDED:
        return getattr(estimator, "estimator_", estimator.estimator)
    return estimator.estimator if kind == "FrozenEstimator" else None


def _predictor(estimator: Any, matrix: Matrix) -> Predictor:
    kind = kind_of(estimator)
    if kind == "Pipeline":
        *steps, last = (step for _, step in estimator.steps)
        for step in steps:
            matrix = transformed(step, matrix)
        return _predictor(last, matrix)
    if (inner := _wrapped(estimator)) is not None:
        found = _predictor(inner, matrix)
        return scikit.thresholded(estimator, found) if kind in _THRESHOLDED else found
    if kind in _XGBOOST:
        found = _xgboost(estimator, matrix)
    elif kind in _LIGHTGBM:
        found = lightgbm_format.predictor(_lightgbm_text(estimator), matrix.columns)
    else:
        found = scikit.predictor(estimator, matrix.columns)
        if matrix.sparse and isinstance(found.body, Trees):  # they route NaN only if it is dense
            found = found._replace(body=replace(found.body, takes_missing=False))
        return found
    return found._replace(classes=scikit.classes_of(estimator) or found.classes)


def _xgboost(estimator: Any, matrix: Matrix) -> Predictor:
    bare = kind_of(estimator) == "xgboost.Booster"
    document = json.loads((estimator if bare else estimator.get_booster()).save_raw("json"))
    if bare:  # its own `predict` uses every tree
        document["learner"]["attributes"].pop("best_iteration", None)
    columns = matrix.columns
    if matrix.sparse:  # it takes what such a matrix leaves out for missing, not for 0
        columns = tuple(Derived(column, Fill(None, marker=0)) for column in columns)
    return xgboost_format.predictor(document, columns, getattr(estimator, "missing", None))


def _lightgbm_text(estimator: Any) -> str:
    booster = estimator if kind_of(estimator) == "lightgbm.Booster" else estimator.booster_
    text: str = booster.model_to_string()
    return text
