"""A lower bound on a cost at every leaf of a tree, in floats."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from xdsl.ir.domains import Box, Domain

from .cost import Cost
from .leaves import SLACK, Floats, Leaves


class Prices:
    def __init__(self, leaves: Leaves, cost: Cost) -> None:
        self._leaves = leaves
        self._cost = cost
        self._of_feature = lru_cache(leaves.memory)(self._price)
        # Counts and maxima tie often. Nothing rounds them, so a tie is seen without settling it.
        whole = all(isinstance(weight, int) for weight in (*cost.l0, cost.linf))
        rounded = any(cost.l1) or (cost.linf and any(cost.l0)) or not whole
        self._discount = 1 - SLACK * len(cost.l1) if rounded else 1.0

    def between(self, own: Box, other: Box) -> Floats:
        """From what each leaf leaves of the `own` box, to the `other` box."""
        total, peak = np.zeros((2, len(self._leaves.paths)))
        for summed, peaked in map(self._of_feature, range(len(own)), own, other):
            if summed is not None:
                total += summed
            if peaked is not None:
                np.maximum(peak, peaked, out=peak)
        bounds: Floats = (total + peak) * self._discount
        return bounds

    def _price(
        self, feature: int, own: Domain, other: Domain
    ) -> tuple[Floats | None, Floats | None]:
        """What a feature adds to the sum, and what it offers to the maximum."""
        cost, scale = self._cost, self._cost.scales[feature]
        if scale == 0 or (feature not in self._leaves.used and not (own & other).empty):
            return None, None
        axis = self._leaves.axis(feature)
        differences = axis.differences(own, other, scale)
        summed = float(cost.l1[feature]) * differences
        if count := cost.l0[feature]:
            summed += float(count) * axis.differences(own, other, None)
        peaked = float(cost.linf) * differences if cost.peaked[feature] else None
        return summed if summed.any() else None, peaked


@lru_cache(maxsize=4)
def prices_of(leaves: Leaves, cost: Cost) -> Prices:
    return Prices(leaves, cost)
