"""Distances from a fixed point: to each cell in floats, and to the chosen cells exactly."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from math import inf, nextafter
from typing import NamedTuple

import numpy as np

from xdsl.ir.domains import Box, Domain, Interval, Point, Value
from xdsl.ir.numbers import Number, decimal, magnitude
from xdsl.protocol import GAP

from ..cost import Cost
from .forest import Forest
from .kernels.arrays import Costs, Floats, Indices

LOOSE = 1e-11  # a relative surcharge, so that an attained bound beats an equal one that is not
TINY = 1e-200  # the gap to a cell that begins just beside the value
COARSE = 1e4  # a feature whose values lie this many ranges from 0 loses digits in floats


class Rates(NamedTuple):
    """A cost in floats, by cell."""

    scales: Floats  # 0 where there is none
    unscaled: Floats  # 1 where any difference counts 1
    l0: Floats
    l1: Floats
    linf: Floats
    strides: list[float]  # by feature: how far inside an open bound a point may sit


@lru_cache(maxsize=64)
def _rates(forest: Forest, cost: Cost) -> Rates:
    scales = np.array([scale or 0 for scale in cost.scales], float)
    linf = np.array(cost.peaked) * float(cost.linf)
    by_feature = np.array([scales, [s is None for s in cost.scales], cost.l0, cost.l1, linf], float)
    stride = float(GAP / (2 * max(1, sum(cost.l1) + cost.linf)))
    strides = [stride / (scale or 1) for scale in scales.tolist()]
    scales, unscaled, l0, l1, linf = by_feature.repeat(forest.sizes, axis=1)
    return Rates(scales, unscaled, l0, l1, linf, strides)


class Ruler:
    """Measures from `origin`, which may lie outside the box."""

    def __init__(self, forest: Forest, box: Box, cost: Cost, origin: Point) -> None:
        self._forest, self._box, self._cost, self._origin = forest, box, cost, origin
        self._rates = _rates(forest, cost)
        # The origin's own cell, or -1 where the box lacks its value.
        self._homes = [
            axis.cell_of(value) if value in domain else -1
            for axis, domain, value in zip(forest.axes, box, origin, strict=True)
        ]

    def costs(self) -> Costs:
        forest, rates = self._forest, self._rates
        lows, highs, loose_lows, loose_highs = forest.extent(self._box)
        allowed = lows < inf
        lows, highs = np.where(allowed, lows, 0), np.where(allowed, highs, 0)
        values = np.array([v.numerator / v.denominator if v else 0.0 for v in self._origin])
        here = values.repeat(forest.sizes)
        up, down = (lows - here) * (1 + LOOSE * loose_lows), (here - highs) * (1 + LOOSE * loose_highs)
        differences = np.maximum(np.maximum(up, down), 0) * rates.scales + rates.unscaled
        differences = np.maximum(differences, TINY * (rates.scales > 0))
        firsts = forest.tests.cell_starts[:-1]
        differences[forest.tests.cell_starts[1:] - 1] = 1
        coarse = (np.abs(values) * rates.scales[firsts] > COARSE).tolist()
        at_home = []
        for feature, (value, home) in enumerate(zip(self._origin, self._homes, strict=True)):
            start, end = forest.starts[feature : feature + 2]
            if value is None:
                differences[start:end] = 1
            elif coarse[feature] or home < 0:
                cells = range(end - start - 1) if coarse[feature] else [forest.axes[feature].cell_of(value)]
                for cell in cells:
                    if allowed[start + cell]:
                        _, difference, loose = self._approach(feature, cell)
                        differences[start + cell] = float(difference) * (1 + LOOSE * loose) + TINY * loose
            if home >= 0:
                at_home.append(start + home)
        gaps = np.where(allowed, differences + TINY, inf)
        gaps[at_home] = differences[at_home] = 0
        tolls = rates.l1 * differences + rates.l0 * (differences > 0)
        return Costs(gaps, tolls, rates.linf * differences)

    def closest(self, cells: Indices) -> tuple[Point, Number]:
        """A point in these cells, and the infimum of the cost on them, which it all but attains."""
        cost, point = self._cost, list(self._origin)
        total, peak = cost.constant, cost.constant * 0
        for feature, cell in enumerate(self._forest.local(cells)):
            if cell == self._homes[feature]:
                continue
            point[feature], difference, loose = self._approach(feature, cell)
            if cost.l1[feature]:
                total += cost.l1[feature] * difference
            if cost.l0[feature] and (difference or loose):
                total += cost.l0[feature]
            if cost.peaked[feature]:
                peak = max(peak, difference)
        return tuple(point), total + cost.linf * peak

    def _approach(self, feature: int, cell: int) -> tuple[Value, Number, bool]:
        """A cell's nearest value, the infimum of its difference, and whether that is unattained."""
        values = self._box[feature] & self._forest.axes[feature].values(cell)
        value, scale = self._origin[feature], self._cost.scales[feature]
        if value in values:
            return value, 0, False
        if value is None or not values.has_values:
            return values.pick(), 1, False
        nearest, bound = _nearest(values, value, self._rates.strides[feature])
        if scale is None:
            return nearest, 1, False
        return nearest, scale * magnitude(bound - value), bool(scale) and nearest is not bound


def _nearest(values: Domain, outside: Number, stride: float) -> tuple[Number, Number]:
    """The member nearest to a number or, at an open bound, one just inside; and that bound."""
    low, high = values.low, values.high
    if not isinstance(low, float) and outside <= low:
        bound, direction = low, isinstance(values, Interval) and values.low_open
    elif not isinstance(high, float) and outside >= high:
        bound, direction = high, -(isinstance(values, Interval) and values.high_open)
    else:
        assert isinstance(values, Interval) and values.grid is not None
        around = values.grid.at_most(outside), values.grid.at_least(outside)
        bound, direction = min(around, key=lambda member: magnitude(member - outside)), 0
    if not direction:
        return bound, bound
    # A library reads floats, so the point must lie at least one float inside.
    edge = float(bound)
    for inside in edge + direction * stride, nextafter(edge, direction * inf):
        if inside != edge and (member := decimal(inside)) in values:
            return member, bound
    return Fraction(low + high) / 2, bound
