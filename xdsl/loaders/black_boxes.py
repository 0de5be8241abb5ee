"""Any Python object with `predict`, as a function from points to the positions of classes."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from math import nan
from typing import Any, TypeAlias

import numpy as np

from xdsl.errors import XplError, did_you_mean
from xdsl.ir.domains import Feature, Label, Point, Value, find_label
from xdsl.ir.numbers import plain
from xdsl.loaders.rows import TableRows
from xdsl.loaders.sampling import Sampler
from xdsl.loaders.spelling import folded_name, quoted
from xdsl.loaders.tables import Table

Predict: TypeAlias = Callable[[Sequence[Point]], Sequence[int]]

MOST_CLASSES = 100  # that are looked for in the answers of an object that lists none


def black_box(
    estimator: Any, features: Sequence[Feature], rows: TableRows | None = None
) -> tuple[Predict, tuple[Label, ...]]:
    """Its classes are `classes_`, or else its answers on the rows and across the domains."""
    box = _BlackBox(estimator, features, rows.table if rows else None)
    if hasattr(estimator, "classes_"):
        classes = tuple(np.ravel(estimator.classes_).tolist())
    else:
        classes = _observed_classes(box.labels(_probes(features, rows)), box.title)
    return partial(box.positions, classes), classes


class _BlackBox:
    def __init__(self, estimator: Any, features: Sequence[Feature], table: Table | None) -> None:
        self.title = type(estimator).__name__
        if not callable(getattr(estimator, "predict", None)):
            raise XplError(f"this {self.title} has no `predict` method")
        self._estimator = estimator
        self._features = features
        names = getattr(estimator, "feature_names_in_", ())
        self._sources = {str(name): _source(str(name), features) for name in names}
        self._dtypes = {
            name: dtype
            for name, (index, dummy) in self._sources.items()
            if table and dummy is None and (dtype := _categorical(features[index], table))
        }

    def labels(self, points: Sequence[Point]) -> list[Label]:
        columns = list(map(_shown, self._features, zip(*points, strict=True)))
        inputs = (
            _frame(columns, self._sources).astype(self._dtypes)
            if self._sources
            else _array(columns)
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                labels: list[Label] = np.ravel(self._estimator.predict(inputs)).tolist()
        except Exception as error:  # the user's own code may raise anything
            hint = "it gets an array in declared order, or a frame if it has `feature_names_in_`"
            raise XplError(
                f"`predict` of this {self.title} raised {type(error).__name__}: {error}",
                hint=None if self._sources else hint,
            ) from error
        if len(labels) != len(points):
            raise XplError(f"`predict` of this {self.title} must give one class for each row")
        return labels

    def positions(self, classes: Sequence[Label], points: Sequence[Point]) -> list[int]:
        labels = self.labels(points) if points else []
        positions = {}
        for label in dict.fromkeys(labels):
            if (position := find_label(classes, label)) is None:
                raise XplError(
                    f"this {self.title} predicts {quoted(label)}, which is not among its classes",
                    hint="list them all in its attribute `classes_`",
                )
            positions[label] = position
        return [positions[label] for label in labels]


def _probes(features: Sequence[Feature], rows: TableRows | None) -> list[Point]:
    sampler = Sampler(features)
    parts = [] if rows is None else [sampler.table(rows, 10_000)]
    if rows is None or all(feature.domain.bounded for feature in features):
        parts.append(sampler.anywhere(4000))
    return sampler.exact(np.vstack(parts))


def _observed_classes(answers: list[Label], title: str) -> tuple[Label, ...]:
    seen = set(answers)
    if len(seen) > MOST_CLASSES or any(isinstance(a, float) and not a.is_integer() for a in seen):
        raise XplError(
            f"a surrogate mimics a classifier, and this {title} predicts quantities",
            hint="wrap it in an object whose `predict` applies a cut-off",
        )
    return tuple(sorted(seen, key=lambda label: (isinstance(label, str), label)))


def _source(name: str, features: Sequence[Feature]) -> tuple[int, Label | None]:
    """The feature behind an input, and its category if `pandas.get_dummies` made the input."""
    for spelled in (str, folded_name):
        for index, feature in enumerate(features):
            if spelled(feature.name) == spelled(name):
                return index, None
    for index, feature in enumerate(features):
        if name.startswith(prefix := f"{feature.name}_"):
            position = find_label(feature.labels, name.removeprefix(prefix))
            if position is not None:
                return index, feature.labels[position]
    raise XplError(
        f"the model reads {quoted(name)}, which is not a feature",
        hint=did_you_mean(name, [feature.name for feature in features]),
    )


def _categorical(feature: Feature, table: Table) -> Any:
    """The column's type if it came from a frame as categorical, which boosters insist on."""
    column = table.find(feature.name)
    if not feature.labels or column is None or column not in table.categories:
        return None
    from pandas import CategoricalDtype

    ordered, cells = table.categories[column]
    found = ((cell, find_label(feature.labels, cell)) for cell in cells)
    listed = (cell if at is None else feature.labels[at] for cell, at in found)
    return CategoricalDtype(list(dict.fromkeys([*listed, *feature.labels])), ordered)


def _shown(feature: Feature, values: Sequence[Value]) -> list[Label]:
    if feature.labels:
        return [nan if value is None else feature.labels[int(value)] for value in values]
    number = plain if feature.kind == "int" else float
    return [nan if value is None else number(value) for value in values]


def _array(columns: list[list[Label]]) -> Any:
    has_text = any(isinstance(cell, str) for column in columns for cell in column)
    return np.array(columns, dtype=object if has_text else float).T


def _frame(columns: list[list[Label]], sources: dict[str, tuple[int, Label | None]]) -> Any:
    import pandas

    return pandas.DataFrame(
        {
            name: columns[index] if label is None else [cell == label for cell in columns[index]]
            for name, (index, label) in sources.items()
        }
    )
