"""The milp back end: a float solver makes the choices, and exact arithmetic has the last word.

A point is returned only once it meets the problem exactly. A choice that holds in floats alone is
ruled out and the solver asked again, and what a few such rounds leave open goes to z3.
"""

from __future__ import annotations

from copy import copy
from fractions import Fraction
from math import inf

from xdsl.errors import XplError, did_you_mean
from xdsl.ir.domains import Points
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Formula
from xdsl.ir.numbers import Bound, Number, magnitude
from xdsl.ir.problem import Problem
from xdsl.lowering.program import Assignment, Linear, Switch, Unknown
from xdsl.lowering.translation import Lowering
from xdsl.protocol import (
    Backend,
    Deadline,
    Found,
    Mask,
    Optimum,
    OutOfTime,
    Refuted,
    Session,
    Unbounded,
    allowed_gap,
    members,
)

from ..smt.backend import SmtSession
from ..smt.solver import Least
from .cells import GRACE, Cell
from .formulation import Formulation, Line, width
from .relaxation import OPTIONS, Attempt, Relaxation

_ROUNDS = 20
_AMPLE_MARGIN = Fraction(1, 10**4)  # of a row's size: a search stops at a point this far inside
_RESOLUTION = 10**6  # floats settle no optimum that is this much smaller than the objective's range
_HAIR = Fraction(1, 10**9)  # a margin that survives rounding and hardly moves an optimum
_REMEMBERED = 16


class Prepared:
    """A problem in rows. Sessions that differ only in their anchor share it."""

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self.lowering = Lowering(problem, deadline)
        margin = Unknown("margin", "real", 0, _AMPLE_MARGIN, "the slack of the strict rows")
        self.formulation = Formulation(self.lowering.program, margin)
        self._relaxations: dict[bool, Relaxation] = {}
        self._lines: list[Line] | None = None

    def require(self, formula: Formula) -> None:
        self.lowering.require(formula)
        self._relaxations, self._lines = {}, None

    def relaxation(
        self, optimizing: bool, exclusions: list[Line], deadline: Deadline
    ) -> Relaxation:
        if optimizing in self._relaxations and not exclusions:
            return self._relaxations[optimizing]
        formulation, program = self.formulation, self.lowering.program
        if self._lines is None:
            formulation.update(deadline)
            self._lines = formulation.lines()
        objective = Linear({formulation.margin: -1 / _AMPLE_MARGIN})
        if optimizing and program.objective is not None:
            objective = formulation.expand(program.objective)
        binaries = [binary for ladder in formulation.ladders.values() for binary in ladder.binaries]
        slots = [slot for slots in self.lowering.slots.values() for slot in slots]
        features = [u for slot in slots for u in (slot.unknown, *slot.bits.values()) if u]
        pinnable = [*features, *binaries] if self.lowering.problem.anchor is not None else []
        chosen = [formulation.margin, *binaries, *(b for slot in slots for b in slot.bits.values())]
        relaxation = Relaxation(
            self._lines + exclusions, objective, formulation.implied, pinnable, chosen
        )
        if not exclusions:
            self._relaxations[optimizing] = relaxation
        return relaxation


class MilpSession(Session):
    def __init__(self, problem: Problem, prepared: Prepared, solver: str, deadline: Deadline):
        self._problem, self._solver, self._deadline = problem, solver, deadline
        self._formulas = list(problem.formulas)
        self._shared = problem.anchor is not None
        self._exclusions: list[Line] = []  # those that hold whatever is pinned
        self._best: Optimum | None = None
        self._adopt(prepared)

    def check(self, pinned: Mask = 0) -> Found | Refuted:
        pins = {u: v for i in members(pinned) for u, v in self._lowering.pin(i).items()}
        exclusions = list(self._exclusions) if pins else self._exclusions
        trees = sum(isinstance(part, Switch) for part in self._lowering.program.statements)
        # Without many trees, the choices that hold only on a boundary are z3's to rule out.
        for _ in range(min(2 + trees // 2, _ROUNDS)):
            attempt, cell = self._attempt(False, exclusions, pins)
            if attempt.status == "infeasible":
                self.exact = False
                return Refuted(pinned)
            if cell is None:
                break
            if self._meets(self._points(rounded := cell.rounded())):
                return self._lowering.found(rounded)
            if attempt.status != "optimal":
                break
            for keep_counts in True, False:
                if (values := cell.point(keep_counts)) is not None:
                    if not self._meets(self._points(values)):
                        return self._exact().check(pinned)
                    return self._lowering.found(values)
            exclusions.append(cell.exclusion())
        return self._exact().check(pinned)

    def minimize(self) -> Optimum | Refuted | Unbounded:
        self._best = None
        try:
            settled = self._descend() or self._exact().minimize()
        except OutOfTime:
            if self._best is None:
                raise
            return self._best
        if isinstance(settled, Optimum) and not settled.proved and self._best:
            cheaper = min(settled.points, self._best.points, key=self._cost)
            return Optimum(cheaper, max(settled.bound, self._best.bound), proved=False)
        return settled

    def _descend(self) -> Optimum | Refuted | Unbounded | None:
        """The answer, unless floats cannot settle it. `_best` keeps what to show on a timeout."""
        least: Least | None = None
        exclusions = list(self._exclusions)
        for _ in range(_ROUNDS):
            attempt, cell = self._attempt(True, exclusions, {})
            if attempt.status == "infeasible":
                self.exact = False
                return Optimum(self._points(least.values), least.bound) if least else Refuted()
            if cell is None:
                return None
            bound = max(min(attempt.bound, least.bound if least else inf), self._floor)
            if points := self._inside(cell):
                self._offer(points, bound)
                cost = self._cost(points)
                beaten = least is not None and least.bound < cost  # by a cell now excluded
                if (
                    self._prepared.formulation.fitted
                    and not beaten
                    and self._confirms(cost, attempt)
                ):
                    below = max(cost - allowed_gap(cost) / 100, self._floor)
                    return Optimum(points, min(bound, below))
            if attempt.status != "optimal":
                return None
            for keep_counts in True, False:
                if (found := cell.least(keep_counts)) is None:
                    continue
                if not self._meets(points := self._points(found.values)):
                    return None
                self._offer(points, bound)
                if not found.proved:
                    raise OutOfTime
                if isinstance(found.bound, float):
                    return Unbounded()
                least = min(least or found, found, key=lambda candidate: candidate.bound)
                assert not isinstance(least.bound, float)
                if least.bound - attempt.bound <= allowed_gap(least.bound) / 4:
                    if not self._confirms(least.bound, attempt):
                        return None
                    # A claim that is off only by rounding stands for the cell's exact optimum.
                    rounded = least.bound - attempt.bound <= allowed_gap(least.bound) / 100
                    return Optimum(self._points(least.values), least.bound if rounded else bound)
            exclusions.append(cell.exclusion(least.bound if least else None))
        return None

    def _inside(self, cell: Cell) -> Points | None:
        """Valid points near the solver's own, found without exact arithmetic."""
        if self._meets(points := self._points(cell.rounded())):
            return points
        if self._prepared.formulation.fitted:
            lines = [*cell.choices(), Line(Linear({self._prepared.formulation.margin: -1}, _HAIR))]
            grace = Deadline(max(self._deadline.remaining, GRACE))
            _, inner = self._attempt(True, lines, {}, grace)
            if inner and self._meets(points := self._points(inner.rounded())):
                return points
        return None

    def _offer(self, points: Points, bound: Bound) -> None:
        self.exact = False
        if self._best is not None:
            points = min(self._best.points, points, key=self._cost)
        self._best = Optimum(points, min(bound, self._cost(points)), proved=False)

    def _confirms(self, cost: Number, attempt: Attempt) -> bool:
        """Whether an exact cost is close to the solver's optimum, and floats can resolve it."""
        weights = self._objective.weights
        reach = sum(magnitude(weight) * width(unknown) for unknown, weight in weights.items())
        fine = cost == self._floor or reach <= _RESOLUTION * max(1, magnitude(cost))
        close = max(cost - attempt.bound, attempt.bound - cost) <= allowed_gap(cost) / 2
        return attempt.status == "optimal" and fine and close

    def _cost(self, points: Points) -> Number:
        assert self._problem.objective is not None
        return Evaluator(points).value(self._problem.objective)

    def _points(self, values: Assignment) -> Points:
        return self._lowering.points(values)

    @property
    def _floor(self) -> Bound:
        return self._objective.low

    def require(self, formula: Formula) -> None:
        if self._shared:
            self._shared, self._exclusions = False, []
            self._adopt(Prepared(self._problem, self._deadline))
        self._formulas.append(formula)
        self._prepared.require(formula)

    @property
    def _objective(self) -> Linear:
        assert self._lowering.program.objective is not None
        return self._lowering.program.objective

    def _adopt(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self._lowering = copy(prepared.lowering)
        self._lowering.problem = self._problem
        self._smt: SmtSession | None = None

    def _attempt(
        self,
        optimizing: bool,
        exclusions: list[Line],
        pins: Assignment,
        deadline: Deadline | None = None,
    ) -> tuple[Attempt, Cell | None]:
        relaxation = self._prepared.relaxation(optimizing, exclusions, self._deadline)
        formulation, columns = self._prepared.formulation, dict(pins)
        for unknown, value in pins.items():
            if unknown in formulation.ladders:
                columns |= formulation.ladders[unknown].assignment(value)
        attempt = relaxation.solve(self._solver, deadline or self._deadline, columns, optimizing)
        if not attempt.values:
            return attempt, None
        return attempt, Cell(formulation, attempt.values, relaxation.whole, pins, self._deadline)

    def _meets(self, points: Points) -> bool:
        boxes = self._problem.boxes
        inside = all(
            v in d for name in boxes for v, d in zip(points[name], boxes[name], strict=True)
        )
        return inside and all(map(Evaluator(points).holds, self._formulas))

    def _exact(self) -> SmtSession:
        self._deadline.check()
        self._smt = self._smt or SmtSession(self._lowering, self._deadline)
        return self._smt


class MilpBackend:
    def __init__(self, solver: str) -> None:
        self._solver = solver
        self._explained: dict[object, Prepared] = {}

    def open(self, problem: Problem, deadline: Deadline) -> Session:
        if problem.anchor is None:
            return MilpSession(problem, Prepared(problem, deadline), self._solver, deadline)
        key = (tuple(problem.boxes.items()), problem.formulas, problem.objective)
        if key not in self._explained:
            if len(self._explained) == _REMEMBERED:
                del self._explained[next(iter(self._explained))]
            self._explained[key] = Prepared(problem, deadline)
        return MilpSession(problem, self._explained[key], self._solver, deadline)

    def close(self) -> None:
        self._explained.clear()


def create(solver: str | None = None) -> Backend:
    name = "GLPK_MI" if solver is None else solver.upper()
    if name not in OPTIONS:
        hint = did_you_mean(name, OPTIONS)
        raise XplError(f"the milp back end has no solver `{solver}`", hint=hint)
    return MilpBackend(name)
