"""Judges single points, and moves those that meet the goal closer."""

from __future__ import annotations

import numpy as np

from .arrays import CHILD, TEST, Costs, Findings, Goal, Indices, Longs, Tests
from .compiled import kernel

TIE = 1e-13  # costs this close, relatively, are equal but for rounding


@kernel
def meets(tests: Tests, goal: Goal, point: Indices, margins: Longs) -> bool:
    """Whether the point meets the goal beyond doubt. It leaves each lead in `margins`."""
    for margin in range(len(margins)):
        margins[margin] = goal.surplus[margin] - goal.doubt[margin]
    for row in goal.roots:
        while row >= 0:
            test = goal.splits[row, TEST]
            cell, side = point[tests.features[test]], 0
            for flip in range(tests.flip_starts[test], tests.flip_starts[test + 1]):
                side ^= tests.flips[flip] <= cell
            row = goal.splits[row, CHILD + side]
        for margin in range(len(margins)):
            margins[margin] += goal.worth[~row, margin]
    met = True
    for lead in margins:
        met &= lead >= 0
    return met


@kernel
def draw_in(tests: Tests, goal: Goal, costs: Costs, found: Findings) -> None:
    """Bring each feature of the trial point home, or else closer, as far as the goal allows."""
    point, gaps = found.trial, costs.gaps
    for stage in range(2):
        for feature in range(len(point)):
            good = home = np.int64(point[feature])
            for cell in range(tests.cell_starts[feature], tests.cell_starts[feature + 1]):
                home = np.int64(cell) if gaps[cell] < gaps[home] else home
            if stage == 0 and home != good:
                point[feature] = home
                good = home if meets(tests, goal, point, found.margins) else good
            elif costs.tolls[good] + costs.peaks[good] > 0:
                bad = home
                while abs(good - bad) > 1:
                    point[feature] = middle = (good + bad) // 2
                    if gaps[middle] < gaps[good] and meets(tests, goal, point, found.margins):
                        good = middle
                    else:
                        bad = middle
            point[feature] = good


@kernel
def cost_at(costs: Costs, point: Indices) -> float:
    spent = peak = 0.0
    for cell in point:
        spent += costs.tolls[cell]
        peak = max(peak, costs.peaks[cell])
    return spent + peak


@kernel
def accept(costs: Costs, found: Findings) -> None:
    """Make the trial point the best one, and want only cheaper ones from now on."""
    for byte in range(len(found.changed)):
        found.changed[byte] = 0
    for feature in range(len(found.trial)):
        found.best[feature] = cell = found.trial[feature]
        found.changed[feature >> 3] |= (costs.gaps[cell] > 0) << (feature & 7)
    found.budget[0] = min(found.budget[0], cost_at(costs, found.best)) * (1 - TIE)
