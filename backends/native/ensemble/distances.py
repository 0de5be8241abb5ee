"""Distances from a fixed point: to each cell in floats, and to the chosen cells exactly."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from math import inf, nextafter
from typing import NamedTuple

import numpy as np

from xdsl.ir.domains import Domain, Interval, Point, Value
from xdsl.ir.numbers import Number, decimal, magnitude
from xdsl.protocol import GAP

from ..cost import Cost
from .axes import Axis
from .forest import Forest, Region
from .kernels.arrays import Costs, Floats, Indices

LOOSE = 1e-11  # a relative surcharge, so that an attained bound beats an equal one that is not
TINY = 1e-200  # the gap to a cell that begins just beside the value
COARSE = 1e3  # a feature whose values lie this many ranges from 0 loses digits in floats


class Rates(NamedTuple):
    """A cost in floats."""

    # By cell. A difference is scale * distance + flat.
    scales: Floats
    flats: Floats
    l0: Floats
    l1: Floats
    linf: Floats
    # By feature.
    strides: list[float]  # how far inside an open bound a point may sit
    limits: list[float]  # the greatest value from which floats measure well enough


@lru_cache(maxsize=64)
def _rates(forest: Forest, cost: Cost) -> Rates:
    scales = [float(scale or 0) for scale in cost.scales]
    stride = float(GAP / (2 * max(1, sum(cost.l1) + cost.linf)))
    flats = [1 if scale is None else TINY * bool(scale) for scale in cost.scales]
    peaks = [cost.linf * peaked for peaked in cost.peaked]
    by_cell = np.array([scales, flats, cost.l0, cost.l1, peaks], float).repeat(forest.sizes, axis=1)
    by_cell[:2, forest.tests.cell_starts[1:] - 1] = [[0], [1]]  # the missing value differs by 1
    return Rates(
        *(by_cell[0], by_cell[1], by_cell[2], by_cell[3], by_cell[4]),
        [stride / (scale or 1) for scale in scales],
        [COARSE / scale if scale else inf for scale in scales],
    )


class Ruler:
    """Measures from `origin`, which may lie outside the region."""

    def __init__(self, forest: Forest, region: Region, cost: Cost, origin: Point) -> None:
        self._forest, self._region, self._cost, self._origin = forest, region, cost, origin
        self._rates = _rates(forest, cost)
        self._homes = list(map(Axis.cell_of, forest.axes, origin))
        self._inside = [value in domain for value, domain in zip(origin, region.box, strict=True)]

    def costs(self) -> Costs:
        forest, rates, barriers = self._forest, self._rates, self._region.barriers
        lows, highs, loose_lows, loose_highs = self._region.extent
        values = [value.numerator / value.denominator if value else 0.0 for value in self._origin]
        here = np.repeat(values, forest.sizes)
        up = (lows - here) * (1 + LOOSE * loose_lows)
        down = (here - highs) * (1 + LOOSE * loose_highs)
        differences = np.maximum(up, down).clip(0) * rates.scales + rates.flats
        unmoved = []
        for feature, (start, end) in enumerate(pairwise(forest.starts)):
            exact: Sequence[int] = ()
            if self._origin[feature] is None:
                differences[start:end] = 1
            elif abs(values[feature]) > rates.limits[feature]:
                exact = range(end - start)
            elif not self._inside[feature]:
                exact = [self._homes[feature]]
            for cell in exact:
                if not barriers[start + cell]:
                    _, difference, loose = self._approach(feature, cell)
                    differences[start + cell] = difference * (1 + LOOSE * loose) + TINY * loose
            if self._inside[feature]:
                unmoved.append(start + self._homes[feature])
        gaps = differences + TINY + barriers
        gaps[unmoved] = differences[unmoved] = 0
        tolls = rates.l1 * differences + rates.l0 * (differences > 0)
        return Costs(gaps, tolls, rates.linf * differences)

    def closest(self, cells: Indices) -> tuple[Point, Number]:
        """A point in these cells, and the infimum of the cost on them, which it all but attains."""
        cost, point, total = self._cost, list(self._origin), self._cost.constant
        peak: Number = 0
        for feature, cell in enumerate(self._forest.local(cells)):
            if self._inside[feature] and cell == self._homes[feature]:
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
        values = self._region.members[feature](cell)
        value, scale = self._origin[feature], self._cost.scales[feature]
        if self._inside[feature] and cell == self._homes[feature]:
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
    direction: int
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
