"""Bounds a box by Lagrangian relaxation, and chooses where to cut it.

Each tree takes its best path by itself, but pays a price for each side of a split that it takes.
Each feature takes its best cell by itself, and earns the prices of all the sides that hold it, less
a rate times its toll. At any prices and rate from 0 up, the total is at least the margin of every
point within the budget. Subgradient steps lower it towards the bound of the linear program.
"""

from __future__ import annotations

from math import inf

from .arrays import (
    CHILD,
    ROOT,
    TEST,
    WORTH_BITS,
    Box,
    Costs,
    Findings,
    Floats,
    Goal,
    Ints,
    Relaxation,
    Stack,
    Tests,
)
from .compiled import kernel
from .narrow import FAILS, HOLDS, UNDECIDED
from .points import cost_at, meets

ALLOWANCE = 1e-9  # for rounding, relative to all that is added up


@kernel
def lay_out(
    tests: Tests,
    costs: Costs,
    box: Box,
    lp: Relaxation,
    splits: Ints,
    closed_at: Ints,
    depth: int,
) -> tuple[int, int, int]:
    """Number the undecided tests and the spots. Return the counts of tests, flips and features.

    Of the cells that a spot stands for, all but the nearest are closed.
    """
    ranks, starts = box.ranks, tests.cell_starts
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
def _load_leaves(goal: Goal, lp: Relaxation, splits: Ints, blend: Floats, power: float) -> float:
    """Blend the margins at each leaf. Return the mean difference that a split makes."""
    count, spread = len(splits), 0.0
    for row in range(count):
        for side in range(2):
            place = child = splits[row, CHILD + side]
            if child < 0:
                place, worth = count + 2 * row + side, 0.0
                for margin in range(len(blend)):
                    worth += blend[margin] * goal.worth[~child, margin]
                lp.values[place] = lp.actual[place] = worth
            lp.children[2 * row + side] = place
            lp.slopes[2 * row + side] = 0.0
        first, second = lp.children[2 * row], lp.children[2 * row + 1]
        lp.values[row] = max(lp.values[first], lp.values[second])
        lp.actual[row] = min(lp.actual[first], lp.actual[second])
        lp.scales[2 * row] = (max(lp.values[first] - lp.actual[second], 0.0) / 2.0**40) ** power
        lp.scales[2 * row + 1] = (max(lp.values[second] - lp.actual[first], 0.0) / 2.0**40) ** power
        spread += lp.values[row] - lp.actual[row]
        lp.taken[row] = 0
    return spread / count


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
        length += lp.scales[2 * row] * slope0 * slope0 * ((slope0 > 0) | (prices[2 * row] > 0)) + lp.scales[2 * row + 1] * slope1 * slope1 * ((slope1 > 0) | (prices[2 * row + 1] > 0))
    return length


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
    counts: tuple[int, int, int],
    room: float,
) -> int:
    """FAILS if the bound falls below 0, and HOLDS if it comes upon a trial point that will do."""
    tune = found.tune
    depth, (count, flips, features) = stack.depth[0], counts
    spots, settled, dearest = lp.spot_starts[features], 0.0, 0.0
    spread = _load_leaves(goal, lp, splits, found.blend, tune[7])
    for margin in range(len(found.blend)):
        settled += found.blend[margin] * stack.settled[depth, margin]
    for spot in range(spots):
        lp.steps[spot] = lp.usage[spot] = 0.0
        dearest = max(dearest, lp.extras[spot])
    priced = dearest > 0 and room < inf
    rate = stack.rates[depth] if priced else 0.0
    lowest, highest, overspend = inf, -inf, 0.0
    rate_scale = tune[5] * (spread / 2.0**40) ** tune[7]
    for iteration in range(int(tune[0] if depth else tune[1])):
        tune[19] += len(splits)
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
            for feature in range(features):
                floor = lp.income[lp.chosen[feature]] - bound
                for spot in range(lp.spot_starts[feature], lp.spot_starts[feature + 1]):
                    if lp.income[spot] < floor:
                        stack.closed_at[lp.cells[spot]] = depth
        score = settled + _score(lp, splits) if spent < room else -inf
        if score > highest:
            highest = score
            for feature in range(features):
                found.trial[lp.features[feature]] = lp.cells[lp.chosen[feature]]
            affordable = score >= 0 and cost_at(costs, found.trial) < found.budget[0]
            if affordable and meets(tests, goal, found.trial, found.margins):
                return HOLDS
        fresh = max(tune[2], 1 / (iteration + 1))
        recent = max(tune[8], 1 / (iteration + 1))
        for spot in range(spots):
            lp.usage[spot] += recent * (lp.reached[spot] - lp.usage[spot])
        length = _lean(lp, splits, prices, fresh)
        if priced:
            overspend += fresh * (spent / room - 1 - overspend)
            length += rate_scale * overspend**2 * (overspend > 0 or rate > 0)
        if length == 0:
            break
        step = tune[3] * (lowest + tune[4] * spread) / length
        step = min(step, tune[6] * spread / (spread / 2.0**40) ** tune[7])
        for side in range(2 * len(splits)):
            prices[side] = max(prices[side] + step * lp.scales[side] * lp.slopes[side], 0.0)
        if priced:
            stack.rates[depth] = rate = max(rate + step * rate_scale * overspend / room, 0.0)
    return UNDECIDED


@kernel
def choose_cut(
    lp: Relaxation, splits: Ints, prices: Floats, counts: tuple[int, int, int], tune: Floats
) -> tuple[int, int, bool]:
    """The feature and cell at which the chosen spots wavered over the highest prices.

    Also whether they mostly lay from that cell up.
    """
    count, flips, features = counts
    for test in range(count):
        lp.pulls[test] = 0.0
    for row in range(len(splits)):
        lp.pulls[lp.tests[row]] += prices[2 * row] + prices[2 * row + 1] + 1
    for spot in range(lp.spot_starts[features]):
        lp.steps[spot] = 0.0
    for flip in range(flips):
        lp.steps[lp.flip_spots[flip]] += lp.pulls[lp.flip_tests[flip]]
    most, best_feature, best_spot = -1.0, 0, 0
    for feature in range(features):
        first, end = lp.spot_starts[feature] + 1, lp.spot_starts[feature + 1]
        above = below = 0.0
        for spot in range(first, end):
            above += lp.steps[spot] * (lp.usage[spot] + tune[9])
        for spot in range(first, end):
            below += lp.steps[spot] * (1 - lp.usage[spot] + tune[9])
            merit = above * below
            if tune[10] == 1:
                merit *= (lp.usage[spot] + tune[9]) * (1 - lp.usage[spot] + tune[9])
            if tune[10] == 2:
                merit = (above + below) * (lp.usage[spot] + tune[9]) * (1 - lp.usage[spot] + tune[9])
            if merit > most:
                most, best_feature, best_spot = merit, feature, spot
            above -= lp.steps[spot] * (lp.usage[spot] + tune[9])
    return int(lp.features[best_feature]), int(lp.cells[best_spot]), lp.usage[best_spot] > 0.5
