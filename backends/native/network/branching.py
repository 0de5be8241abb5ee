"""Branch and bound: refute each open cell, find a point in it, or split it."""

from __future__ import annotations

from math import floor, inf

from .arrays import (
    CLIMBS,
    COLUMNS,
    CUTS,
    HIGH,
    KEPT,
    LOW,
    OPEN,
    PINNING,
    PIVOTS,
    SLOPE,
    STEPS,
    WEIGHT,
    WORK,
    Circuit,
    Floats,
    Goal,
    Probe,
    Proof,
    Tableau,
    copy,
    has,
)
from .bounds import cell_bound, certify, focus, unit_reach
from .cells import reject, repin, restart, split
from .points import assign, climb, list_changes, refresh, retreat, score
from .relaxation import choose_split, read_slopes, relax, restrict, variable_value
from .simplex import OPTIMAL, SPENT, solve

# Where `advance` starts: in the box given, in that of the pins, where it stopped, or there once the
# point in doubt is known not to meet the goal.
BOX, PINS, RESUME, REJECT = range(4)
# Why it stops. The trial point meets the goal (FOUND) or is too close to call (DOUBT), the work is
# spent, there is no room for a cell or for a cut, or a rejected point cannot be cut off.
REFUTED, FOUND, DOUBT, PAUSED, FULL, NARROW, STUCK = range(7)


def advance(
    net: Circuit, goal: Goal, proof: Proof, probe: Probe, lp: Tableau, start: int, work: int
) -> int:
    """Search until there is something to report, or about `work` operations are spent."""
    variables, sums, counts = len(net.top), len(net.bias), proof.counts
    lp.counts[WORK] = work
    if start <= PINS:
        lp.counts[COLUMNS], lp.counts[STEPS], counts[PINNING] = 0, 0, start == PINS
    best = _climb_from_best(net, goal, proof, probe) if counts[PINNING] else -inf
    if start == BOX:
        restart(net, goal, proof, lp, False)
    elif start == PINS and best <= 0:
        repin(net, goal, proof, probe, lp)
    elif start == REJECT and not reject(net, proof, probe.trial):
        return STUCK
    # With far more inputs than units, programs are dear, and one unit's sign hardly binds another.
    wide = counts[PINNING] and len(goal.least) == 1 and variables > 4 * len(net.concave)
    while best <= 0:
        if counts[OPEN] == 0:
            return REFUTED
        cell = proof.cells[proof.stack[counts[OPEN] - 1]]
        if max(counts[OPEN], counts[KEPT]) == len(proof.stack):
            return FULL
        if sums + 1 + cell[CUTS, sums] == cell.shape[1]:
            return NARROW
        if lp.counts[WORK] <= 0:
            return PAUSED
        lp.counts[WORK] -= (sums + 10) * (len(net.feeds) + 10)
        if cell_bound(net, proof, cell) < 0:
            counts[OPEN] -= 1
            continue
        focus(net, proof, cell, 0, variables)
        if wide and lp.counts[STEPS] == 0 and _guess(net, goal, proof, probe, cell):
            continue
        if not _solve(net, goal, proof, lp, cell):
            return PAUSED
        if cell_bound(net, proof, cell) < 0:
            counts[OPEN] -= 1
            continue
        source, cut, upward = choose_split(net, proof, lp, cell)
        value = _try_solution(net, goal, proof, probe, lp)
        if counts[PINNING] and value > -inf and source >= 0:
            value = climb(net, goal, proof, probe, probe.trial)
        if value > best:
            best = value
            copy(probe.trial, probe.best)
        if value <= 0:
            if source < 0:
                list_changes(net, probe)
                return DOUBT
            split(net, proof, source, cut, upward)
    copy(probe.best, probe.trial)
    if counts[PINNING]:
        retreat(net, goal, proof, probe)
    score(net, goal, probe, probe.trial[variables:])
    return FOUND


def _climb_from_best(net: Circuit, goal: Goal, proof: Proof, probe: Probe) -> float:
    """The best point so far is seldom far from one that meets the goal under the next pins."""
    for feature in range(len(net.starts) - 1):
        if has(probe.pinned, feature):
            for v in range(net.starts[feature], net.starts[feature + 1]):
                assign(net, probe.best, v, probe.anchor[v])
    proof.counts[CLIMBS] += 1
    if proof.counts[CLIMBS] % 16 == 0:
        refresh(net, probe.best)
    return climb(net, goal, proof, probe, probe.best)


def _guess(net: Circuit, goal: Goal, proof: Proof, probe: Probe, cell: Floats) -> bool:
    """Refute or split the cell without a program, unless one is likely to do much better."""
    variables = len(net.top)
    certify(net, goal, proof, cell, True)
    bound = cell_bound(net, proof, cell)
    if bound < 0:
        proof.counts[OPEN] -= 1
        return True
    # At the corner where the bound is attained, each unit accounts for a part of its error.
    for v in range(variables):
        assign(net, probe.trial, v, proof.inner[HIGH if proof.weights[v] > 0 else LOW, v])
    if score(net, goal, probe, probe.trial[variables:]) > 0:
        return False
    worst, widest, mendable = -1, 0.0, 0.0
    for t in range(len(net.concave)):
        low = max(proof.low[variables + t], cell[LOW, t])
        high = min(proof.high[variables + t], cell[HIGH, t])
        weight, slope, z = cell[WEIGHT, t], cell[SLOPE, t], probe.nodes[t]
        error = unit_reach(weight, slope, low, high) - weight * max(z, 0.0) + slope * z
        if weight <= 0:
            mendable += error
        elif low < 0 < high and error > widest:
            worst, widest = t, error
    if worst < 0 or mendable > bound:
        return False
    split(net, proof, variables + worst, 0.0, probe.nodes[worst] > 0)
    return True


def _solve(net: Circuit, goal: Goal, proof: Proof, lp: Tableau, cell: Floats) -> bool:
    """Give the cell the bound that its program suggests. False if the work is spent first."""
    objective, counts = len(net.feeds), lp.counts
    # Pivots gather errors, so the program is made anew when it is old or its verdict fails.
    stale = counts[COLUMNS] == 0 or counts[PIVOTS] - counts[STEPS] > 5000
    for cutoff in (-1e-6, -inf):
        if stale:
            relax(net, goal, proof, lp)
        restrict(net, goal, proof, lp, cell)
        outcome = solve(lp, objective, cutoff)
        if outcome == SPENT:
            return False
        read_slopes(net, proof, lp, outcome, cell[SLOPE])
        certify(net, goal, proof, cell, False)
        if (outcome == OPTIMAL and lp.value[objective] > 0) or cell_bound(net, proof, cell) < 0:
            break
        stale = counts[PIVOTS] > counts[STEPS]
    counts[STEPS] = 0
    return True


def _try_solution(net: Circuit, goal: Goal, proof: Proof, probe: Probe, lp: Tableau) -> float:
    """Make the program's solution, rounded, the trial point, and score it."""
    for v in range(len(net.top)):
        value = variable_value(proof, lp, v)
        probe.trial[v] = floor(value + 0.5) if net.whole[v] else value
    refresh(net, probe.trial)
    return score(net, goal, probe, probe.trial[len(net.top) :])
