"""Checks a converted model against the estimator that it came from."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdsl.errors import XplError
from xdsl.ir.domains import Feature, Point
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.models import DecisionTree, Model
from xdsl.loaders.models.binding import bind
from xdsl.loaders.models.extras import optional
from xdsl.loaders.models.preprocessing import kind_of
from xdsl.loaders.models.probes import probes, widest_features
from xdsl.loaders.models.saved import SavedModel
from xdsl.loaders.models.steps import Cell

_POINTS, _MOST_POINTS = 200, 2000
_TOLERANCE = 1e-6  # on top of the bound on rounding, since probabilities may be float32


def compare(saved: SavedModel, estimator: Any) -> None:
    """Raises XplError unless the two agree on every probe."""
    features = widest_features(saved)
    model = bind(saved, "model", features)
    categories = max(len(feature.labels) for feature in features)
    points = probes(saved, features, min(_POINTS + 2 * categories, _MOST_POINTS))
    faults = []
    for table in _tables(points, features, named=saved.input_names is not None):
        try:
            with warnings.catch_warnings(action="ignore"):
                answers = _answers(estimator, table, model)
        except Exception as error:  # the estimator's code may raise anything
            faults.append(f"its `predict` fails: {error!s:.200}")
            continue
        if (fault := _difference(model, features, points, *answers)) is None:
            return
        faults.insert(0, fault)
    raise XplError(
        f"xpl's copy of {kind_of(estimator)} could not be confirmed: {faults[0]}",
        hint="if another version of the library fitted it, run `xpl import` there",
    )


def _cell(feature: Feature, value: Any) -> Cell:
    if value is None:
        return None
    return feature.labels[value] if feature.labels else float(value)


def _tables(points: Sequence[Point], features: Sequence[Feature], named: bool) -> Iterator[Any]:
    """The points in each form that an estimator may want its categories and missing values in."""
    cells = {f.name: [_cell(f, point[at]) for point in points] for at, f in enumerate(features)}
    with_nan = {name: [nan if v is None else v for v in column] for name, column in cells.items()}
    texts = [f.name for f in features if any(isinstance(label, str) for label in f.labels)]
    with_none = with_nan | {name: np.array(cells[name], dtype=object) for name in texts}
    if not named:
        yield np.array(list(with_nan.values()), dtype=object if texts else float).T
        if texts:
            yield np.array(list(with_none.values()), dtype=object).T
        return
    pandas = optional("pandas", "pandas")
    yield pandas.DataFrame(with_nan)
    nominal = [feature for feature in features if feature.labels]
    if nominal:
        coded = {f.name: pandas.Categorical(cells[f.name], f.labels) for f in nominal}
        yield pandas.DataFrame(with_nan | coded)
    if texts:
        yield pandas.DataFrame(
            with_nan | {name: pandas.Series(cells[name], dtype=object) for name in texts}
        )


def _answers(estimator: Any, table: Any, model: Model) -> tuple[list[Any], NDArray[np.float64]]:
    """The library's classes, and its probabilities or else its scores or values."""
    kind = kind_of(estimator)
    if kind == "xgboost.Booster":
        return [], estimator.inplace_predict(table, predict_type="margin").reshape(len(table), -1)
    if kind == "lightgbm.Booster":  # a forest's raw score is its sum, not its mean
        divisor = getattr(model.body, "divisor", 1)
        return [], estimator.predict(table, raw_score=True).reshape(len(table), -1) / divisor
    predicted = np.asarray(estimator.predict(table)).reshape(len(table))
    if not model.classes:
        return [], predicted.astype(np.float64)[:, None]
    if model.link is not None:
        order = [list(estimator.classes_).index(label) for label in model.classes]
        numbers = estimator.predict_proba(table)[:, order]
    elif hasattr(estimator, "decision_function"):
        numbers = estimator.decision_function(table)
    else:
        numbers = np.empty((len(table), 0))
    return predicted.tolist(), numbers.reshape(len(table), -1)


def _probabilities(model: Model, outputs: Sequence[float]) -> NDArray[np.float64]:
    assert model.link is not None
    scores = np.array(outputs, dtype=np.float64)
    if model.link.kind == "identity":
        return scores if len(scores) > 1 else np.array([1 - scores[0], scores[0]])
    logits = model.link.slope * (scores if len(scores) > 1 else np.array([0.0, scores[0]]))
    odds: NDArray[np.float64] = np.exp(logits - logits.max())
    return odds / float(odds.sum())


def _difference(
    model: Model,
    features: Sequence[Feature],
    points: Sequence[Point],
    classes: list[Any],
    numbers: NDArray[np.float64],
) -> str | None:
    for row, point in enumerate(points):
        evaluator = Evaluator({"": point}, as_printed=True)
        if isinstance(model.body, DecisionTree):
            leaf = evaluator.leaf(model, "")
            outputs, error = [float(v) for v in leaf.outputs[: len(model.classes) or 1]], 0.0
        else:
            outputs, errors = evaluator.estimate(model, "")
            error = 2 * max(errors) * (model.link.slope if model.link else 1)
        ours: Any = _probabilities(model, outputs) if classes and model.link else np.array(outputs)
        theirs: Any = numbers[row]
        if not len(theirs) or (np.abs(ours - theirs) <= error + _TOLERANCE * (1 + abs(ours))).all():
            if not classes:
                continue
            ours, theirs = model.classes[evaluator.predict(model, "")], classes[row]
            if ours == theirs or evaluator.near_ties:
                continue
        shown = [f"{f.name} = {_cell(f, v)!r}" for f, v in zip(features, point, strict=True)]
        return f"it gives {theirs} and the copy {ours} at {', '.join(shown):.400}"
    return None
