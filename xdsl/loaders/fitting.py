"""Seeded scikit-learn fits on the values of features, turned into models.

Estimators see the positions of categories and classes, never their labels.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import groupby
from math import nan
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from xdsl.errors import XplError, did_you_mean
from xdsl.ir.domains import Feature, Label, find_label
from xdsl.ir.models import Model
from xdsl.loaders.models.binding import bind
from xdsl.loaders.models.estimators import convert
from xdsl.loaders.rows import TableRows
from xdsl.loaders.spelling import quoted

Matrix: TypeAlias = NDArray[np.float64]  # points × the spec's features, with NaN for missing

MAX_INPUTS = 200_000_000  # rows × encoded columns
# These speak of the process or of encoded columns, not of the model.
_WITHHELD = {"verbose", "n_jobs", "warm_start", "copy_X", "categorical_features", "init"}


class Family(NamedTuple):
    module: str
    classifiers: tuple[str, ...]  # the first that knows all given parameters is used
    regressors: tuple[str, ...]
    defaults: Mapping[str, object] = {}
    scaler: Any = None


FAMILIES = {
    "tree": Family("tree", ("DecisionTreeClassifier",), ("DecisionTreeRegressor",)),
    "forest": Family("ensemble", ("RandomForestClassifier",), ("RandomForestRegressor",)),
    "boosting": Family(
        "ensemble",
        ("GradientBoostingClassifier", "HistGradientBoostingClassifier"),
        ("GradientBoostingRegressor", "HistGradientBoostingRegressor"),
    ),
    "linear": Family(
        "linear_model", ("LogisticRegression",), ("Ridge",), {"max_iter": 1000}, StandardScaler
    ),
    "network": Family(
        "neural_network",
        ("MLPClassifier",),
        ("MLPRegressor",),
        {"hidden_layer_sizes": [16], "learning_rate_init": 0.01, "batch_size": 64, "max_iter": 500},
        MinMaxScaler,
    ),
}


def as_matrix(rows: TableRows, numbers: Sequence[int], width: int, wanted: Sequence[int]) -> Matrix:
    """The wanted features of those rows. The other columns are 0."""
    matrix = np.zeros((len(numbers), width))
    for feature in wanted:
        matrix[:, feature] = np.array(rows.values(feature, numbers), dtype=float)
    return matrix


class Learner:
    """An estimator behind the steps that encode its inputs. Without classes, a regressor."""

    def __init__(
        self,
        family: Family,
        parameters: Mapping[str, object],
        features: Sequence[Feature],
        inputs: Sequence[int],
        classes: Sequence[Label],
    ) -> None:
        self._features = features
        self._inputs = inputs
        self._classes = tuple(classes)
        self._estimator = _estimator(family, parameters, classes)
        impute = not self._estimator.__sklearn_tags__().input_tags.allow_nan
        encoder = _encoder(features, inputs, family.scaler, impute)
        self._pipeline = make_pipeline(encoder, self._estimator)

    def fit(self, points: Matrix, answers: NDArray[Any], weights: Matrix | None = None) -> None:
        self._check_size(len(points))
        # A network learns only targets of about unit size, so its last layer scales them back.
        rescale = type(self._estimator).__name__ == "MLPRegressor"
        centre, spread = (answers.mean(), answers.std() or 1.0) if rescale else (0, 1)
        step = self._pipeline.steps[-1][0]
        options = {} if weights is None else {f"{step}__sample_weight": weights}
        try:
            with warnings.catch_warnings(action="ignore"):
                self._pipeline.fit(
                    points, (answers - centre) / spread if rescale else answers, **options
                )
        except (ValueError, TypeError, ArithmeticError, LookupError, MemoryError) as error:
            reason = " ".join(str(error).split()) or "there is not enough memory"
            raise XplError(f"scikit-learn cannot fit this model: {reason}") from None
        if rescale:
            self._estimator.coefs_[-1] *= spread
            self._estimator.intercepts_[-1] = self._estimator.intercepts_[-1] * spread + centre

    def score(self, points: Matrix, answers: NDArray[Any]) -> float:
        """Accuracy, or R² for a regressor."""
        with warnings.catch_warnings(action="ignore"):
            return float(self._pipeline.score(points, answers))

    def model(self, name: str) -> Model:
        by_position = [replace(f, labels=tuple(range(len(f.labels)))) for f in self._features]
        return replace(bind(convert(self._pipeline), name, by_position), classes=self._classes)

    def _check_size(self, height: int) -> None:
        used = [self._features[index] for index in self._inputs]
        if height * sum(len(f.labels) or 1 for f in used) > MAX_INPUTS:
            widest = max(used, key=lambda feature: len(feature.labels))
            raise XplError(
                f"the encoded training data is over the limit of {MAX_INPUTS:,} cells",
                hint=f"{quoted(widest.name)} has {len(widest.labels):,} categories; "
                "if it names the rows, make it the table's `id`"
                if len(widest.labels) > len(used)
                else "train on fewer rows or features",
            )


def _estimator(family: Family, parameters: Mapping[str, object], classes: Sequence[Label]) -> Any:
    module = import_module(f"sklearn.{family.module}")
    names = family.classifiers if classes else family.regressors
    estimator = min(
        (getattr(module, name)() for name in names),
        key=lambda candidate: len(parameters.keys() - candidate.get_params().keys()),
    )
    known = [name for name in estimator.get_params() if name not in _WITHHELD]
    for name in parameters:
        if name not in known:
            raise XplError(
                f"{type(estimator).__name__} takes no parameter {quoted(name)} here",
                hint=did_you_mean(name, known),
            )
    settings = {"random_state": 0, **family.defaults, **parameters}
    if settings["random_state"] is None:
        raise XplError("`random_state` must be a whole number, so that every run fits one model")
    if isinstance(weights := settings.get("class_weight"), Mapping):
        settings["class_weight"] = {_position(classes, key): weights[key] for key in weights}
    return estimator.set_params(**settings)


def _position(classes: Sequence[Label], label: Label) -> int:
    if (position := find_label(classes, label)) is None:
        raise XplError(f"{quoted(label)} is not a class", hint=did_you_mean(label, classes))
    return position


def _encoder(features: Sequence[Feature], inputs: Sequence[int], scaler: Any, impute: bool) -> Any:
    """Covers every value that the features allow, seen in training or not, in their order."""

    def treatment(index: int) -> tuple[bool, bool]:
        feature = features[index]
        return feature.kind == "nominal", impute and feature.domain.missing

    blocks = []
    for (nominal, imputed), run in groupby(inputs, treatment):
        indices, steps = list(run), []
        if nominal:
            categories = [
                [*map(float, range(len(feature.labels))), *[nan] * feature.domain.missing]
                for feature in map(features.__getitem__, indices)
            ]
            steps.append(OneHotEncoder(categories=categories, sparse_output=False))
        if not nominal and imputed:
            steps.append(SimpleImputer(add_indicator=True, keep_empty_features=True))
        if not nominal and scaler:
            steps.append(scaler())
        blocks.append(
            (f"x{indices[0]}", make_pipeline(*steps) if steps else "passthrough", indices)
        )
    return ColumnTransformer(blocks)
