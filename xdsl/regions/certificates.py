"""Settles most cells with one LP in floats, whose answer is then checked exactly.

An exact solver takes seconds over the dense rows of a network.
"""

from __future__ import annotations

from fractions import Fraction
from typing import TypeAlias

import highspy
import numpy as np
from numpy.typing import NDArray

from xdsl.ir.domains import Value
from xdsl.ir.formulas import Var, weighted
from xdsl.ir.numbers import decimal
from xdsl.regions.cells import NOISE, Cell, hull, linear, reach

Floats: TypeAlias = NDArray[np.float64]


class Empty:
    """A weighted sum of the rows fails on the whole box."""


def certify(cell: Cell) -> dict[Var, Value] | Empty | None:
    """Values that meet the rows, a proof that there are none, or None if the LP gives neither."""
    box, rows = {var: hull(domain) for var, domain in cell.tied().items()}, cell.comparisons()
    if not all(domain.bounded for domain in box.values()):
        return None
    lows, highs = np.array([(float(d.low), float(d.high)) for d in box.values()]).T
    columns = {var: column for column, var in enumerate(box)}
    units = [max(abs(weight.numerator) for _, weight in row.term.parts) for row in rows]
    matrix, limits = np.zeros((len(rows), len(box))), np.zeros(len(rows))
    for index, (row, unit) in enumerate(zip(rows, units, strict=True)):
        limits[index] = -row.term.constant / unit
        for var, weight in linear(row.term):
            matrix[index, columns[var]] = weight / unit
    limits, matrix = limits - matrix @ lows, matrix * (highs - lows)
    sizes = np.abs(matrix).sum(axis=1) + NOISE
    slack, shares, duals = _deepest(matrix / sizes[:, None], limits / sizes)
    if slack < 0:
        factors = (Fraction(d) / unit for d, unit in zip(duals / sizes, units, strict=True))
        total = weighted((row.term, f) for row, f in zip(rows, factors, strict=True) if f > 0)
        return Empty() if reach(linear(total), box).low > -total.constant else None
    point = lows + (highs - lows) * (shares + slack / 2 * (0.5 - shares))
    values: dict[Var, Value] = {}
    for (var, domain), value in zip(box.items(), map(decimal, point), strict=True):
        grid = domain.grid
        values[var] = grid.at_most(value + Fraction(grid.step, 2)) if grid else value
    return values if Cell(cell.tied(), cell.rows).holds(values) else None


def _deepest(matrix: Floats, limits: Floats) -> tuple[float, Floats, Floats]:
    """The greatest slack that all rows leave in the unit cube, its point, and the rows' duals."""
    count, width = matrix.shape
    lp = highspy.Highs()
    lp.silent()
    lp.addVars(width + 1, np.append(np.zeros(width), -highspy.kHighsInf), np.ones(width + 1))
    lp.changeColCost(width, -1)
    entries = np.hstack([matrix, np.ones((count, 1))])
    starts, indices = np.arange(count) * (width + 1), np.tile(np.arange(width + 1), count)
    floors = np.full(count, -highspy.kHighsInf)
    lp.addRows(count, floors, limits, entries.size, starts, indices, entries.ravel())
    lp.run()
    solution = lp.getSolution()
    *shares, slack = solution.col_value
    return slack, np.array(shares), -np.array(solution.row_dual)
