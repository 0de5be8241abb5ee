"""Rows in floats, scaled and handed to CVXPY as sparse matrices. Nothing it returns is exact."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from math import ceil, inf, isfinite
from typing import Any, Literal, NamedTuple, TypeAlias

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdsl.ir.numbers import Bound, Number
from xdsl.lowering.program import Assignment, Linear, Unknown
from xdsl.protocol import Deadline

from .formulation import Line, columns_of, width
from .stopping import in_child, is_interruptible

# Each real column and each row spans this much, which puts the solvers' absolute tolerances far
# below what matters. GLPK's presolver ignores a bound that moves by under 1e-3.
_SPAN = 1024
_NEGLIGIBLE = 1e-8  # a coefficient below this moves into the right-hand side, as its worst case
_MOST_STEPS = 10**6  # a whole unknown with a longer range is taken as real

Options: TypeAlias = dict[str, Any]
OPTIONS: dict[str, Callable[[float], Options]] = {
    "GLPK_MI": lambda seconds: {"tm_lim": ceil(1000 * seconds), "tol_int": 1e-9, "tol_obj": 1e-12},
    "HIGHS": lambda seconds: {
        "time_limit": seconds,
        "mip_rel_gap": 0.0,
        "mip_abs_gap": 1e-7,
        "mip_feasibility_tolerance": 1e-7,
        "threads": 1,
    },
}
_LONGEST_WAIT = 2e6  # seconds
_BRIEF = 0.5  # seconds for which Ctrl-C may go unheard
_OVERRUN = 0.8  # seconds past its limit after which a solver is killed
_DOUBT = 1e-9  # two optima that differ by more are not the same
_FEW_WHOLE = 100  # columns, up to which an optimum is cheap to find twice
_MANY_WHOLE = 300  # columns, with which a solve is seldom brief
# GLPK aborts the process if its presolver removes every column, and it cannot remove these two.
_BALLAST = Line(Linear({Unknown(name, "bit", 0, 1, "ballast"): 1 for name in ("k0", "k1")}, -1))


Verdict: TypeAlias = Literal["optimal", "infeasible", "unsettled"]


class Claim(NamedTuple):
    """A solver's reply, by column."""

    status: Verdict = "unsettled"
    columns: Sequence[float] = ()
    bound: Bound = -inf


@dataclass(frozen=True, slots=True)
class Attempt:
    """What a solver claims. `values` holds whole numbers for the columns that it kept whole."""

    status: Verdict
    values: dict[Unknown, Number] = field(default_factory=dict)
    bound: Bound = -inf


class Relaxation:
    """One CVXPY problem. Pins change only the parameters that bound the `pinnable` columns."""

    def __init__(
        self,
        lines: Sequence[Line],
        objective: Linear,
        implied: Collection[Unknown],
        pinnable: Sequence[Unknown] = (),
        extra: Sequence[Unknown] = (),
    ) -> None:
        lines = [*lines, _BALLAST]
        columns = columns_of(
            [objective, *(line.linear for line in lines), Linear(dict.fromkeys(extra, 1))]
        )
        self.whole = {
            u for u in columns if u.sort != "real" and u not in implied and width(u) <= _MOST_STEPS
        }
        self._apart = len(self.whole) > _MANY_WHOLE
        columns.sort(key=lambda unknown: unknown in self.whole)
        self._index = {unknown: index for index, unknown in enumerate(columns)}
        # unknown = origin + unit * column
        self._origins = {u: u.low for u in columns if u.low and not isinstance(u.low, float)}
        self._units = {u: self._unit(u) for u in columns}
        self._low = np.array([self._scaled(u, u.low) for u in columns])
        self._high = np.array([self._scaled(u, u.high) for u in columns])
        reals = len(columns) - len(self.whole)
        self._parts = [
            cp.Variable(
                stop - start, integer=whole, bounds=[self._low[start:stop], self._high[start:stop]]
            )
            for start, stop, whole in ((0, reals, False), (reals, len(columns), True))
        ]
        self._vector = cp.hstack(self._parts)
        constraints = self._constraints(lines)
        self._pinnable = [unknown for unknown in pinnable if unknown in self._index]
        if self._pinnable:
            constraints += self._pin_constraints()
        costs, offsets = self._matrix([objective])
        self._costs, self._offset = costs.toarray()[0], offsets[0]
        self._problem = cp.Problem(cp.Minimize(_SPAN * self._costs @ self._vector), constraints)

    def solve(self, solver: str, deadline: Deadline, pins: Assignment, optimizing: bool) -> Attempt:
        deadline.check()
        if self._pinnable:
            self._set_pins(pins)
        # A child process costs more than a small check, so GLPK gets one only on riskier problems.
        self._apart |= solver != "HIGHS" and (
            optimizing or not np.isfinite(self._high - self._low).all()
        )
        with warnings.catch_warnings(action="ignore"):
            status, found, bound = self._seconded(solver, deadline, optimizing)
        if status == "infeasible" and not deadline.remaining:
            return Attempt("unsettled")
        values = {u: self._value(u, v) for u, v in zip(self._index, found, strict=False)}
        return Attempt(status, values, bound)

    def _seconded(self, solver: str, deadline: Deadline, optimizing: bool) -> Claim:
        """With and without its presolve, HiGHS misses points in thin sets, but seldom the same."""
        first = self._claim_in_time(solver, deadline, {})
        cheap_optimum = first.status == "optimal" and optimizing and len(self.whole) <= _FEW_WHOLE
        if solver != "HIGHS" or not (first.status == "infeasible" or cheap_optimum):
            return first
        second = self._claim_in_time(solver, deadline, {"presolve": "off"})
        cheaper = second.status == "optimal" and second.bound < first.bound - _DOUBT
        return second if cheaper or (second.columns and not first.columns) else first

    def _claim_in_time(self, solver: str, deadline: Deadline, options: Options) -> Claim:
        """Most solves are too brief to be worth a child process, so they are tried here first."""
        if not is_interruptible():
            return self._claim(solver, deadline.remaining, options)
        if not self._apart:
            brief = Deadline(seconds := min(_BRIEF, deadline.remaining))
            claim = self._claim(solver, seconds, options)
            if brief.remaining or claim.status == "optimal" or not deadline.remaining:
                return claim
            self._apart = True
        self._problem.get_problem_data(solver)  # so that it stays compiled in this process
        seconds = min(deadline.remaining, _LONGEST_WAIT)
        solve = partial(self._claim, solver, seconds, options)
        return in_child(solve, seconds + _OVERRUN) or Claim()

    def _claim(self, solver: str, seconds: float, options: Options) -> Claim:
        options = OPTIONS[solver](min(seconds + 0.01, _LONGEST_WAIT)) | options
        try:
            self._problem.solve(solver=solver, warm_start=False, **options)
        except (cp.SolverError, ValueError):  # the second for a status that CVXPY does not know
            return Claim()
        status, found = self._problem.status, self._vector.value
        if status == cp.INFEASIBLE:
            return Claim("infeasible")
        if found is None or not np.isfinite(found).all():
            return Claim()
        if status == cp.OPTIMAL:
            return Claim("optimal", found.tolist(), Fraction(self._costs @ found + self._offset))
        proved = getattr(self._problem.solver_stats.extra_stats, "mip_dual_bound", -inf)
        bound = Fraction(proved / _SPAN + self._offset) if isfinite(proved) else -inf
        return Claim("unsettled", found.tolist(), bound)

    def _constraints(self, lines: Sequence[Line]) -> list[Any]:
        matrix, constants = self._matrix([line.linear for line in lines])
        rows = np.repeat(np.arange(len(lines)), np.diff(matrix.indptr))
        reach = np.where(np.isfinite(self._high - self._low), self._high - self._low, 1.0)
        sizes = np.zeros(len(lines))
        np.maximum.at(sizes, rows, np.abs(matrix.data) * reach[matrix.indices])
        sizes = np.where(sizes > 0, sizes, np.maximum(np.abs(constants), 1e-300))
        # A row of small whole numbers stays as it is, so that solvers see its structure.
        ragged = np.bincount(rows, matrix.data % 1 != 0, len(lines)) > 0
        scales = np.where(ragged | (sizes > _SPAN) | (sizes < 1), _SPAN / sizes, 1.0)
        matrix.data *= scales[rows]
        limits = -constants * scales
        bounded = np.isfinite(self._high - self._low)[matrix.indices]
        tiny = bounded & (np.abs(matrix.data) < _NEGLIGIBLE)
        slack = np.bincount(rows, np.abs(matrix.data) * reach[matrix.indices] * tiny, len(lines))
        matrix.data[tiny] = 0
        matrix.eliminate_zeros()
        equal = np.array([line.equal for line in lines], dtype=bool)
        exact, loose = equal & (slack == 0), equal & (slack > 0)
        constraints = [matrix[~exact] @ self._vector <= (limits + slack)[~exact]]
        if loose.any():
            constraints.append(matrix[loose] @ self._vector >= (limits - slack)[loose])
        if exact.any():
            constraints.append(matrix[exact] @ self._vector == limits[exact])
        return constraints

    def _matrix(self, linears: Sequence[Linear]) -> tuple[Any, NDArray[np.float64]]:
        """The weights of the columns, and the constants, which are shifted exactly."""
        index, origins = self._index, self._origins
        starts = np.cumsum([0, *(len(linear.weights) for linear in linears)])
        columns = np.array([index[u] for linear in linears for u in linear.weights], dtype=int)
        weights = np.array([float(w) for linear in linears for w in linear.weights.values()])
        units = np.array([float(unit) for unit in self._units.values()])
        constants = [
            linear.constant + sum(w * origins[u] for u, w in linear.weights.items() if u in origins)
            for linear in linears
        ]
        matrix = csr_array((weights * units[columns], columns, starts), (len(linears), len(index)))
        return matrix, np.array(constants, dtype=float)

    def _pin_constraints(self) -> list[Any]:
        """low ≤ column ≤ high where it is bounded, and else pinned * column = value."""
        self._at = at = np.array([self._index[unknown] for unknown in self._pinnable])
        self._floors, self._ceilings = cp.Parameter(len(at)), cp.Parameter(len(at))
        self._endless = np.flatnonzero(~np.isfinite(self._high - self._low)[at])
        self._switches = cp.Parameter(len(at))
        held = (
            cp.multiply(self._switches, self._vector[at])
            if len(self._endless)
            else self._vector[at]
        )
        return [held >= self._floors, held <= self._ceilings]

    def _set_pins(self, pins: Assignment) -> None:
        floors, ceilings = self._low[self._at], self._high[self._at]
        switches = np.ones(len(self._at))
        floors[self._endless] = ceilings[self._endless] = switches[self._endless] = 0
        for position, unknown in enumerate(self._pinnable):
            if unknown in pins:
                floors[position] = ceilings[position] = self._scaled(unknown, pins[unknown])
                switches[position] = 1
        self._floors.value, self._ceilings.value, self._switches.value = floors, ceilings, switches

    def _unit(self, unknown: Unknown) -> Number:
        if unknown in self.whole or unknown.sort == "bit" or unknown.high - unknown.low == inf:
            return 1
        return Fraction(width(unknown), _SPAN)

    def _scaled(self, unknown: Unknown, value: Bound) -> float:
        return float((value - self._origins.get(unknown, 0)) / self._units[unknown])

    def _value(self, unknown: Unknown, column: float) -> Number:
        origin = self._origins.get(unknown, 0)
        if unknown.sort == "bit":  # an implied bit that is above 0 holds
            return int(column > 1e-4 if unknown not in self.whole else column > 0.5)
        value = origin + self._units[unknown] * Fraction(round(column * 10**10), 10**10)
        return value if unknown.sort == "real" else round(value)
