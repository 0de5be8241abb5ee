"""Seeded points to ask a black box about. Each is valid for the spec's features."""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan, nan

import numpy as np

from xdsl.errors import XplError
from xdsl.ir.domains import Feature, Interval, Point, Value
from xdsl.ir.numbers import decimal, whole
from xdsl.loaders.fitting import Matrix, as_matrix
from xdsl.loaders.rows import TableRows
from xdsl.loaders.spelling import quoted


class Sampler:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._nominal = np.array([feature.kind == "nominal" for feature in features])
        self.random = np.random.default_rng(0)

    def anywhere(self, count: int) -> Matrix:
        """Points that are spread evenly over the domains."""
        return np.column_stack([self._spread(feature, count) for feature in self._features])

    def table(self, rows: TableRows, most: int) -> Matrix:
        """Some rows in random order. A feature without a column is spread over its domain."""
        picks = [rows.numbers[at] for at in self.random.permutation(len(rows.numbers))[:most]]
        points = as_matrix(rows, picks, len(self._features), sorted(rows.features))
        for index, feature in enumerate(self._features):
            if index not in rows.features:
                points[:, index] = self._spread(feature, len(points))
        return points

    def draw(self, points: Matrix, count: int) -> Matrix:
        return points[self.random.integers(len(points), size=count)]

    def blend(self, starts: Matrix, ends: Matrix, reach: float) -> Matrix:
        """Moves some features of each start toward its end, by up to `reach` times the way.

        A nominal or missing value has nothing in between, so it changes with that probability.
        """
        chance = self.random.random
        moving = chance(ends.shape) < 1.5 * chance((len(ends), 1))  # from hardly any to all
        way = np.minimum(reach * chance(ends.shape), 1) * moving
        between = np.clip(
            starts + way * (ends - starts), np.fmin(starts, ends), np.fmax(starts, ends)
        )
        jumped = np.where(chance(ends.shape) < way, ends, starts)
        return self._on_grids(np.where(self._nominal | np.isnan(between), jumped, between))

    def exact(self, points: Matrix) -> list[Point]:
        columns = []
        for feature, column in zip(self._features, points.T, strict=True):
            distinct, places = np.unique(column, return_inverse=True)
            values = [_value(feature, number) for number in distinct.tolist()]
            columns.append(map(values.__getitem__, places.tolist()))
        return list(zip(*columns, strict=True))

    def _spread(self, feature: Feature, count: int) -> Matrix:
        domain = feature.domain
        if not domain.bounded:
            raise XplError(
                f"cannot sample {quoted(feature.name)}, which has no range and no column",
                hint="give the feature a range",
            )
        if feature.labels:
            values = self.random.integers(len(feature.labels), size=count).astype(float)
        else:
            values = _on_grid(
                feature, self.random.uniform(float(domain.low), float(domain.high), count)
            )
        return np.where(self.random.random(count) < 0.1 * domain.missing, nan, values)

    def _on_grids(self, points: Matrix) -> Matrix:
        return np.column_stack(list(map(_on_grid, self._features, points.T)))


def _on_grid(feature: Feature, values: Matrix) -> Matrix:
    if not isinstance(feature.domain, Interval):
        return values.round()
    if feature.domain.grid is None:
        return values
    origin, step = map(float, feature.domain.grid)
    return origin + ((values - origin) / step).round() * step


def _value(feature: Feature, number: float) -> Value:
    if isnan(number):
        return None
    if isinstance(feature.domain, Interval) and feature.domain.grid:
        origin, step = feature.domain.grid
        return whole(origin + round((number - origin) / step) * step)
    return decimal(number)
