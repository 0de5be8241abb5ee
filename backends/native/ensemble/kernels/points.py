"""Judges single points, and moves those that meet the goal closer."""

from __future__ import annotations

import numpy as np

from ...jit import kernel
from .arrays import CHILD, TEST, Costs, Findings, Goal, Indices, Tests

TIE = 1e-13  # costs this close, relatively, are equal but for rounding


@kernel
def _walk(tests: Tests, goal: Goal, point: Indices, row: int) -> tuple[int, int]:
    """The leaf that a point reaches from a root, and the features on the way, modulo 64."""
    read = 0
    while row >= 0:
        test = goal.splits[row, TEST]
        feature, side = tests.features[test], 0
        read |= 1 << (feature & 63)
        for flip in range(tests.flip_starts[test], tests.flip_starts[test + 1]):
            side ^= tests.flips[flip] <= point[feature]
        row = goal.splits[row, CHILD + side]
    return ~row, read


@kernel
def meets(tests: Tests, goal: Goal, found: Findings) -> bool:
    """Whether the trial point meets the goal beyond doubt. It notes its paths and its leads."""
    for tree in range(len(goal.roots)):
        found.leaves[tree], found.paths[tree] = _walk(tests, goal, found.trial, goal.roots[tree])
    met = True
    for margin in range(len(found.leads)):
        lead = goal.surplus[margin] - goal.doubt[margin]
        for leaf in found.leaves:
            lead += goal.worth[leaf, margin]
        found.leads[margin] = lead
        met &= lead >= 0
    return met


@kernel
def _move(tests: Tests, goal: Goal, found: Findings, feature: int, cell: np.int64) -> bool:
    """Move the trial point if it then meets the goal. Only trees that read the feature are run."""
    before, found.trial[feature] = found.trial[feature], cell
    moves = found.moves
    count = 0
    for tree in range(len(goal.roots)):
        moves[count, 0] = tree
        count += found.paths[tree] >> (feature & 63) & 1
    for move in range(count):
        moves[move, 1], moves[move, 2] = _walk(tests, goal, found.trial, goal.roots[moves[move, 0]])
    for commit in range(2):
        for margin in range(len(found.leads)):
            lead = found.leads[margin]
            for move in range(count):
                old, new = found.leaves[moves[move, 0]], moves[move, 1]
                lead += goal.worth[new, margin] - goal.worth[old, margin]
            if lead < 0:
                found.trial[feature] = before
                return False
            if commit:
                found.leads[margin] = lead
    for move in range(count):
        found.leaves[moves[move, 0]], found.paths[moves[move, 0]] = moves[move, 1], moves[move, 2]
    return True


@kernel
def draw_in(tests: Tests, goal: Goal, costs: Costs, found: Findings) -> None:
    """Bring each feature of the trial point home, or else closer, as far as the goal allows."""
    gaps = costs.gaps
    meets(tests, goal, found)
    stage, moved = 0, True
    while moved or stage < 2:  # home, then closer, then home again until nothing moves
        moved = moved and stage == 1
        for feature in range(len(found.trial)):
            good = bad = np.int64(found.trial[feature])
            for cell in range(tests.cell_starts[feature], tests.cell_starts[feature + 1]):
                bad = np.int64(cell) if gaps[cell] < gaps[bad] else bad
            if stage != 1 and bad != good:
                moved |= _move(tests, goal, found, feature, bad)
            while stage == 1 and abs(good - bad) > 1 and costs.tolls[good] + costs.peaks[good] > 0:
                middle = (good + bad) // 2
                if gaps[middle] < gaps[good] and _move(tests, goal, found, feature, middle):
                    good, moved = middle, True
                else:
                    bad = middle
        stage += 1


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
