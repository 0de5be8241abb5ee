"""Several margins as one: a point that meets them all also meets any weighted mean of them."""

from __future__ import annotations

from math import exp

from ...jit import kernel
from .arrays import CHILD, ROOT, Floats, Goal, Ints, Longs, Relaxation

LEAST_SHARE = 1e-3  # from which a margin can soon recover


@kernel
def blend_leaves(goal: Goal, lp: Relaxation, splits: Ints, blend: Floats, settled: Longs) -> float:
    """Blend the margins at each leaf. Return the blend of what is settled."""
    for row in range(len(splits)):
        for side in range(2):
            child = splits[row, CHILD + side]
            if child < 0:
                place, worth = len(splits) + 2 * row + side, 0.0
                for margin in range(len(blend)):
                    worth += blend[margin] * goal.worth[~child, margin]
                lp.values[place] = lp.actual[place] = worth
    total = 0.0
    for margin in range(len(blend)):
        total += blend[margin] * settled[margin]
    return total


@kernel
def lean_blend(
    goal: Goal, lp: Relaxation, splits: Ints, blend: Floats, settled: Longs, fresh: float
) -> float:
    """Mix in each margin's lead on the chosen paths. Return the squared length of the leads."""
    for margin in range(len(blend)):
        lp.tallies[margin] = settled[margin]
    for root in range(len(splits)):
        if splits[root, ROOT]:
            row = root
            while row >= 0:
                row = splits[row, CHILD + lp.picks[row]]
            for margin in range(len(blend)):
                lp.tallies[margin] += goal.worth[~row, margin]
    mean = length = 0.0
    for margin in range(len(blend)):
        mean += blend[margin] * lp.tallies[margin]
    for margin in range(len(blend)):
        lp.leads[margin] += fresh * (lp.tallies[margin] - mean - lp.leads[margin])
        length += blend[margin] * lp.leads[margin] ** 2
    return length


@kernel
def shift_blend(lp: Relaxation, blend: Floats, step: float) -> None:
    """Give the margins that lag a greater share."""
    total = 0.0
    for margin in range(len(blend)):
        factor = exp(min(max(-step * lp.leads[margin], -1.0), 1.0))
        blend[margin] = max(blend[margin] * factor, LEAST_SHARE)
        total += blend[margin]
    for margin in range(len(blend)):
        blend[margin] /= total
