"""Seeded data to fit models on, and a comparison of xpl's copies with the libraries' own."""

import json
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from xdsl.ir.decisions import score
from xdsl.ir.domains import INTEGERS, Choice, Feature, Interval
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.numbers import decimal
from xdsl.loaders.models.binding import bind
from xdsl.loaders.models.json_format import dumps, from_document

NUMBERS = ["income", "age", "debt", "rate"]
TEXTS = ["home", "job"]


@cache
def applicants(holes=False, rows=300):
    """A frame, and a target for each task. Debt is often 0, and two jobs are rare."""
    random = np.random.default_rng(7)
    frame = pd.DataFrame(
        {
            "income": random.lognormal(10, 1, rows).round(2),
            "home": random.choice(["own", "rent", "with parents"], rows),
            "age": random.integers(18, 80, rows).astype(float),
            "job": random.choice(list("abcdef"), rows, p=[0.3, 0.3, 0.2, 0.16, 0.02, 0.02]),
            "debt": random.normal(size=rows) * random.integers(0, 2, rows),
            "rate": random.integers(0, 5, rows).astype(float),
        }
    )
    merit = (
        np.log(frame.income) - 10 + (frame.age - 50) / 25 - frame.debt + random.normal(size=rows)
    )
    merit += (
        1.0 * (frame.home == "own") - frame.job.isin(["b", "d"]) + frame.rate.isin([1, 3]) - 0.3
    )
    merit = merit.to_numpy() + (frame.debt == 0).to_numpy() - 0.5
    if holes:
        frame = frame.mask(random.random(frame.shape) < 0.08)
    targets = {"binary": (merit > 0.4).astype(int), "multi": np.digitize(merit, [-1, 1])}
    return frame, targets | {"value": merit}


def nominal(name, *labels, missing=False, kind="nominal"):
    return Feature(name, kind, Choice(frozenset(range(len(labels))), len(labels), missing), labels)


def features_of(frame):
    features = []
    for name, column in frame.items():
        missing = bool(column.isna().any())
        if name in TEXTS:
            features.append(nominal(name, *sorted(set(column.dropna()))[::-1], missing=missing))
        elif name == "rate":
            features.append(Feature(name, "int", Interval(0, 4, missing=missing, grid=INTEGERS)))
        else:
            features.append(Feature(name, "real", Interval(missing=missing)))
    return features


def reloaded(saved):
    text = dumps(saved)
    again = from_document(json.loads(text))
    assert dumps(again) == text
    return again


def points_of(frame, features):
    def value(feature, cell):
        if pd.isna(cell):
            return None
        return feature.labels.index(cell) if feature.labels else decimal(cell)

    rows = frame[[feature.name for feature in features]].to_numpy(dtype=object)
    return [tuple(map(value, features, row)) for row in rows]


def with_boundaries(frame, respond, pairs=40):
    """Some rows, and pairs of neighbouring floats between which the response jumps.

    They are found by bisecting the library alone, so they owe nothing to xpl's thresholds.
    """
    random = np.random.default_rng(0)
    reals = [name for name in ("income", "age", "debt") if name in frame]
    rows = frame.sample(pairs, random_state=0).reset_index(drop=True)
    moved = random.choice(reals, pairs)
    ends = [np.sort(random.choice(frame[name].dropna().unique(), 2, False)) for name in moved]
    low, high = np.array(ends).T

    def at(values):
        return rows.assign(**{name: np.where(moved == name, values, rows[name]) for name in reals})

    def response(values):
        return np.asarray(respond(at(values))).reshape(pairs, -1)

    start = response(low)
    for _ in range(60):
        same = (response(middle := (low + high) / 2) == start).all(axis=1)
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    tiny = [0.0, 5e-324, 1e-36, 1e-30, 1.0000000180025095e-35, 1e-46]
    zeros = frame.head(2 * len(tiny)).assign(debt=[*tiny, *(-x for x in tiny)])
    return pd.concat([frame.head(80), at(low), at(high), zeros[frame.columns]], ignore_index=True)


def assert_agrees(saved, frame, features, classes=None, chances=None, scores=None):
    """The saved model, through its JSON, gives these classes, probabilities and raw scores."""
    model = bind(reloaded(saved), "m", features)
    tolerance = 1e-5 if model.roundoff > 1e-10 else 1e-9
    order = np.argsort(model.classes)
    for row, point in enumerate(points_of(frame, features)):
        evaluator = Evaluator({"F": point}, as_printed=True)
        if model.classes:
            ours = np.array([float(evaluator.value(score(model, "F", at))) for at in order])
        else:
            ours = np.array([float(evaluator.outputs(model, "F")[0])])
        if scores is not None:
            theirs = np.atleast_1d(scores[row])
            np.testing.assert_allclose(ours[-len(theirs) :], theirs, tolerance, tolerance)
        if chances is not None:
            kind, slope = model.link
            link = {"identity": np.array, "sigmoid": expit, "softmax": softmax}[kind]
            np.testing.assert_allclose(link(slope * ours), chances[row], 0, tolerance)
        if classes is not None:
            predicted = model.classes[evaluator.predict(model, "F")]
            undecided = evaluator.near_ties and hasattr(model.body, "layers")
            assert predicted == classes[row] or undecided, frame.iloc[row]
    return model


def assert_same(saved, estimator, frame, prepare=lambda frame: frame, features=None):
    """For anything with scikit-learn's interface."""

    def call(method, rows):
        return getattr(estimator, method)(prepare(rows)) if hasattr(estimator, method) else None

    features = features or features_of(frame)
    smooth = hasattr(saved.body, "layers") or not saved.classes
    frame = with_boundaries(
        frame, lambda rows: call("predict" if smooth else "predict_proba", rows)
    )
    if not saved.classes:
        return assert_agrees(saved, frame, features, scores=call("predict", frame))
    chances = call("predict_proba", frame) if saved.link else None
    scores = call("decision_function", frame)
    return assert_agrees(saved, frame, features, call("predict", frame), chances, scores)
