"""Bounds that hold in spite of rounding. Every refutation comes from here.

Give each sum a multiplier, and add multiplier * (what the sum reads - its value), which is 0. What
results is a sum of terms in one feature or one unit each, and each term has a plain maximum. That
is a bound for any multipliers and any box, so a bound found for one box can be tried on the next.
"""

from __future__ import annotations

from math import inf

from .arrays import (
    CUTS,
    HIGH,
    LOW,
    MISS,
    SLOPE,
    TOTAL,
    VARIABLE,
    WEIGHT,
    Circuit,
    Floats,
    Goal,
    Proof,
    Tableau,
    add_scaled,
    copy,
    crossing,
    fill,
)


def reach(
    net: Circuit, feature: int, weights: Floats, sign: float, low: Floats, high: Floats
) -> float:
    """The most that a feature adds to sign * Σ weight * variable."""
    base = best = gain = 0.0
    for v in range(net.starts[feature], net.starts[feature + 1]):
        weight = sign * weights[v]
        base += weight * low[v]
        gain = max(weight, 0.0) * (high[v] - low[v]) + (0.0 if net.leads[v] else gain)
        best = max(best, gain)
    return base + best


def total_reach(net: Circuit, weights: Floats, low: Floats, high: Floats) -> float:
    total = 0.0
    for feature in range(len(net.starts) - 1):
        total += reach(net, feature, weights, 1.0, low, high)
    return total


def pass_back(net: Circuit, weights: Floats, t: int, multiplier: float) -> float:
    """Add a multiple of sum t to `weights`, and return its constant, rounded up."""
    first, last = net.reads[t, 0], net.reads[t, 1]
    add_scaled(weights[first:last], net.into[t, first:last], multiplier)
    return float(multiplier * net.bias[t] + abs(multiplier) * net.roundoff * net.size[t])


def unit_reach(weight: float, slope: float, low: float, high: float) -> float:
    """The greatest weight * relu(z) - slope * z."""
    ends = max(weight * max(low, 0.0) - slope * low, weight * max(high, 0.0) - slope * high)
    return max(ends, 0.0 if (low < 0) & (high > 0) else ends)


def propagate(net: Circuit, goal: Goal, proof: Proof, lp: Tableau, start: int) -> None:
    """Bound the units from `start` on, given the bounds of the nodes before them."""
    variables = len(net.top)
    for t in range(start, len(net.concave)):
        proof.high[variables + t] = extent(net, goal, proof, lp, t, 1.0)
        proof.low[variables + t] = -extent(net, goal, proof, lp, t, -1.0)


def extent(net: Circuit, goal: Goal, proof: Proof, lp: Tableau, t: int, sign: float) -> float:
    """A bound on sign * sum t, by linear bounds on the units before it."""
    variables, weights = len(net.top), proof.weights
    fill(weights, 0.0)
    total = pass_back(net, weights, t, sign)
    for s in range(net.reads[t, 1] - 1, variables - 1, -1):
        weight, low, high = weights[s], proof.low[s], proof.high[s]
        if weight != 0 and high > 0:
            slope = weight
            if low < 0:
                slope *= high / (high - low) if weight > 0 else 1.0 * (high > -low)
            total += unit_reach(weight, slope, low, high)
            total += pass_back(net, weights, s - variables, slope)
    budget = goal.price[variables]
    if budget < inf:  # a fractional knapsack: charge for each variable at the marginal rate
        count = 0
        for v in range(variables):
            if weights[v] > 0 and goal.price[v] > 0:
                lp.keys[v], lp.loads[v] = -weights[v] / goal.price[v], goal.price[v] * proof.high[v]
                lp.items[count] = v
                count += 1
        position = crossing(lp, count, budget)
        if position >= 0:
            rate = -lp.keys[lp.items[position]]
            add_scaled(weights, goal.price[:variables], -rate)
            total += rate * budget
    return total + total_reach(net, weights, proof.low, proof.high)


def certify(net: Circuit, goal: Goal, proof: Proof, cell: Floats, guess: bool) -> None:
    """Bound the cell at hand by its slopes or, with `guess`, by what suits each unit's range."""
    variables, sums, weights = len(net.top), len(net.bias), proof.weights
    units = len(net.concave)
    fill(weights, 0.0)
    total = 0.0
    for t in range(sums - 1, -1, -1):
        slope = cell[SLOPE, t]
        if t < units:
            weight, low, high = (
                weights[variables + t],
                proof.low[variables + t],
                proof.high[variables + t],
            )
            if guess:
                low, high = max(low, cell[LOW, t]), min(high, cell[HIGH, t])
            if high <= 0 or low >= 0:
                slope = weight * (high > 0)
            elif guess:
                slope = weight * high / (high - low) if weight > 0 else min(max(slope, weight), 0.0)
            cell[WEIGHT, t], cell[SLOPE, t] = weight, slope
        elif slope != 0:
            limit = slope * (goal.least[t - units] if slope > 0 else 2 * net.size[t])
            total += net.roundoff * abs(limit) - limit
        if slope != 0:
            total += pass_back(net, weights, t, slope)
    cell[TOTAL, sums] = total + total_reach(net, weights, proof.inner[LOW], proof.inner[HIGH])


def cell_bound(net: Circuit, proof: Proof, cell: Floats) -> float:
    """Below 0 only if no point of the cell meets the goal."""
    lows, highs = proof.low[len(net.top) :], proof.high[len(net.top) :]
    total, missed = cell[TOTAL, len(net.bias)], cell[MISS, len(net.bias)]
    for t in range(len(net.concave)):
        low, high = max(lows[t], cell[LOW, t]), min(highs[t], cell[HIGH, t])
        missed += 1.0 if low > high else 0.0
        total += unit_reach(cell[WEIGHT, t], cell[SLOPE, t], low, high)
    return -inf if missed else float(total) if total < inf else inf  # never NaN


def focus(net: Circuit, proof: Proof, cell: Floats, start: int, end: int) -> int:
    """Put these variables' ranges in the cell into `proof.inner`, and count the empty ones."""
    low, high, sums, missed = proof.inner[LOW], proof.inner[HIGH], len(net.bias), 0
    copy(proof.low[start:end], low[start:end])
    copy(proof.high[start:end], high[start:end])
    for i in range(sums + 1, sums + 1 + int(cell[CUTS, sums])):
        v = int(cell[VARIABLE, i])
        if start <= v < end:
            low[v], high[v] = max(low[v], cell[LOW, i]), min(high[v], cell[HIGH, i])
            missed += low[v] > high[v]
    return missed
