"""Narrows the trees to what a box and a budget leave undecided."""

from __future__ import annotations

from math import inf

import numpy as np

from ...jit import kernel
from .arrays import CHILD, ROOT, SOURCE, TEST, Box, Costs, Flags, Floats, Goal, Ints, Longs, Tests

UNREACHED, BOTH = -1, 2  # a split's way, if not just side 0 or side 1
FAILS, UNDECIDED, HOLDS = range(3)


@kernel
def confine(
    tests: Tests, costs: Costs, box: Box, closed_at: Ints, depth: int, budget: float
) -> float:
    """Find the nearest point, close the cells that cost too much, and return the budget left."""
    starts, gaps, tolls, peaks = tests.cell_starts, costs.gaps, costs.tolls, costs.peaks
    spent = peak = 0.0
    for feature in range(len(starts) - 1):
        nearest, least = starts[feature], inf
        for cell in range(starts[feature], starts[feature + 1]):
            if closed_at[cell] > depth and gaps[cell] < least:
                nearest, least = cell, gaps[cell]
        if least == inf:
            return 0.0
        box.nearest[feature] = nearest
        spent += tolls[nearest]
        peak = max(peak, peaks[nearest])
    room = budget - spent - peak
    count = 0
    for feature in range(len(starts) - 1):
        first, paid, least = count, tolls[box.nearest[feature]], inf
        for cell in range(starts[feature], starts[feature + 1]):
            box.ranks[cell] = count
            if closed_at[cell] > depth:
                extra = tolls[cell] - paid
                if extra + max(peaks[cell] - peak, 0.0) < room:
                    least = min(least, extra)
                    box.cells[count], box.extras[count], box.least_below[count] = cell, extra, least
                    count += 1
                else:
                    closed_at[cell] = depth
        least = inf
        for rank in range(count - 1, first - 1, -1):
            box.least_above[rank] = least = min(least, box.extras[rank])
    box.ranks[starts[-1]] = count
    return room


@kernel
def reach(tests: Tests, box: Box, splits: Ints, room: float, read: Flags) -> None:
    """Find the ways that points of the box, within the budget, can take at each split."""
    ranks, flips = box.ranks, tests.flips
    for test in range(len(box.sides)):
        box.sides[test] = -1
    for row in range(len(splits)):
        box.spent[row] = 0.0 if splits[row, ROOT] else inf
        box.crossed[row] = 0
    for row in range(len(splits) - 1, -1, -1):
        spent, crossed = box.spent[row], box.crossed[row]
        if spent == inf:
            box.ways[row] = UNREACHED
            continue
        test = splits[row, TEST]
        feature = tests.features[test]
        if box.sides[test] < 0:
            read[feature >> 3] |= 1 << (feature & 7)
            low, high = ranks[tests.cell_starts[feature]], ranks[tests.cell_starts[feature + 1]]
            nearest = ranks[box.nearest[feature]]
            side, below, above = 0, inf, inf
            flip, end = np.int64(tests.flip_starts[test]), tests.flip_starts[test + 1]
            while flip < end:
                rank = ranks[flips[flip]]
                flip += 1
                if flip < end and ranks[flips[flip]] == rank:
                    flip += 1  # no open cell lies between the two
                elif rank <= nearest:
                    side ^= 1
                    below = box.least_below[rank - 1] if rank > low else inf
                else:
                    above = box.least_above[rank] if rank < high else inf
                    break
            box.sides[test], box.crossings[test] = side, min(below, above)
        side, toll = box.sides[test], box.crossings[test]
        child = splits[row, CHILD + side]
        if child >= 0:
            box.spent[child] = min(box.spent[child], spent)
            box.crossed[child] |= crossed
        bit = 1 << (feature & 63)
        spent = max(spent, toll) if crossed & bit else spent + toll
        box.ways[row] = BOTH if spent < room else side
        child = splits[row, CHILD + 1 - side]
        if spent < room and child >= 0:
            box.spent[child] = min(box.spent[child], spent)
            box.crossed[child] |= crossed | bit if toll else crossed


@kernel
def keep_undecided(
    tests: Tests,
    goal: Goal,
    box: Box,
    splits: Ints,
    prices: Floats,
    kept: Ints,
    kept_prices: Floats,
    settled: Longs,
) -> int:
    """Copy the splits that can go both ways, and add the decided trees to `settled`."""
    count = 0
    for row in range(len(splits)):
        way = box.ways[row]
        if way == UNREACHED:
            continue
        first = splits[row, CHILD + (way & 1)]
        first = box.moved[first] if first >= 0 else first
        if way == BOTH:
            second = splits[row, CHILD + 1]
            second = box.moved[second] if second >= 0 else second
            alike = first == second
            if first < 0 and second < 0:
                alike = True
                for output in range(tests.leaves.shape[1]):
                    alike &= tests.leaves[~first, output] == tests.leaves[~second, output]
            if not alike:
                kept[count, TEST], kept[count, ROOT] = splits[row, TEST], 0
                kept[count, CHILD], kept[count, CHILD + 1], kept[count, SOURCE] = first, second, row
                kept_prices[2 * count] = prices[2 * row]
                kept_prices[2 * count + 1] = prices[2 * row + 1]
                first = count
                count += 1
        box.moved[row] = first
        if splits[row, ROOT] and first >= 0:
            kept[first, ROOT] = 1
        elif splits[row, ROOT]:
            for margin in range(len(settled)):
                settled[margin] += goal.worth[~first, margin]
    return count


@kernel
def weigh(goal: Goal, box: Box, splits: Ints, settled: Longs) -> int:
    """FAILS if even each tree's best leaf misses a margin, and HOLDS if the nearest point does it.

    The sums are whole numbers, so a tie of pure leaves is decided here.
    """
    verdict = HOLDS
    for margin in range(len(settled)):
        highest = at_nearest = settled[margin]
        for row in range(len(splits)):
            side = box.sides[splits[row, TEST]]
            near, far = splits[row, CHILD + side], splits[row, CHILD + 1 - side]
            box.at_nearest[row] = box.at_nearest[near] if near >= 0 else goal.worth[~near, margin]
            box.highest[row] = max(
                box.highest[near] if near >= 0 else goal.worth[~near, margin],
                box.highest[far] if far >= 0 else goal.worth[~far, margin],
            )
            highest += splits[row, ROOT] * box.highest[row]
            at_nearest += splits[row, ROOT] * box.at_nearest[row]
        if highest < 0:
            return FAILS
        if at_nearest < goal.doubt[margin]:
            verdict = UNDECIDED
    return verdict
