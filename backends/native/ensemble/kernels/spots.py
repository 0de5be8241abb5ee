"""Gathers a box's cells into spots, and chooses between which two to cut it."""

from __future__ import annotations

from typing import TypeAlias

from ...jit import kernel
from .arrays import TEST, Box, Costs, Floats, Ints, Relaxation, Stack, Tests

Counts: TypeAlias = tuple[int, int, int]  # of undecided tests, their flips and their features

EVEN_ODDS = 0.25  # added to the usage of each half, so that high prices count even if unopposed


@kernel
def lay_out(
    tests: Tests, costs: Costs, stack: Stack, box: Box, lp: Relaxation, splits: Ints
) -> Counts:
    """Number the undecided tests and the spots.

    Of the cells that a spot stands for, all but the nearest are closed.
    """
    ranks, starts, closed_at, depth = box.ranks, tests.cell_starts, stack.closed_at, stack.depth[0]
    for test in range(len(lp.numbers)):
        lp.numbers[test] = -1
    for rank in range(ranks[starts[-1]]):
        lp.parted[rank] = 0
    count = flips = 0
    for row in range(len(splits)):
        test = splits[row, TEST]
        if lp.numbers[test] < 0:
            lp.numbers[test] = count
            high, sign = ranks[starts[tests.features[test] + 1]], 1.0
            for flip in range(tests.flip_starts[test], tests.flip_starts[test + 1]):
                rank = ranks[tests.flips[flip]]
                if rank < high:
                    lp.parted[rank] = 1
                    lp.flip_tests[flips], lp.flip_spots[flips] = count, rank
                    lp.flip_signs[flips], sign = sign, -sign
                    flips += 1
            count += 1
        lp.tests[row] = lp.numbers[test]
    spots = features = 0
    for feature in range(len(starts) - 1):
        lp.spot_starts[features] = first = spots
        for rank in range(ranks[starts[feature]], ranks[starts[feature + 1]]):
            cell = box.cells[rank]
            if spots == first or lp.parted[rank]:
                lp.spot_of[rank] = spots
                lp.cells[spots], lp.extras[spots] = cell, box.extras[rank]
                spots += 1
            elif costs.gaps[cell] < costs.gaps[lp.cells[spots - 1]]:
                closed_at[lp.cells[spots - 1]] = depth
                lp.cells[spots - 1], lp.extras[spots - 1] = cell, box.extras[rank]
            else:
                closed_at[cell] = depth
        if spots > first + 1:
            lp.features[features] = feature
            features += 1
        else:
            spots = first
    lp.spot_starts[features] = spots
    for flip in range(flips):
        lp.flip_spots[flip] = lp.spot_of[lp.flip_spots[flip]]
    return count, flips, features


@kernel
def choose_cut(
    lp: Relaxation, splits: Ints, prices: Floats, counts: Counts, blame: Floats
) -> tuple[int, int, bool]:
    """The feature and cell where both halves stand to lose most of the prices that they earn.

    Also whether the relaxation leaned to the half from that cell up.
    """
    count, flips, features = counts
    for test in range(count):
        lp.pulls[test] = 0.0
    for row in range(len(splits)):
        lp.pulls[lp.tests[row]] += prices[2 * row] + prices[2 * row + 1] + 1
    stakes, usage = lp.steps, lp.usage
    for flip in range(flips):
        stakes[lp.flip_spots[flip]] += lp.pulls[lp.flip_tests[flip]]
    most, best_feature, best_spot = -1.0, 0, lp.spot_starts[0] + 1
    for feature in range(features):
        first, end = lp.spot_starts[feature] + 1, lp.spot_starts[feature + 1]
        above = below = 0.0
        for spot in range(first, end):
            above += stakes[spot] * (usage[spot] + EVEN_ODDS)
        for spot in range(first, end):
            below += stakes[spot] * (1 - usage[spot] + EVEN_ODDS)
            merit = above * below * (1 + blame[lp.features[feature]])
            if merit > most:
                most, best_feature, best_spot = merit, feature, spot
            above -= stakes[spot] * (usage[spot] + EVEN_ODDS)
    return lp.features[best_feature], lp.cells[best_spot], usage[best_spot] > 0.5
