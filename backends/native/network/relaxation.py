"""The linear program of a box: maximize the score, with each unstable unit in its triangle.

Its unknowns are numbered: the sources (a unit stands for its output y), the score, the sums (a unit
stands for y - z, and a row for its value less the score if it is graded), and the triangles' upper
sides. A source is scaled by its width. Units that are stable on the box are folded away.
"""

from __future__ import annotations

from math import floor, inf

from .arrays import (
    ABSENT,
    COLUMNS,
    HIGH,
    LOW,
    PIVOTS,
    ROWS,
    STEPS,
    WEIGHT,
    Circuit,
    Floats,
    Goal,
    Proof,
    Tableau,
    add_scaled,
    fill,
)
from .simplex import TOLERANCE, penalty, shortfall


def relax(net: Circuit, goal: Goal, proof: Proof, lp: Tableau) -> None:
    variables, sources, sums = len(net.top), len(net.feeds), len(net.bias)
    units, columns = sources - variables, 0
    for unknown in range(len(lp.place)):
        lp.place[unknown] = ABSENT
    for s in range(sources + 1):
        low, high = proof.low[s], proof.high[s]
        if s == sources or (low < high if s < variables else low < 0 < high):
            lp.nonbasic[columns], lp.place[s], lp.value[s] = s, ~columns, 0.0
            # Slight and unequal costs keep the method from stalling on ties.
            lp.reduced[columns] = -1e-12 * (1 + s * 0.6180339887 % 1)
            columns += 1
    lp.reduced[columns - 1], lp.lower[sources], lp.upper[sources] = 1.0, -2.0, 2.0
    lp.counts[ROWS], lp.counts[COLUMNS], lp.counts[PIVOTS], lp.counts[STEPS] = 0, columns, 0, 0
    for t in range(units):
        if proof.high[variables + t] > 0:
            form = lp.forms[t, : columns + 1]
            _express(net, proof, lp, t, form)
            if lp.place[variables + t] != ABSENT:
                _add_unit(net, proof, lp, t, form)
    span = 1e-100  # of the score, by which it is scaled
    for t in range(units, sums):
        lp.scales[t] = 0.0
        if goal.least[t - units] > -inf:
            form = lp.forms[t, : columns + 1]
            _express(net, proof, lp, t, form)
            low = high = form[-1] - goal.least[t - units]
            for j in range(columns):
                low, high = low + min(form[j], 0.0), high + max(form[j], 0.0)
            if goal.graded[t - units]:
                span = max(span, max(high, 0.0) - min(low, 0.0))
            if goal.graded[t - units] or low < 0:
                lp.scales[t] = max(high - low, 1e-6 * net.size[t], 1e-100)
    for t in range(units, sums):
        if lp.scales[t]:
            lp.scales[t] = span if goal.graded[t - units] else lp.scales[t]
            row = _add_row(lp, sources + 1 + t, lp.forms[t, : columns + 1], 1 / lp.scales[t])
            lp.entries[row, columns - 1] = -1.0 * goal.graded[t - units]
            lp.upper[sources + 1 + t] = 2 * (net.size[t] + span) / lp.scales[t]


def _express(net: Circuit, proof: Proof, lp: Tableau, t: int, form: Floats) -> None:
    variables, constant = len(net.top), net.bias[t]
    fill(form, 0.0)
    for s in range(net.reads[t, 0], net.reads[t, 1]):
        weight = net.into[t, s]
        if s < variables:
            constant += weight * proof.low[s]
        if lp.place[s] != ABSENT:
            form[~lp.place[s]] += weight * (proof.high[s] - proof.low[s])
        elif s >= variables and proof.high[s] > 0 and weight != 0:
            add_scaled(form, lp.forms[s - variables, : len(form)], weight)
    form[-1] += constant


def _add_unit(net: Circuit, proof: Proof, lp: Tableau, t: int, form: Floats) -> None:
    node, excess = len(net.top) + t, len(net.feeds) + 1 + t
    width = proof.high[node] - proof.low[node]
    on, column = proof.high[node] / width, ~lp.place[node]
    lp.entries[_add_row(lp, excess, form, -1 / width), column] = 1.0
    if not net.concave[t]:
        side = excess + len(net.bias)  # (1 - on) * y + on * (y - z)
        lp.entries[_add_row(lp, side, form, -on / width), column] = 1.0
        lp.lower[side], lp.upper[side] = 0.0, on * (1 - on)


def _add_row(lp: Tableau, unknown: int, form: Floats, factor: float) -> int:
    row: int = lp.counts[ROWS]
    for j in range(len(form) - 1):
        lp.entries[row, j] = factor * form[j]
    lp.basic[row], lp.place[unknown], lp.value[unknown] = unknown, row, factor * form[-1]
    lp.counts[ROWS] += 1
    return row


def restrict(net: Circuit, goal: Goal, proof: Proof, lp: Tableau, cell: Floats) -> None:
    """Give the program the bounds of the cell at hand."""
    variables, sources = len(net.top), len(net.feeds)
    for s in range(sources):
        if lp.place[s] == ABSENT:
            continue
        low, high, t = proof.low[s], proof.high[s], s - variables
        if s < variables:
            lp.lower[s] = (proof.inner[LOW, s] - low) / (high - low)
            lp.upper[s] = (proof.inner[HIGH, s] - low) / (high - low)
        else:
            lp.lower[s] = lp.lower[sources + 1 + t] = 0.0
            lp.upper[s] = min(high, cell[HIGH, t]) / (high - low)
            lp.upper[sources + 1 + t] = -max(low, cell[LOW, t]) / (high - low)
    for k in range(len(goal.least)):
        t = sources - variables + k
        if lp.place[sources + 1 + t] != ABSENT:
            lp.lower[sources + 1 + t] = goal.least[k] / lp.scales[t]


def read_slopes(net: Circuit, proof: Proof, lp: Tableau, unmet: int, slopes: Floats) -> None:
    """The dual solution or, if `unmet` is a row, the ray that shows that it cannot be met."""
    variables, sources, sums = len(net.top), len(net.feeds), len(net.bias)
    prices, sign = lp.reduced, 1.0
    if unmet >= 0:
        prices, sign = lp.entries[unmet], 1.0 if shortfall(lp, lp.basic[unmet]) > 0 else -1.0
    fill(slopes[:sums], 0.0)
    for unknown in range(sources + 1, len(lp.place)):
        place = lp.place[unknown]
        if place < 0 or place == unmet:
            dual = -sign * prices[~place] if place < 0 else sign
            t = (unknown - sources - 1) % sums
            if variables + t >= sources:
                slopes[t] = dual / lp.scales[t]
                continue
            high = proof.high[variables + t]
            width = high - proof.low[variables + t]
            slopes[t] -= dual / width * (high / width if unknown > sources + sums else 1)


def variable_value(proof: Proof, lp: Tableau, v: int) -> float:
    """A variable in the program's solution, with rounding noise at its bounds removed."""
    if lp.place[v] == ABSENT:
        return float(proof.low[v])
    share = min(max(lp.value[v], lp.lower[v]), lp.upper[v])
    if share > 1 - TOLERANCE / 10:
        return float(proof.high[v])
    return float(proof.low[v] + (share > TOLERANCE / 10) * share * (proof.high[v] - proof.low[v]))


def choose_split(net: Circuit, proof: Proof, lp: Tableau, cell: Floats) -> tuple[int, float, bool]:
    """A source that the solution cheats on (or -1), where to cut it, and whether to go up first.

    That is the unit whose triangle adds most to the cell's bound or, failing any, the whole
    variable whose two sides cost the objective most.
    """
    variables, sources = len(net.top), len(net.feeds)
    choice, best = (-1, 0.0, False), -1.0
    for t in range(len(net.concave)):
        s, excess = variables + t, sources + 1 + t
        # A program that fails by a hair may cheat on a unit that the cell has already decided.
        if lp.place[s] == ABSENT or net.concave[t] or cell[LOW, t] >= 0 or cell[HIGH, t] <= 0:
            continue
        height = proof.high[s] * proof.low[s] / (proof.low[s] - proof.high[s])
        merit = max(cell[WEIGHT, t], 0.0) * height
        if merit > best and min(lp.value[s], lp.value[excess]) > 2 * TOLERANCE:
            choice, best = (s, 0.0, lp.value[s] > lp.value[excess]), merit
    enough = max(lp.value[sources], 0.0) + 1e-9
    for v in range(variables if best < 0 else 0):
        if not (net.whole[v] and 0 <= lp.place[v] < ABSENT):
            continue
        value, width = variable_value(proof, lp, v), proof.high[v] - proof.low[v]
        cut = float(floor(value))
        if min(value - cut, cut + 1 - value) > 1e-9 + 1e-14 * width:
            down = penalty(lp, lp.place[v], (cut - value) / width)
            up = penalty(lp, lp.place[v], (cut + 1 - value) / width)
            merit = (min(down, enough) + 1e-3 * enough) * (min(up, enough) + 1e-3 * enough)
            merit /= max(1.0, width / 100) ** 2  # or it would crawl along a fine grid
            if merit > best:
                choice, best = (v, cut, up < down), merit
    return choice
