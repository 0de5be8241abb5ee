"""Local search: scoring a point, improving it, and taking it back towards the anchor."""

from __future__ import annotations

from math import inf

from .arrays import Circuit, Floats, Goal, Probe, Proof, add_scaled, copy, fill, has
from .bounds import pass_back


def assign(net: Circuit, point: Floats, v: int, value: float) -> None:
    if value != point[v]:
        add_scaled(point[len(net.top) :], net.outof[v], value - point[v])
        point[v] = value


def refresh(net: Circuit, point: Floats) -> None:
    """Work out the inputs anew, without the rounding errors of earlier changes."""
    inputs = point[len(net.top) :]
    copy(net.bias, inputs)
    for v in range(len(net.top)):
        if point[v] != 0:
            add_scaled(inputs, net.outof[v], point[v])


def score(net: Circuit, goal: Goal, probe: Probe, inputs: Floats) -> float:
    """Above 0 only if the point clearly meets the goal."""
    variables, nodes = len(net.top), probe.nodes
    units = len(net.feeds) - variables
    copy(inputs, nodes)
    for t in range(units):
        value, first = max(nodes[t], 0.0), net.feeds[variables + t]
        if first == len(nodes) - 1:
            nodes[first] += value * net.outof[variables + t, first]
        elif value > 0:
            add_scaled(nodes[first:], net.outof[variables + t, first:], value)
    least = inf
    for k in range(len(goal.least)):
        lead = nodes[units + k] - goal.least[k] - goal.clear[k]
        if goal.graded[k]:
            least = min(least, lead)
        elif lead < 0:
            return -inf
    return least


def _gradient(net: Circuit, goal: Goal, proof: Proof, probe: Probe, point: Floats) -> float:
    """Score the point, and put the slopes of its weakest graded row in `proof.weights`."""
    variables = len(net.top)
    units = len(net.feeds) - variables
    value = score(net, goal, probe, point[variables:])
    weakest, least = 0, inf
    for k in range(len(goal.least)):
        if goal.graded[k] and probe.nodes[units + k] - goal.least[k] < least:
            weakest, least = k, probe.nodes[units + k] - goal.least[k]
    fill(proof.weights, 0.0)
    pass_back(net, proof.weights, units + weakest, 1.0)
    for t in range(units - 1, -1, -1):
        if probe.nodes[t] > 0:
            pass_back(net, proof.weights, t, proof.weights[variables + t])
    return value


def _adopt(
    net: Circuit, goal: Goal, probe: Probe, point: Floats, feature: int, values: Floats, bar: float
) -> float:
    """Give a feature these values if the score then passes `bar`. Returns that score."""
    inputs = point[len(net.top) :]
    copy(inputs, probe.moved)
    for v in range(net.starts[feature], net.starts[feature + 1]):
        if values[v] != point[v]:
            add_scaled(probe.moved, net.outof[v], values[v] - point[v])
    value = score(net, goal, probe, probe.moved)
    if value > bar:
        copy(probe.moved, inputs)
        for v in range(net.starts[feature], net.starts[feature + 1]):
            point[v] = values[v]
    return value


def climb(net: Circuit, goal: Goal, proof: Proof, probe: Probe, point: Floats) -> float:
    """Move one free feature at a time to the end that the gradient favours. Returns the score."""
    weights, value = proof.weights, -inf
    for _ in range(4):
        value = before = _gradient(net, goal, proof, probe, point)
        for feature in range(len(net.starts) - 1):
            if has(probe.pinned, feature):
                continue
            start, end = net.starts[feature], net.starts[feature + 1]
            now = gain = best = 0.0
            chosen = -1
            for v in range(start, end):
                now += weights[v] * point[v]
                gain = weights[v] * net.top[v] + (0.0 if net.leads[v] else gain)
                if gain > best:
                    chosen, best = v, gain
            if best > now:
                for v in range(start, end):  # these slopes have served, so they hold the move
                    made = v == chosen or (v == chosen - 1 and not net.leads[chosen])
                    weights[v] = net.top[v] if made else 0.0
                value = max(value, _adopt(net, goal, probe, point, feature, weights, value))
        if value == before or value > 0:
            break
    return value


def retreat(net: Circuit, goal: Goal, proof: Proof, probe: Probe) -> None:
    """Undo changes of the trial point, cheap ones first, as long as it meets the goal."""
    point, anchor = probe.trial, probe.anchor
    value = _gradient(net, goal, proof, probe, point)
    for share in (0.0, 0.125, 0.5, 2.0):
        for feature in range(len(net.starts) - 1):
            loss, differs = 0.0, False
            for v in range(net.starts[feature], net.starts[feature + 1]):
                loss += proof.weights[v] * (point[v] - anchor[v])
                differs |= point[v] != anchor[v]
            if differs and loss <= share * value:
                undone = _adopt(net, goal, probe, point, feature, anchor, 0.0)
                value = undone if undone > 0 else value
    list_changes(net, probe)


def list_changes(net: Circuit, probe: Probe) -> None:
    for i in range(len(probe.changed)):
        probe.changed[i] = 0
    for feature in range(len(net.starts) - 1):
        for v in range(net.starts[feature], net.starts[feature + 1]):
            if probe.trial[v] != probe.anchor[v]:
                probe.changed[feature >> 3] |= 1 << (feature & 7)
