"""Each feature's values, divided into the cells that no split of an ensemble divides."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from functools import cache, lru_cache
from math import inf, nextafter
from typing import NamedTuple

import numpy as np

from xdsl.ir.domains import INTEGERS, ONLY_MISSING, Choice, Domain, Grid, Interval, Value, edge
from xdsl.ir.numbers import Bound, Number, decimal

from .kernels.arrays import Floats


class Stretch(NamedTuple):
    """A domain on an axis."""

    domain: Domain
    # By cell: its least and greatest value, as floats, both inf if it has none. Then for each of
    # the two, 1 if it is not attained. The missing value lies at 0.
    extent: Floats
    members: Callable[[int], Domain]  # by cell


class Axis:
    """Cell i is category i, or the numbers above threshold i - 1 up to threshold i.

    The last cell is the missing value.
    """

    def __init__(self, thresholds: list[float], categories: int | None) -> None:
        self.thresholds = thresholds
        self.categories = categories
        self.missing = len(thresholds) + 1 if categories is None else categories
        self._latest: Stretch | None = None

    def cell_of(self, value: Value) -> int:
        if value is None:
            return self.missing
        if self.categories is not None:
            return int(value)
        rounded = value.numerator / value.denominator
        cell = bisect_left(self.thresholds, rounded)
        tied = cell < len(self.thresholds) and self.thresholds[cell] == rounded
        return cell + (tied and value > edge(rounded))

    def values(self, cell: int) -> Domain:
        if self.categories is not None:
            present = frozenset(() if cell == self.missing else (cell,))
            return Choice(present, self.categories, not present)
        if cell == self.missing:
            return ONLY_MISSING
        low: Bound = edge(self.thresholds[cell - 1]) if cell else -inf
        high: Bound = edge(self.thresholds[cell]) if cell < len(self.thresholds) else inf
        return Interval(low, high, low_open=cell > 0)

    def stretch(self, domain: Domain) -> Stretch:
        latest = self._latest  # most domains are the same object from row to row
        if latest is None or latest.domain is not domain:
            members = cache(lambda cell: domain & self.values(cell))
            latest = self._latest = Stretch(domain, self._extent(domain), members)
        return latest

    def _extent(self, domain: Domain) -> Floats:
        lows, highs, loose_lows, loose_highs = extent = np.zeros((4, self.missing + 1))
        extent[:2] = inf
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
        return extent

    def _cell_from(self, low: Number, domain: Interval) -> int:
        cell = self.cell_of(low)
        return cell + (domain.low_open and self.values(cell).high == low)


def sample(values: Domain) -> Value:
    """A member that still lies above an open lower bound when it is read as a float."""
    member = values.pick()
    if isinstance(values, Interval) and values.low_open and member is not None:
        low = float(values.low)
        if float(member) == low and (above := decimal(nextafter(low, inf))) in values:
            return above
    return member


@lru_cache(maxsize=4096)
def _ends(axis: Axis, grid: Grid | None) -> Floats:
    """The least and the greatest number in each cell, or inf where the grid misses it."""
    below = above = np.array(axis.thresholds)
    if grid is None:
        return np.array([np.append(-inf, above), np.append(below, inf)])
    if grid == INTEGERS and np.abs(below).max(initial=0) < 2**52:
        below = np.floor(below)
        above, repeated = below + 1, below[1:] == below[:-1]
    else:
        floors = np.array([grid.at_most(edge(t)) for t in axis.thresholds], dtype=object)
        below, above = floors.astype(float), (floors + grid.step).astype(float)
        repeated = floors[1:] == floors[:-1]
    ends = np.array([np.append(-inf, above), np.append(below, inf)])
    ends[:, 1:-1][:, repeated] = inf
    return ends
