"""Bounds a box by Lagrangian relaxation.

Each tree takes its best path by itself, but pays a price for each side of a split that it takes.
Each feature takes its best cell by itself, and earns the prices of all the sides that hold it, less
a rate times its toll. At any prices and rate from 0 up, the total is at least the margin of every
point within the budget. Subgradient steps lower it towards the bound of the linear program.
"""

from __future__ import annotations

from math import inf

from ...jit import kernel
from .arrays import (
    CHILD,
    ROOT,
    WORTH_BITS,
    Costs,
    Findings,
    Floats,
    Goal,
    Ints,
    Relaxation,
    Stack,
    Tests,
)
from .blend import blend_leaves, lean_blend, shift_blend
from .narrow import FAILS, HOLDS, UNDECIDED
from .points import cost_at, meets
from .spots import Counts

ALLOWANCE = 1e-9  # for rounding, relative to all that is added up

# These bear on speed alone. A spread is the mean range of the leaves under a split.
ROOT_STEPS, STEPS = 32, 14
FRESH = 0.2  # the newest subgradient's part in the direction of a step
DAMPING = 0.4  # of Polyak's step
OVERSHOOT = 0.7  # how many spreads below 0 a step aims
RATE_PACE = 20.0  # how much faster than a price the worth of the budget moves
BLEND_PACE = 0.1


@kernel
def relax(
    tests: Tests,
    goal: Goal,
    costs: Costs,
    stack: Stack,
    found: Findings,
    lp: Relaxation,
    splits: Ints,
    prices: Floats,
    counts: Counts,
    room: float,
) -> int:
    """FAILS if the bound falls below 0, and HOLDS if it comes upon a trial point that will do."""
    depth, (count, flips, features) = stack.depth[0], counts
    spots, blend, decided = lp.spot_starts[features], stack.blends[depth], stack.settled[depth]
    settled = blend_leaves(goal, lp, splits, blend, decided)
    spread = _link(lp, splits)
    priced = False
    for spot in range(spots):
        lp.steps[spot] = lp.usage[spot] = 0.0
        priced |= lp.extras[spot] > 0 and room < inf
    for margin in range(len(blend)):
        lp.leads[margin] = 0.0
    rate = min(stack.rates[depth], spread * len(splits) / room) if priced else 0.0
    lowest, overspend, blend_pace = inf, 0.0, BLEND_PACE / spread**2
    for done in range(STEPS if depth else ROOT_STEPS):
        for test in range(count):
            lp.pulls[test] = lp.truths[test] = 0.0
        paths, volume = _choose_paths(lp, splits, prices)
        income, spent = _choose_spots(lp, flips, features, rate)
        credit = rate * room if priced else 0.0
        bound = settled + paths + income + credit
        bound += ALLOWANCE * (2.0**WORTH_BITS + volume + credit)
        if bound < 0:
            return FAILS
        if bound < lowest:
            lowest = bound
            _close_poor_spots(stack, lp, features, bound)
        if spent < room and settled + _score(lp, splits) >= 0:
            for feature in range(features):
                found.trial[lp.features[feature]] = lp.cells[lp.chosen[feature]]
            if cost_at(costs, found.trial) < found.budget[0] and meets(tests, goal, found):
                return HOLDS
        for spot in range(spots):
            lp.usage[spot] += (lp.reached[spot] - lp.usage[spot]) / (done + 1)
        fresh = max(FRESH, 1 / (done + 1))
        length = _lean(lp, splits, prices, fresh)
        if priced:
            overspend += fresh * (spent / room - 1 - overspend)
            length += RATE_PACE * overspend**2 * (overspend > 0 or rate > 0)
        if len(blend) > 1:
            length += blend_pace * lean_blend(goal, lp, splits, blend, decided, fresh)
        if length == 0:
            break
        step = min(DAMPING * (lowest + OVERSHOOT * spread) / length, spread / (done + 2))
        for side in range(2 * len(splits)):
            prices[side] = max(prices[side] + step * lp.slopes[side], 0.0)
        if priced:
            stack.rates[depth] = rate = max(rate + step * RATE_PACE * overspend / room, 0.0)
        if len(blend) > 1:
            shift_blend(lp, blend, step * blend_pace)
            settled = blend_leaves(goal, lp, splits, blend, decided)
    return UNDECIDED


@kernel
def _link(lp: Relaxation, splits: Ints) -> float:
    """Give each split its children's places, and return the spread."""
    count, ranges = len(splits), 0.0
    for row in range(count):
        for side in range(2):
            child = splits[row, CHILD + side]
            lp.children[2 * row + side] = child if child >= 0 else count + 2 * row + side
            lp.slopes[2 * row + side] = 0.0
        first, second = lp.children[2 * row], lp.children[2 * row + 1]
        lp.values[row] = max(lp.values[first], lp.values[second])
        lp.actual[row] = min(lp.actual[first], lp.actual[second])
        ranges += lp.values[row] - lp.actual[row]
        lp.taken[row] = 0
    return 1 + ranges / count


@kernel
def _choose_paths(lp: Relaxation, splits: Ints, prices: Floats) -> tuple[float, float]:
    """Each tree's best path. Return their total, with side 0's earnings, and the sum of prices."""
    total = volume = 0.0
    for row in range(len(splits)):
        price0, price1 = prices[2 * row], prices[2 * row + 1]
        first = lp.values[lp.children[2 * row]] - price0
        second = lp.values[lp.children[2 * row + 1]] - price1
        lp.values[row] = value = max(first, second)
        lp.picks[row] = second > first
        lp.pulls[lp.tests[row]] += price1 - price0
        total += price0 + splits[row, ROOT] * value
        volume += price0 + price1
    return total, volume


@kernel
def _choose_spots(lp: Relaxation, flips: int, features: int, rate: float) -> tuple[float, float]:
    """Each feature's best spot. Return their total income and their extra toll."""
    for flip in range(flips):
        lp.steps[lp.flip_spots[flip]] += lp.flip_signs[flip] * lp.pulls[lp.flip_tests[flip]]
    total = spent = 0.0
    for feature in range(features):
        first, end = lp.spot_starts[feature], lp.spot_starts[feature + 1]
        earned, most, chosen = 0.0, -inf, first
        for spot in range(first, end):
            earned += lp.steps[spot]
            lp.steps[spot] = 0.0
            lp.income[spot] = income = earned - rate * lp.extras[spot]
            chosen = spot if income > most else chosen
            most = max(most, income)
        for spot in range(first, end):
            lp.reached[spot] = spot <= chosen
        lp.chosen[feature] = chosen
        total += most
        spent += lp.extras[chosen]
    for flip in range(flips):
        lp.truths[lp.flip_tests[flip]] += lp.flip_signs[flip] * lp.reached[lp.flip_spots[flip]]
    return total, spent


@kernel
def _close_poor_spots(stack: Stack, lp: Relaxation, features: int, bound: float) -> None:
    """Those at which the bound would fall below 0."""
    for feature in range(features):
        least = lp.income[lp.chosen[feature]] - bound
        for spot in range(lp.spot_starts[feature], lp.spot_starts[feature + 1]):
            if lp.income[spot] < least:
                stack.closed_at[lp.cells[spot]] = stack.depth[0]


@kernel
def _score(lp: Relaxation, splits: Ints) -> float:
    """What the undecided trees really give the chosen spots."""
    total = 0.0
    for row in range(len(splits)):
        lp.actual[row] = value = lp.actual[lp.children[2 * row + (lp.truths[lp.tests[row]] > 0)]]
        total += splits[row, ROOT] * value
    return total


@kernel
def _lean(lp: Relaxation, splits: Ints, prices: Floats, fresh: float) -> float:
    """Mix the disagreement of paths and spots into the slopes. Return their squared length."""
    length = 0.0
    for row in range(len(splits) - 1, -1, -1):
        taken, pick = lp.taken[row] | splits[row, ROOT], lp.picks[row]
        lp.taken[row] = 0
        lp.taken[lp.children[2 * row + pick]] |= taken
        truth, second = lp.truths[lp.tests[row]], taken & pick
        slope0, slope1 = lp.slopes[2 * row], lp.slopes[2 * row + 1]
        lp.slopes[2 * row] = slope0 = slope0 + fresh * (taken - second - 1 + truth - slope0)
        lp.slopes[2 * row + 1] = slope1 = slope1 + fresh * (second - truth - slope1)
        length += slope0 * slope0 * ((slope0 > 0) | (prices[2 * row] > 0))
        length += slope1 * slope1 * ((slope1 > 0) | (prices[2 * row + 1] > 0))
    return length
