"""Branch and bound over cells, and the upkeep of a proof as features are pinned and freed."""

from __future__ import annotations

from math import floor, inf

from .arrays import (
    COLUMNS,
    HIGH,
    KEPT,
    LOW,
    OPEN,
    PINNING,
    PIVOTS,
    ROWS,
    UPDATES,
    WEIGHT,
    Circuit,
    Floats,
    Goal,
    Probe,
    Proof,
    Tableau,
    copy,
    fill,
)
from .bounds import cell_bound, certify, propagate, reach
from .points import assign, climb, list_changes, refresh, retreat, score
from .relaxation import choose_split, read_multipliers, relax, restrict, variable_value
from .simplex import OPTIMAL, solve

# Where `advance` starts: in the box given, in that of the pins (anew or with the proof so far),
# where it stopped, or there once the point in doubt is known not to meet the goal.
BOX, PINS, REPINS, RESUME, REJECT = range(5)
# Why it stops. The trial point meets the goal (FOUND), or is too close to call (DOUBT).
REFUTED, FOUND, DOUBT, PAUSED, FULL, STUCK = range(6)

MOST_UPDATES = 2048  # of bounds in place; `Circuit.roundoff` allows for their errors


def advance(
    net: Circuit, goal: Goal, proof: Proof, probe: Probe, lp: Tableau, start: int, work: int
) -> int:
    """Search until there is something to report, or about `work` operations are spent."""
    variables, sources = len(net.top), len(net.feeds)
    if start <= REPINS:
        _begin(net, goal, proof, probe, lp, start)
    if proof.counts[OPEN] == 0:
        return REFUTED
    if start == REJECT and not _reject(net, proof, probe):
        return STUCK
    pinning = proof.counts[PINNING] > 0
    best = climb(net, goal, proof, probe, probe.best) if pinning else -inf
    while best <= 0:
        if proof.counts[OPEN] == 0:
            return REFUTED
        if max(proof.counts[OPEN], proof.counts[KEPT]) == len(proof.stack):
            return FULL
        if work <= 0:
            return PAUSED
        cell = proof.cells[proof.stack[proof.counts[OPEN] - 1]]
        if cell_bound(net, proof, cell) < 0 or _refute(net, goal, proof, lp, cell):
            proof.counts[OPEN] -= 1
            work -= (lp.counts[ROWS] + 10) * (lp.counts[COLUMNS] + 10)
            continue
        source, cut, upward = choose_split(net, proof, lp)
        value = _try_solution(net, goal, proof, probe, lp)
        if pinning and value > -inf and (source >= 0 or value > 0):
            value = climb(net, goal, proof, probe, probe.trial)
        if value > best:
            best = value
            copy(probe.trial, probe.best)
        if value <= 0:
            if source < 0:
                list_changes(net, probe)
                return DOUBT
            _split(proof, source, cut, cut + (source < variables), upward)
        work -= (lp.counts[ROWS] + 10) * (sources + 10)
    copy(probe.best, probe.trial)
    if pinning:
        retreat(net, goal, proof, probe)
    score(net, goal, probe, probe.trial[variables:])
    return FOUND


def _try_solution(net: Circuit, goal: Goal, proof: Proof, probe: Probe, lp: Tableau) -> float:
    """Make the program's solution, rounded, the trial point, and score it."""
    for v in range(len(net.top)):
        value = variable_value(proof, lp, v)
        probe.trial[v] = floor(value + 0.5) if net.whole[v] else value
    refresh(net, probe.trial)
    return score(net, goal, probe, probe.trial[len(net.top) :])


def _begin(net: Circuit, goal: Goal, proof: Proof, probe: Probe, lp: Tableau, start: int) -> None:
    """Bound the units on the new box, and open the cells whose bounds do not refute it."""
    variables, sources = len(net.top), len(net.feeds)
    units, counts = sources - variables, proof.counts
    reuse = start == REPINS and counts[KEPT] > 0 and counts[UPDATES] < MOST_UPDATES
    lp.counts[COLUMNS], counts[PINNING] = 0, start != BOX
    if start != BOX:
        _pin(net, proof, probe, reuse)
    if not reuse:
        propagate(net, goal, proof, lp, 0, units)
        refresh(net, probe.best)
        for i in range(len(proof.stack)):
            proof.stack[i] = i
        root = proof.cells[0]
        for plane in range(len(root)):
            fill(root[plane], -inf if plane == LOW else inf if plane == HIGH else 0.0)
        root[LOW, sources], root[WEIGHT, sources] = 0.0, inf
        counts[OPEN], counts[KEPT], counts[UPDATES] = 1, start != BOX, 0
        return
    if units:
        propagate(net, goal, proof, lp, net.feeds[variables], units)
    counts[OPEN], worst = 0, 0.0
    for c in range(counts[KEPT]):
        bound = cell_bound(net, proof, proof.cells[c])
        if bound >= 0:
            top = counts[OPEN]
            proof.stack[top] = c
            if bound < worst:  # the likeliest home of a point stays on top
                proof.stack[top - 1], proof.stack[top] = c, proof.stack[top - 1]
            counts[OPEN], worst = top + 1, max(worst, bound)


def _pin(net: Circuit, proof: Proof, probe: Probe, reuse: bool) -> None:
    """Make the box that of the pins. The second half of `probe.pinned` holds the last ones."""
    size = len(probe.changed)
    for i in range(size):
        wanted, flipped = probe.pinned[i], probe.pinned[i] ^ probe.pinned[size + i]
        probe.pinned[size + i] = wanted
        for bit in range(8 if flipped else 0):
            if flipped >> bit & 1:
                feature = 8 * i + bit
                if reuse:
                    _account(net, proof, feature, -1.0)
                for v in range(net.starts[feature], net.starts[feature + 1]):
                    proof.low[v], proof.high[v] = 0.0, net.top[v]
                    if wanted >> bit & 1:
                        proof.low[v] = proof.high[v] = probe.anchor[v]
                        assign(net, probe.best, v, probe.anchor[v])
                if reuse:
                    _account(net, proof, feature, 1.0)
                    proof.counts[UPDATES] += 1


def _account(net: Circuit, proof: Proof, feature: int, sign: float) -> None:
    """Add a feature's share to the bounds of the first layer and of the cells, or take it out."""
    variables, sources = len(net.top), len(net.feeds)
    for t in range(net.feeds[variables] if sources > variables else 0):
        weights = net.into[t]
        proof.high[variables + t] += sign * reach(net, feature, weights, 1.0, proof.low, proof.high)
        proof.low[variables + t] -= sign * reach(net, feature, weights, -1.0, proof.low, proof.high)
    low, high = proof.inner[LOW], proof.inner[HIGH]
    for c in range(proof.counts[KEPT]):
        cell = proof.cells[c]
        for v in range(net.starts[feature], net.starts[feature + 1]):
            low[v], high[v] = proof.low[v], proof.high[v]
            if net.whole[v]:
                low[v], high[v] = max(low[v], cell[LOW, v]), min(high[v], cell[HIGH, v])
                if low[v] > high[v]:
                    cell[LOW, sources] += sign
        cell[WEIGHT, sources] += sign * reach(net, feature, cell[WEIGHT], 1.0, low, high)


def _refute(net: Circuit, goal: Goal, proof: Proof, lp: Tableau, cell: Floats) -> bool:
    """Solve the cell's program, and see whether the bound that it suggests is below 0."""
    sources = len(net.feeds)
    # A bound that is kept lasts longer if it is as low as it can be.
    cutoff = -inf if proof.counts[KEPT] else -1e-6
    for attempt in range(2):
        if attempt or lp.counts[COLUMNS] == 0 or lp.counts[PIVOTS] > 5000:
            relax(net, goal, proof, lp)
        restrict(net, goal, proof, lp, cell)
        outcome = solve(lp, sources, -inf if attempt else cutoff)
        if outcome == OPTIMAL and lp.value[sources] > 0 and not proof.counts[KEPT]:
            return False
        read_multipliers(net, proof, lp, outcome)
        certify(net, goal, proof, cell)
        if cell_bound(net, proof, cell) < 0:
            return True
        if outcome == OPTIMAL and lp.value[sources] > 0:
            return False
    return False


def _split(proof: Proof, source: int, below: float, above: float, upward: bool) -> None:
    """Put two cells in place of the top one."""
    top = proof.counts[OPEN]
    if proof.counts[KEPT]:
        proof.stack[top] = proof.counts[KEPT]
        proof.counts[KEPT] += 1
    proof.counts[OPEN] += 1
    later, first = proof.cells[proof.stack[top - 1]], proof.cells[proof.stack[top]]
    if below != above:  # the variables' share of the bound is no longer the cell's own
        later[WEIGHT, -1] = inf
    for plane in range(len(first)):
        copy(later[plane], first[plane])
    (first if upward else later)[LOW, source] = above
    (later if upward else first)[HIGH, source] = below


def _reject(net: Circuit, proof: Proof, probe: Probe) -> bool:
    """Cut the top cell beside the trial point, or drop it if it holds no other. False if neither."""
    cell, lone = proof.cells[proof.stack[proof.counts[OPEN] - 1]], True
    for v in range(len(net.top)):
        low, high = max(proof.low[v], cell[LOW, v]), min(proof.high[v], cell[HIGH, v])
        if low < high and net.whole[v]:
            cut = max(low, min(probe.trial[v], high - 1))
            if low < probe.trial[v] <= cut:
                cut -= 1
            _split(proof, v, cut, cut + 1, probe.trial[v] <= cut)
            return True
        lone &= low == high == probe.trial[v]
    proof.counts[OPEN] -= lone
    return lone
