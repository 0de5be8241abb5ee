"""A dense dual simplex method with long steps. Nothing that is proved rests on its accuracy.

Every unknown is bounded, so any basis is dual feasible once each nonbasic unknown is at the bound
that its reduced cost favours. A search can therefore change bounds freely and carry on.
"""

from __future__ import annotations

from math import inf

from .arrays import COLUMNS, PIVOTS, ROWS, STEPS, WORK, Tableau, add_scaled, crossing

OPTIMAL, CUT_OFF, SPENT = -1, -2, -3
TOLERANCE = 1e-10


def solve(lp: Tableau, objective: int, cutoff: float) -> int:
    """OPTIMAL, CUT_OFF if it stalls or falls below `cutoff`, SPENT, or a row that cannot be met."""
    rows, columns = lp.counts[ROWS], lp.counts[COLUMNS]
    for i in range(0 if lp.counts[STEPS] else rows):
        lp.norms[i] = 1.0
    while lp.counts[STEPS] < 10 * (rows + columns) + 50:
        _settle(lp)
        if lp.value[objective] < cutoff:
            break
        row, worst = -1, 0.0
        for i in range(rows):
            gap = shortfall(lp, lp.basic[i])
            if abs(gap) > TOLERANCE and gap * gap > worst * lp.norms[i]:
                row, worst = i, gap * gap / lp.norms[i]
        if row < 0:
            return OPTIMAL
        position = _ratio_test(lp, row, shortfall(lp, lp.basic[row]))
        if position < 0:
            return row
        _pivot(lp, row, lp.items[position])
        lp.counts[STEPS] += 1
        lp.counts[WORK] -= (rows + 10) * columns
        if lp.counts[WORK] < 0:
            return SPENT
    return CUT_OFF


def shortfall(lp: Tableau, unknown: int) -> float:
    """What must be added to an unknown to bring it within its bounds."""
    value: float = lp.value[unknown]
    return float(min(max(value, lp.lower[unknown]), lp.upper[unknown]) - value)


def penalty(lp: Tableau, row: int, shift: float) -> float:
    """What the objective loses in the first step after a row is forced to move by `shift`."""
    position = _ratio_test(lp, row, shift)
    if position < 0:
        return inf
    step = lp.keys[lp.items[position]]
    loss = step * abs(shift)
    for i in range(position):
        loss -= lp.loads[lp.items[i]] * (step - lp.keys[lp.items[i]])
    return float(loss)


def _settle(lp: Tableau) -> None:
    """Put each nonbasic unknown at its better bound."""
    rows = lp.counts[ROWS]
    for j in range(lp.counts[COLUMNS]):
        unknown, reduced = lp.nonbasic[j], lp.reduced[j]
        value = lp.value[unknown]
        bound = lp.upper[unknown] if reduced > 0 else lp.lower[unknown]
        if bound != value:
            if reduced == 0 and value >= lp.upper[unknown]:
                bound = lp.upper[unknown]
            lp.value[unknown] = bound
            for i in range(rows):
                lp.value[lp.basic[i]] += lp.entries[i, j] * (bound - value)


def _ratio_test(lp: Tableau, row: int, shift: float) -> int:
    """Where in `items` the column is that completes the shift, once cheaper ones have flipped."""
    entries, count = lp.entries[row], 0
    sign = 1.0 if shift > 0 else -1.0
    for j in range(lp.counts[COLUMNS]):
        unknown, entry = lp.nonbasic[j], sign * entries[j]
        value = lp.value[unknown]
        load = max(entry * (lp.upper[unknown] - value), entry * (lp.lower[unknown] - value))
        lp.keys[j] = abs(lp.reduced[j]) / max(abs(entry), TOLERANCE)
        lp.loads[j] = load
        lp.items[count] = j
        count += (load > 0) & (abs(entry) > 10 * TOLERANCE)
    return crossing(lp, count, abs(shift) - TOLERANCE / 2)


def _pivot(lp: Tableau, row: int, column: int) -> None:
    columns = lp.counts[COLUMNS]
    solved = lp.entries[row, :columns]
    inverse = 1 / solved[column]
    for j in range(columns):
        solved[j] *= -inverse
    solved[column] = inverse
    norm = lp.norms[row] * inverse * inverse
    lp.norms[row] = max(norm, 1.0)
    for i in range(lp.counts[ROWS]):
        factor = lp.entries[i, column]
        if factor != 0 and i != row:
            add_scaled(lp.entries[i], solved, factor)
            lp.entries[i, column] = factor * inverse
            lp.norms[i] = max(lp.norms[i], factor * factor * norm)
    factor = lp.reduced[column]
    add_scaled(lp.reduced, solved, factor)
    lp.reduced[column] = factor * inverse
    leaving, entering = lp.basic[row], lp.nonbasic[column]
    lp.basic[row], lp.nonbasic[column] = entering, leaving
    lp.place[entering], lp.place[leaving] = row, ~column
    lp.counts[PIVOTS] += 1
