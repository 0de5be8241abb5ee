"""Tidies points that solve a problem: no needless change, and few digits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import floor, inf, log10, nextafter

from xdsl.ir.domains import Interval, Points, Value
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Var
from xdsl.ir.numbers import Number, decimal, divide, magnitude, printable
from xdsl.ir.problem import Problem

MOST_DIGITS = 16
SHORT = 10**9  # an exact optimum with a numerator below this is shown as it is


@dataclass(frozen=True, slots=True)
class Tidying:
    problem: Problem
    pair: tuple[str, str] | None  # the instances that changes lead from and to
    ceiling: Number | None  # what the objective may rise to

    def accepts(self, points: Points, near_ties: int, ceiling: Number | None = None) -> bool:
        """Whether points in the boxes do as well, with no more near ties."""
        evaluator, objective = Evaluator(points), self.problem.objective
        ceiling = self.ceiling if ceiling is None else ceiling
        return (
            all(evaluator.holds(constraint.formula) for constraint in self.problem.constraints)
            and len(evaluator.near_ties) <= near_ties
            and (objective is None or ceiling is None or evaluator.value(objective) <= ceiling)
        )

    def undo_changes(self, points: Points, near_ties: int) -> Points:
        """Until none of them can be undone at no cost."""
        if self.pair is None:
            return points
        left, right = self.pair
        objective, boxes = self.problem.objective, self.problem.boxes
        value = None
        undoing = True
        while undoing:
            undoing = False
            for feature, (old, new) in enumerate(zip(points[left], points[right], strict=True)):
                if old is new or old == new:
                    continue
                for instance, restored in (right, old), (left, new):
                    if restored in boxes[instance][feature]:
                        if objective is not None and value is None:
                            value = Evaluator(points).value(objective)
                        trial = _with(points, {Var(instance, feature): restored})
                        if self.accepts(trial, near_ties, value):
                            points, value, undoing = trial, None, True
                            break
        return points

    def round_off(self, points: Points, near_ties: int, attained: bool) -> Points:
        """All at once if that works, since each trial costs a run of the models."""
        loose = {
            var: value
            for var, value in self._loose(points)
            if not (attained and abs(value.numerator) < SHORT and printable(value))
        }
        levels = range(1 if self.ceiling is None else 5, MOST_DIGITS)
        tried = None
        for digits in levels if loose else ():
            rounded = {
                var: next(self._neighbours(var, points, digits), loose[var]) for var in loose
            }
            if rounded != tried and self.accepts(trial := _with(points, rounded), near_ties):
                if all(map(printable, rounded.values())):
                    return trial
                break
            tried = rounded
        for var in loose:
            trials = (
                _with(points, {var: v}) for d in levels for v in self._neighbours(var, points, d)
            )
            points = next((trial for trial in trials if self.accepts(trial, near_ties)), points)
        return points

    def _loose(self, points: Points) -> Iterator[tuple[Var, Number]]:
        """The values that are not whole, and that neither a grid nor a fixed value dictates."""
        for instance, point in points.items():
            box = self.problem.boxes[instance]
            for feature, value in enumerate(point):
                if isinstance(value, Fraction) and value.denominator > 1:
                    domain, var = box[feature], Var(instance, feature)
                    if isinstance(domain, Interval) and not (domain.grid or domain.fixed):
                        origin = self._origin(var, points)
                        if origin is None or origin != value:
                            yield var, value

    def _origin(self, var: Var, points: Points) -> Value:
        """The fixed value that this one was changed from."""
        if self.pair is None or var.instance != self.pair[1]:
            return None
        fixed = self.problem.boxes[self.pair[0]][var.feature].fixed
        return points[self.pair[0]][var.feature] if fixed else None

    def _neighbours(self, var: Var, points: Points, digits: int) -> Iterator[Number]:
        """The two round numbers around a value, as far as its domain has them, likelier first."""
        value, width = points[var.instance][var.feature], self.problem.features[var.feature].width
        assert value is not None
        exponent = floor(log10(width or max(1, magnitude(value)))) - digits
        up, down = 10 ** max(0, -exponent), 10 ** max(0, exponent)
        steps, rest = divmod(value.numerator * up, unit := value.denominator * down)
        origin = self._origin(var, points)
        if origin is None or not unit < 1000 * rest < 999 * unit:
            upward = 2 * rest > unit
        else:  # a change that goes a little further is likelier to keep its effect
            upward = value > origin
        domain = self.problem.boxes[var.instance][var.feature]
        for step in (0,) if not rest else (1, 0) if upward else (0, 1):
            if (neighbour := divide((steps + step) * down, up)) in domain:
                yield neighbour


def unprintable(points: Points) -> dict[Var, Number]:
    return {
        Var(instance, feature): value
        for instance, point in points.items()
        for feature, value in enumerate(point)
        if isinstance(value, Fraction) and not printable(value)
    }


def as_floats(points: Points) -> Iterator[Points]:
    """Ways to print points that no decimals give exactly: the nearest, then each value's other."""
    values = unprintable(points)
    yield (nearest := _with(points, {var: decimal(float(v)) for var, v in values.items()}))
    others = {
        var: decimal(nextafter(float(value), inf if value > decimal(float(value)) else -inf))
        for var, value in values.items()
    }
    for var, other in others.items():
        yield _with(nearest, {var: other})
    if len(others) > 1:
        yield _with(nearest, others)


def _with(points: Points, values: dict[Var, Number] | dict[Var, Value]) -> Points:
    changed = {var.instance: list(points[var.instance]) for var in values}
    for (instance, feature), value in values.items():
        changed[instance][feature] = value
    return {**points, **{instance: tuple(point) for instance, point in changed.items()}}
