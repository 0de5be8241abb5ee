"""Tidies points that solve a problem: no needless change, and few digits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from math import floor, inf, log10, nextafter

from xdsl.ir.domains import Domain, Feature, Grid, Interval, Point, Points, Value, narrowed
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Sum, Var
from xdsl.ir.models import Model
from xdsl.ir.numbers import Bound, Number, decimal, divide, magnitude, printable
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate

# A shown optimum lies within 1e-6 of its bound, with room for the floats in JSON.
TOLERANCE = Fraction(99, 10**8)
MOST_DIGITS = 16
SHORT = 10**9  # an exact optimum with a numerator below this is shown as it is


class Tidying:
    """`pair` names the instances that changes lead from and to. `bound` comes with an objective."""

    def __init__(
        self, problem: Problem, found: Points, pair: tuple[str, str] | None, bound: Bound | None
    ) -> None:
        self.problem, self.pair = problem, pair
        self._found, self._bound = found, bound

    def tidied(self, lean: bool = False) -> Points:
        """`lean` points are known to have no needless change."""
        return self._rounded(self._found if lean else self._undone(self._found))

    # Most points need no tidying, so what a trial is held to is worked out at the first one.

    @cached_property
    def _near_ties(self) -> int:
        return len(near_ties(self.problem, self._found))

    @cached_property
    def _value(self) -> Number:
        return self._objective_at(self._found)

    @cached_property
    def _ceiling(self) -> Number:
        """What the objective may rise to. After a timeout, the bound may be far below."""
        slack, bound = TOLERANCE * max(1, magnitude(self._value)), self._bound
        if bound is None or isinstance(bound, float) or self._value - bound > slack:
            return self._value + slack
        return bound + slack

    def _objective_at(self, points: Points) -> Number:
        return Evaluator(points).value(self.problem.objective or Sum())

    def _is_feasible(self, points: Points) -> bool:
        """For points in the boxes. They must have no new near tie."""
        evaluator = Evaluator(points)
        return all(evaluator.holds(c.formula) for c in self.problem.constraints) and (
            not evaluator.near_ties or len(evaluator.near_ties) <= self._near_ties
        )

    def _accepts(self, points: Points) -> bool:
        return self._objective_at(points) <= self._ceiling and self._is_feasible(points)

    def _undone(self, points: Points) -> Points:
        """With no change left that can be undone at no cost."""
        if self.pair is None:
            return points
        left, right = self.pair
        boxes, undoing = self.problem.boxes, True
        while undoing:
            undoing = False
            for feature in changed_between(points[left], points[right]):
                old, new = points[left][feature], points[right][feature]
                for instance, restored in (right, old), (left, new):
                    if restored in boxes[instance][feature]:
                        trial = _with(points, {Var(instance, feature): restored})
                        if self._is_feasible(trial) and self._objective_at(
                            trial
                        ) <= self._objective_at(points):
                            points, undoing = trial, True
                            break
        return points

    def _rounded(self, points: Points) -> Points:
        """All values at once if that works, since each trial costs a run of the models."""
        loose = {
            var: value
            for var, value in self._loose(points)
            if not (
                abs(value.numerator) < SHORT and self._value == self._bound and printable(value)
            )
        }
        if not loose:
            return points
        levels = range(1 if self.problem.objective is None else 5, MOST_DIGITS)
        tried = None
        for digits in levels:
            rounded = {
                var: next(self._neighbours(var, points, digits), loose[var]) for var in loose
            }
            if rounded != tried and self._accepts(trial := _with(points, rounded)):
                if all(map(printable, rounded.values())):
                    return trial
                break
            tried = rounded
        for var in loose:
            trials = (
                _with(points, {var: v}) for d in levels for v in self._neighbours(var, points, d)
            )
            points = next(filter(self._accepts, trials), points)
        return points

    def _loose(self, points: Points) -> Iterator[tuple[Var, Number]]:
        """The values that are not whole, and that neither a grid nor a fixed value dictates."""
        for instance, point in points.items():
            box = self.problem.boxes[instance]
            for feature, value in enumerate(point):
                if type(value) is Fraction and value.denominator > 1:
                    domain, var = box[feature], Var(instance, feature)
                    if isinstance(domain, Interval) and not (domain.grid or domain.fixed):
                        origin = self._origin(var, points)
                        if origin is not value and origin != value:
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
        # A change that goes a little further is likelier to keep its effect.
        upward = 2 * rest > unit if origin is None else value > origin
        domain = self.problem.boxes[var.instance][var.feature]
        for step in (0,) if not rest else (1, 0) if upward else (0, 1):
            if (neighbour := divide((steps + step) * down, up)) in domain:
                yield neighbour


def changed_between(old: Point, new: Point) -> list[int]:
    return [i for i, (a, b) in enumerate(zip(old, new, strict=True)) if a is not b and a != b]


def near_ties(problem: Problem, points: Points) -> dict[tuple[Model, str], float]:
    evaluator = Evaluator(points)
    for formula in problem.formulas:
        evaluator.holds(formula)
    return evaluator.near_ties


def on_decimals(problem: Problem, places: int) -> Problem:
    """With a step for each real feature, unless one of its fixed values has more places."""
    steps = Interval(missing=True, grid=Grid(0, Fraction(1, 10**places)))
    features, boxes = list(problem.features), dict(problem.boxes)
    for index, feature in enumerate(features):
        domains = {name: box[index] for name, box in boxes.items()}
        if feature.kind == "real" and not any((d & steps).empty for d in domains.values()):
            features[index] = replace(feature, domain=feature.domain & steps)
            boxes = {n: narrowed(boxes[n], index, d & steps) for n, d in domains.items()}
    return propagate(replace(problem, features=tuple(features), boxes=boxes))


def as_floats(points: Points, features: Sequence[Feature]) -> Iterator[Points]:
    """Ways to print points that no floats give exactly: the nearest, then each value's other."""
    floats: dict[Var, list[Number]] = {}
    for instance, point in points.items():
        for feature, value in enumerate(point):
            if value is None or type(value) is int:
                continue
            if choices := _floats_around(value, features[feature].domain):
                floats[Var(instance, feature)] = choices
    nearest = _with(points, {var: both[0] for var, both in floats.items()})
    yield nearest
    others = {var: both[1] for var, both in floats.items() if len(both) > 1}
    for var, other in others.items():
        yield _with(nearest, {var: other})
    if len(others) > 1:
        yield _with(nearest, others)


def _floats_around(value: Number, domain: Domain) -> list[Number]:
    """The nearest first, or none if the value is shown as it is."""
    # Typed back in, the float of a step such as 1/3 means that step.
    if (isinstance(domain, Interval) and domain.grid) or printable(value):
        return []
    both: list[Number]
    if magnitude(value) > 2**53:  # whole numbers print in full, and lie closer than floats there
        both = [nearest := round(value), nearest + (1 if value > nearest else -1)]
    else:
        both = [printed := decimal(float(value))]
        both.append(decimal(nextafter(float(value), inf if value > printed else -inf)))
    # Of the two around a bound such as 1/3, only the inner one will do.
    return [number for number in both if domain.low <= number <= domain.high] or both


def _with(points: Points, values: dict[Var, Number] | dict[Var, Value]) -> Points:
    changed = {var.instance: list(points[var.instance]) for var in values}
    for (instance, feature), value in values.items():
        changed[instance][feature] = value
    return {**points, **{instance: tuple(point) for instance, point in changed.items()}}
