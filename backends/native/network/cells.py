"""The cells of a proof: splitting them, and carrying them over to the box of other pins."""

from __future__ import annotations

from math import inf

from .arrays import (
    CUTS,
    HIGH,
    KEPT,
    LOW,
    MISS,
    OPEN,
    SLOPE,
    TOTAL,
    UPDATES,
    VARIABLE,
    Circuit,
    Floats,
    Goal,
    Probe,
    Proof,
    Tableau,
    copy,
    dot,
    fill,
    has,
)
from .bounds import cell_bound, focus, propagate, reach

MOST_UPDATES = 2048  # of bounds in place; `Circuit.roundoff` allows for their errors
NEAR = 4  # a proof is worth mending only for pins that differ from its own in so many features


def restart(net: Circuit, goal: Goal, proof: Proof, lp: Tableau, keep: bool) -> None:
    """Bound the units on the box, and cover it with one cell."""
    propagate(net, goal, proof, lp, 0)
    for i in range(len(proof.stack)):
        proof.stack[i] = i
    root, sums = proof.cells[0], len(net.bias)
    for row in range(len(root)):
        fill(root[row], -inf if row == LOW else inf if row == HIGH else 0.0)
    root[MISS, sums], root[CUTS, sums], root[TOTAL, sums] = 0.0, 0.0, inf
    proof.counts[OPEN], proof.counts[KEPT], proof.counts[UPDATES] = 1, keep, 0


def repin(net: Circuit, goal: Goal, proof: Proof, probe: Probe, lp: Tableau) -> None:
    """Make the box that of the pins, and open the cells whose bounds do not refute it."""
    counts, flipped = proof.counts, 0
    for i in range(len(probe.pinned)):
        for feature in range(8 * i, 8 * i + 8 * (probe.pinned[i] != probe.boxed[i])):
            if has(probe.pinned, feature) != has(probe.boxed, feature):
                lp.items[flipped] = feature
                flipped += 1
        probe.boxed[i] = probe.pinned[i]
    counts[UPDATES] += flipped
    reuse = counts[KEPT] > 0 and flipped <= NEAR and counts[UPDATES] < MOST_UPDATES
    for feature in lp.items[:flipped]:
        if reuse:
            _account(net, proof, feature, -1.0)
        for v in range(net.starts[feature], net.starts[feature + 1]):
            proof.low[v], proof.high[v] = 0.0, net.top[v]
            if has(probe.pinned, feature):
                proof.low[v] = proof.high[v] = probe.anchor[v]
        if reuse:
            _account(net, proof, feature, 1.0)
    if not reuse:
        restart(net, goal, proof, lp, True)
        return
    propagate(net, goal, proof, lp, _first_layer(net))
    counts[OPEN], worst = 0, 0.0
    for c in range(counts[KEPT]):
        bound = cell_bound(net, proof, proof.cells[c])
        if bound >= 0:
            top = counts[OPEN]
            proof.stack[top] = c
            if bound < worst:  # the likeliest home of a point stays on top
                proof.stack[top - 1], proof.stack[top] = c, proof.stack[top - 1]
            counts[OPEN], worst = top + 1, max(worst, bound)


def _first_layer(net: Circuit) -> int:
    return int(net.feeds[len(net.top)]) if len(net.concave) else 0


def _account(net: Circuit, proof: Proof, feature: int, sign: float) -> None:
    """Add a feature's share to the bounds of the first layer and of the cells, or take it out."""
    variables, sums = len(net.top), len(net.bias)
    start, end = net.starts[feature], net.starts[feature + 1]
    for t in range(_first_layer(net)):
        weights = net.into[t]
        proof.high[variables + t] += sign * reach(net, feature, weights, 1.0, proof.low, proof.high)
        proof.low[variables + t] -= sign * reach(net, feature, weights, -1.0, proof.low, proof.high)
    for c in range(proof.counts[KEPT]):
        cell, low, high = proof.cells[c], proof.low, proof.high
        if cell[CUTS, sums]:
            cell[MISS, sums] += sign * focus(net, proof, cell, start, end)
            low, high = proof.inner[LOW], proof.inner[HIGH]
        elif end == start + 1 and high[start] == 0:  # pinned at home, so it has no share
            continue
        for v in range(start, end):
            proof.weights[v] = dot(net.outof[v], cell[SLOPE])
        cell[TOTAL, sums] += sign * reach(net, feature, proof.weights, 1.0, low, high)


def split(net: Circuit, proof: Proof, source: int, cut: float, upward: bool) -> None:
    """Put two cells in place of the top one: up to the cut, and beyond it."""
    top, sums, column = proof.counts[OPEN], len(net.bias), source - len(net.top)
    if proof.counts[KEPT]:
        proof.stack[top] = proof.counts[KEPT]
        proof.counts[KEPT] += 1
    proof.counts[OPEN] += 1
    later, first = proof.cells[proof.stack[top - 1]], proof.cells[proof.stack[top]]
    if column < 0:
        column, end = sums + 1, sums + 1 + int(later[CUTS, sums])
        while column < end and later[VARIABLE, column] != source:
            column += 1
        if column == end:
            later[LOW, end], later[HIGH, end], later[VARIABLE, end] = -inf, inf, source
            later[CUTS, sums] += 1
        later[TOTAL, sums] = inf  # `_account` could not take the old range's share out of it
    for row in range(len(first)):
        copy(later[row], first[row])
    (first if upward else later)[LOW, column] = cut + (column > sums)
    (later if upward else first)[HIGH, column] = cut


def reject(net: Circuit, proof: Proof, point: Floats) -> bool:
    """Cut the cell at hand beside a point, or drop it if it holds no other. False if neither."""
    lone = True
    for v in range(len(net.top)):
        low, high = proof.inner[LOW, v], proof.inner[HIGH, v]
        if low < high and net.whole[v]:
            split(net, proof, v, max(low, min(point[v], high) - 1), point[v] <= low)
            return True
        lone &= low == high == point[v]
    proof.counts[OPEN] -= lone
    return lone
