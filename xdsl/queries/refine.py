"""Says more of an abductive explanation: how far each value may move, and which matters most."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from math import inf

from xdsl.errors import XplError
from xdsl.ir.decisions import score
from xdsl.ir.domains import ONLY_MISSING, Box, Choice, Domain, Grid, Interval, between, narrowed
from xdsl.ir.formulas import BARE, Compare, Distance, Formula, Max, Predicts, Sum, Var, scaled
from xdsl.ir.numbers import Number, divide, exponent, printable
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.ir.spec import Explain
from xdsl.protocol import GAP, Mask, Optimum, OutOfTime, Refuted, members
from xdsl.queries.evidence import Evidence
from xdsl.queries.posing import fixed_box
from xdsl.queries.solver import Solver
from xdsl.results.conditions import conditions
from xdsl.results.records import Answer

_CENTRE = "given values"  # an instance to measure from; no identifier is spelled so


def refine(answer: Answer, kept: Mask, goal: Explain, facts: Evidence, solver: Solver) -> Answer:
    features, order = facts.problem.features, list(members(kept))
    if goal.ranked:
        losses = _losses(kept, facts, solver)
        units = sorted(losses, key=lambda unit: -losses[unit])
        order = [feature for unit in units for feature in members(unit)]
        values = answer.features or {}
        answer = replace(
            answer,
            features={features[i].name: values[features[i].name] for i in order},
            groups=tuple(facts.units[unit] for unit in units) if goal.groups else None,
            losses={facts.units[unit]: losses[unit] for unit in units},
        )
    if goal.inflate:
        box = facts.pinning(kept, facts.problem).boxes[BARE]
        for feature in members(kept):
            box = narrowed(box, feature, _Widening(feature, box, facts, solver).widest())
        said = (conditions(Var(BARE, feature), box[feature], features) for feature in order)
        answer = replace(answer, constraints=tuple(c for each in said for c in each))
    return answer


def _losses(kept: Mask, facts: Evidence, solver: Solver) -> dict[Mask, float]:
    """By how much the lowest score that the explanation allows falls when a unit is freed."""
    scored = replace(facts.setting, objective=_score(facts.claim))

    def lowest(pinned: Mask) -> float:
        optimum = solver.minimize(propagate(facts.pinning(pinned, scored)))
        if not isinstance(optimum, Optimum):
            return -inf
        if not optimum.proved:
            raise OutOfTime
        return float(optimum.bound)

    guaranteed = lowest(kept)
    # Rounded, so that equal losses keep their order whatever solver found them.
    losses = {
        unit: guaranteed - lowest(kept & ~unit) for unit in sorted(facts.units) if unit & kept
    }
    return {unit: float(f"{loss:.6g}") for unit, loss in losses.items()}


def _score(claim: Formula) -> Sum:
    match claim:
        case Predicts(model, instance, classes):
            scores = tuple(score(model, instance, label) for label in sorted(classes))
            return scores[0] if len(scores) == 1 else scaled(Max(scores))
        case Compare(term, "<" | "<="):
            return scaled(term, -1)
    raise XplError("`ranked` needs a score: explain a prediction, or a single inequality")


class _Widening:
    """Grows one kept feature's domain for as long as the box holds no counterexample."""

    def __init__(self, feature: int, box: Box, facts: Evidence, solver: Solver) -> None:
        self.feature, self.box, self.facts, self.solver = feature, box, facts, solver
        self.reach = facts.problem.boxes[BARE][feature]
        self.value = facts.anchor[feature]

    def widest(self) -> Domain:
        reach, value = self.reach, self.value
        missing = value is None or (reach.missing and self._is_safe(reach.only(None)))
        if isinstance(reach, Choice):
            safe = {v for v in reach.values if v == value or self._is_safe(reach.only(v))}
            return Choice(frozenset(safe), reach.count, missing)
        if value is None:
            return reach if self._is_safe(reach) else ONLY_MISSING
        low, low_open = self._edge(reach & Interval(-inf, value, high_open=True), value, -1)
        high, high_open = self._edge(reach & Interval(value, inf, low_open=True), value, 1)
        return reach & between(low, high, low_open, high_open, missing)

    def _problem(self, domain: Domain) -> Problem:
        problem = self.facts.problem
        boxes = {**problem.boxes, BARE: narrowed(self.box, self.feature, domain)}
        return replace(problem, boxes=boxes, anchor=None)

    def _is_safe(self, domain: Domain) -> bool:
        return domain.empty or isinstance(
            self.solver.check(propagate(self._problem(domain))), Refuted
        )

    def _edge(self, side: Interval, value: Number, sign: int) -> tuple[Number | float, bool]:
        """Where the nearest counterexample on one side begins, and whether that is itself one."""
        if side.empty:
            return value, False
        problem, width = self._problem(side), self.facts.problem.features[self.feature].width
        scale = divide(1, min(1, width or 1))
        distance = Distance("l1", _CENTRE, BARE, (self.feature,), (scale,))
        boxes = {**problem.boxes, _CENTRE: fixed_box(problem.features, self.facts.anchor)}
        nearest = self.solver.minimize(
            propagate(replace(problem, boxes=boxes, objective=scaled(distance)))
        )
        if not isinstance(nearest, Optimum):
            return sign * inf, False
        if not nearest.proved or isinstance(nearest.bound, float):
            raise OutOfTime
        edge = value + sign * divide(max(0, nearest.bound), scale)
        if side.grid is not None:
            edge = side.grid.at_least(edge) if sign > 0 else side.grid.at_most(edge)
        elif not printable(edge):  # inward, by no more than an optimum's own tolerance
            digits = Grid(0, Fraction(10) ** exponent(GAP / scale))
            edge = (
                max(value, digits.at_most(edge)) if sign > 0 else min(value, digits.at_least(edge))
            )
        return edge, edge != value and not self._is_safe(side & Interval(edge, edge))
