"""Counts the rows of a table that lie in a cell."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from math import nan

import numpy as np
from numpy.typing import NDArray

from xdsl.ir.domains import Choice, Domain, Interval, Value
from xdsl.ir.formulas import Sum
from xdsl.ir.numbers import divide
from xdsl.ir.spec import Rows
from xdsl.regions.cells import NOISE, Cell, Form, value_of


class Column:
    """One feature's cells, as positions among its sorted values. The missing value comes last."""

    def __init__(self, cells: list[Value]) -> None:
        self._sorted = sorted(value for value in set(cells) if value is not None)
        self.values: list[Value] = [*self._sorted, None]
        positions = {value: position for position, value in enumerate(self.values)}
        self.codes = np.array([positions[value] for value in cells], dtype=np.intp)
        self.floats = np.array([*map(float, self._sorted), nan])
        self.gaps = bool((self.codes == len(self._sorted)).any())

    def within(self, domain: Domain) -> NDArray[np.bool_]:
        """For each of its values."""
        if isinstance(domain, Choice):
            return np.array([value in domain for value in self.values])
        start = (bisect_right if domain.low_open else bisect_left)(self._sorted, domain.low)
        end = (bisect_left if domain.high_open else bisect_right)(self._sorted, domain.high)
        inside = np.zeros(len(self.values), dtype=np.bool_)
        inside[start:end], inside[-1] = True, domain.missing
        return inside


class Support:
    """A row stands for each instance that a cell reads."""

    def __init__(self, rows: Rows, features: Iterable[int]) -> None:
        self._count = len(rows.numbers)
        self._columns = {f: Column(rows.values(f, rows.numbers)) for f in set(features)}

    def count(self, cell: Cell) -> int:
        left = np.arange(self._count)
        for var, domain in cell.box.items():
            column = self._columns[var.feature]
            if not (inside := column.within(domain))[: None if column.gaps else -1].all():
                left = left[inside[column.codes[left]]]
        for form, allowed in cell.rows.items():
            left = left[self._meet(form, allowed, left)]
        return len(left)

    def _meet(self, form: Form, allowed: Interval, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """In floats, and exactly for the rows that are near a bound."""
        unit = max(abs(weight) for _, weight in form)
        columns = {var: self._columns[var.feature] for var, _ in form}
        terms = np.array([w / unit * columns[v].floats[columns[v].codes[rows]] for v, w in form])
        total, noise = terms.sum(axis=0), NOISE * np.abs(terms).sum(axis=0)
        low, high = (
            end if isinstance(end, float) else float(divide(end, unit))
            for end in (allowed.low, allowed.high)
        )
        inside: NDArray[np.bool_] = (low < total) & (total < high)
        for index in np.flatnonzero(np.minimum(abs(total - low), abs(total - high)) <= noise):
            values = {var: c.values[c.codes[rows[index]]] for var, c in columns.items()}
            inside[index] = value_of(Sum(form), values) in allowed
        return inside
