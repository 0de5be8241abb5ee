"""Looks for a closest point in growing boxes, in which most of a model can be left out.

A point outside the box of radius r costs more than r, so an optimum of at most r inside it is the
global one. Solvers are far quicker on the few leaves and undecided units that such a box reaches.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from xdsl.ir.domains import Domain, Point, around
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import FALSE, Distance, calls_in
from xdsl.ir.models import DecisionTree, Ensemble, Model
from xdsl.ir.numbers import Number, divide
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.protocol import Optimum, OutOfTime, Refuted, Unbounded

Least: TypeAlias = Optimum | Refuted | Unbounded

# As shares of the cheapest feature's whole range. The last still keeps every nominal fixed.
RADII = Fraction(1, 16), Fraction(1, 4), Fraction(15, 16)
SMALL = 100  # nodes or weights, up to which one solve is quicker than several


class Ball(NamedTuple):
    """The objective is at least `floor`, plus any one feature's price times its difference."""

    instance: str
    centre: Point
    floor: Number
    prices: dict[int, tuple[Number, Number | None]]  # by feature, with its scale


def minimize_nearby(problem: Problem, minimize: Callable[[Problem], Least]) -> Least:
    if is_small(problem) or (ball := _ball(problem)) is None:
        return minimize(problem)
    assert problem.objective is not None
    cheapest = min(price for price, _ in ball.prices.values())
    radii: list[Number] = [share * cheapest for share in RADII]
    best: Optimum | None = None
    floor = ball.floor
    while True:
        radius = radii.pop(0) if radii else None
        try:
            found = minimize(problem if radius is None else _inside(problem, ball, radius))
        except OutOfTime:
            if best is None:
                raise
            return Optimum(best.points, floor, proved=False)
        if isinstance(found, Optimum):
            edge = found.bound if radius is None else ball.floor + radius
            if found.proved and found.bound <= edge:
                return found
            cost = Evaluator(found.points).value(problem.objective)
            if not found.proved:
                if best is not None and Evaluator(best.points).value(problem.objective) < cost:
                    found = replace(found, points=best.points)
                return Optimum(found.points, max(floor, min(found.bound, edge)), proved=False)
            best, radii = found, [cost - ball.floor]
        elif radius is None:
            return found
        assert radius is not None
        floor = ball.floor + radius


def is_small(problem: Problem) -> bool:
    return sum(_size(model) for model, _ in calls_in(*problem.formulas)) <= SMALL


def _size(model: Model) -> int:
    if isinstance(body := model.body, DecisionTree):
        return len(body.nodes)
    if isinstance(body, Ensemble):
        return len(body.feature)
    return sum(layer.weights.size for layer in body.layers[:-1])


def _ball(problem: Problem) -> Ball | None:
    """None unless the objective adds up distances, one of which is from a fixed instance."""
    assert problem.objective is not None
    distances = [(d, w) for d, w in problem.objective.parts if isinstance(d, Distance) and w > 0]
    if not distances or len(distances) < len(problem.objective.parts):
        return None
    ends = distances[0][0].left, distances[0][0].right
    fixed, moving = sorted(ends, key=lambda end: not all(d.fixed for d in problem.boxes[end]))
    if not all(domain.fixed for domain in problem.boxes[fixed]):
        return None
    prices: dict[int, tuple[Number, Number | None]] = {}
    for distance, weight in distances:
        if {distance.left, distance.right} == set(ends):
            for feature, scale in zip(distance.features, distance.scales, strict=True):
                if scale != 0:  # under `l0` any change counts in full, as a nominal's does
                    prices.setdefault(feature, (weight, None if distance.norm == "l0" else scale))
    centre = tuple(domain.pick() for domain in problem.boxes[fixed])
    return Ball(moving, centre, problem.objective.constant, prices) if prices else None


def _inside(problem: Problem, ball: Ball, radius: Number) -> Problem:
    box: list[Domain] = list(problem.boxes[ball.instance])
    for feature, (price, scale) in ball.prices.items():
        width = None if scale is None else divide(1, scale)
        box[feature] = around(box[feature], ball.centre[feature], divide(radius, price), width)
    if any(domain.empty for domain in box):
        return propagate(problem, FALSE)
    return propagate(replace(problem, boxes={**problem.boxes, ball.instance: tuple(box)}))
