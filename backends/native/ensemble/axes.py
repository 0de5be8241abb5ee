"""Each feature's values, divided into the cells that no split of an ensemble divides."""

from __future__ import annotations

from bisect import bisect_left
from functools import lru_cache
from math import inf
from typing import NamedTuple

import numpy as np

from xdsl.ir.domains import INTEGERS, ONLY_MISSING, Choice, Domain, Grid, Interval, Value
from xdsl.ir.numbers import Bound, Number, decimal

from .kernels.arrays import Floats

REMEMBERED_GRIDS = 1024


class Extent(NamedTuple):
    """The least and greatest value of a domain in each cell, as floats. Both are inf if none."""

    lows: Floats
    highs: Floats
    loose_lows: Floats  # 1 where the bound is not attained
    loose_highs: Floats


class Axis:
    """Cell i is category i, or the numbers above threshold i - 1 up to threshold i.

    The last cell is the missing value.
    """

    def __init__(self, thresholds: list[float], categories: int | None) -> None:
        self.thresholds = thresholds
        self.categories = categories
        self.missing = len(thresholds) + 1 if categories is None else categories
        self._latest: tuple[Domain, Extent] | None = None

    def cell_of(self, value: Value) -> int:
        if value is None:
            return self.missing
        if self.categories is not None:
            return int(value)
        rounded = value.numerator / value.denominator
        cell = bisect_left(self.thresholds, rounded)
        tied = cell < len(self.thresholds) and self.thresholds[cell] == rounded
        return cell + (tied and value > decimal(rounded))

    def values(self, cell: int) -> Domain:
        if self.categories is not None:
            present = frozenset(() if cell == self.missing else (cell,))
            return Choice(present, self.categories, not present)
        if cell == self.missing:
            return ONLY_MISSING
        low: Bound = decimal(self.thresholds[cell - 1]) if cell else -inf
        high: Bound = decimal(self.thresholds[cell]) if cell < len(self.thresholds) else inf
        return Interval(low, high, low_open=cell > 0)

    def extent(self, domain: Domain) -> Extent:
        """The missing value, where the domain has it, lies at 0."""
        latest = self._latest  # most domains are the same object from row to row
        if latest is None or latest[0] is not domain:
            latest = self._latest = domain, self._measure(domain)
        return latest[1]

    def _measure(self, domain: Domain) -> Extent:
        lows, highs = np.full((2, self.missing + 1), inf)
        loose_lows, loose_highs = np.zeros((2, self.missing + 1))
        if domain.missing:
            lows[-1] = highs[-1] = 0
        if isinstance(domain, Choice):
            positions = list(domain.values)
            lows[positions] = highs[positions] = positions
        elif domain.has_values:
            first = 0 if isinstance(domain.low, float) else self._cell_from(domain.low, domain)
            last = self.missing - 1 if isinstance(domain.high, float) else self.cell_of(domain.high)
            inside = slice(first, last + 1)
            lows[inside], highs[inside] = _ends(self, domain.grid)[:, inside]
            lows[first], highs[last] = domain.low, domain.high
            loose_lows[inside] = domain.grid is None
            loose_lows[first], loose_highs[last] = domain.low_open, domain.high_open
        return Extent(lows, highs, loose_lows, loose_highs)

    def _cell_from(self, low: Number, domain: Interval) -> int:
        cell = self.cell_of(low)
        return cell + (domain.low_open and self.values(cell).high == low)


@lru_cache(maxsize=REMEMBERED_GRIDS)
def _ends(axis: Axis, grid: Grid | None) -> Floats:
    """The least and the greatest number in each cell, or inf where the grid misses it."""
    below = above = np.array(axis.thresholds)
    if grid is None:
        return np.array([np.append(-inf, above), np.append(below, inf)])
    if grid == INTEGERS and np.abs(below).max(initial=0) < 2**52:
        below = np.floor(below)
        above, repeated = below + 1, below[1:] == below[:-1]
    else:
        floors = np.array([grid.at_most(decimal(t)) for t in axis.thresholds], dtype=object)
        below, above = floors.astype(float), (floors + grid.step).astype(float)
        repeated = floors[1:] == floors[:-1]
    ends = np.array([np.append(-inf, above), np.append(below, inf)])
    ends[:, 1:-1][:, repeated] = inf
    return ends
