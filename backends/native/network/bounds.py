"""Bounds that hold in spite of rounding. Every refutation comes from here.

Give each sum a multiplier, and add multiplier * (what the sum reads - its value), which is 0. What
results is a sum of terms in one feature or one unit each, and each term has a plain maximum. That
is a bound for any multipliers and any box, so a bound found for one box can be tried on the next.
"""

from __future__ import annotations

from math import inf

from .arrays import (
    HIGH,
    LOW,
    SLOPE,
    WEIGHT,
    Circuit,
    Floats,
    Goal,
    Proof,
    Tableau,
    add_scaled,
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
    return max(ends, 0.0) if low < 0 < high else ends


def propagate(net: Circuit, goal: Goal, proof: Proof, lp: Tableau, start: int, end: int) -> None:
    """Bound these sums, given the bounds of the nodes before them."""
    variables = len(net.top)
    for t in range(start, end):
        proof.high[variables + t] = _extent(net, goal, proof, lp, t, 1.0)
        proof.low[variables + t] = -_extent(net, goal, proof, lp, t, -1.0)


def _extent(net: Circuit, goal: Goal, proof: Proof, lp: Tableau, t: int, sign: float) -> float:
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


def certify(net: Circuit, goal: Goal, proof: Proof, cell: Floats) -> None:
    """Give the cell at hand the bound of `proof.multipliers`."""
    variables, sources = len(net.top), len(net.feeds)
    units, weights = sources - variables, cell[WEIGHT]
    fill(weights, 0.0)
    total = 0.0
    for t in range(len(net.bias) - 1, -1, -1):
        multiplier, node = proof.multipliers[t], variables + t
        if t < units:
            if proof.high[node] <= 0:
                multiplier = 0.0
            elif proof.low[node] >= 0:
                multiplier = weights[node]
            cell[SLOPE, node] = multiplier
        elif multiplier != 0:
            limit = multiplier * (goal.least[t - units] if multiplier > 0 else 2 * net.size[t])
            total += net.roundoff * abs(limit) - limit
        if multiplier != 0:
            total += pass_back(net, weights, t, multiplier)
    weights[sources] = total + total_reach(net, weights, proof.inner[LOW], proof.inner[HIGH])


def cell_bound(net: Circuit, proof: Proof, cell: Floats) -> float:
    """Below 0 only if no point of the cell meets the goal."""
    sources = len(net.feeds)
    if cell[LOW, sources] > 0:
        return -inf
    total: float = cell[WEIGHT, sources]
    for s in range(len(net.top), sources):
        low, high = max(proof.low[s], cell[LOW, s]), min(proof.high[s], cell[HIGH, s])
        if low > high:
            return -inf
        total += unit_reach(cell[WEIGHT, s], cell[SLOPE, s], low, high)
    return total if total < inf else inf  # never NaN
