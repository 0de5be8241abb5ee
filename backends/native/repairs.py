"""The cheapest moves that mend linear constraints, in a case whose models ignore those moves.

For one constraint and an `l1` cost this is a fractional knapsack: the variables move in the order
of what a unit of the constraint costs. Any other part of the cost can only add to that.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import ceil, inf, log10
from typing import NamedTuple

from xdsl.ir.domains import Interval, Points
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Compare, Formula, Same, Var, Within
from xdsl.ir.numbers import Bound, Number, divide, magnitude, whole
from xdsl.ir.problem import Constraint
from xdsl.protocol import allowed_gap

from .case import Case, broken
from .ties import highest, lowest

DIGITS = 3, 6, 9, 12  # of a value that sits just inside an open bound, tried in turn


class Repair(NamedTuple):
    """A lower bound for the case, and either points that reach it or what keeps them from it."""

    bound: Bound
    points: Points | None = None
    cut: Formula | None = None  # parts the grid values around a value that lies between them


class Lever(NamedTuple):
    """A variable of a constraint."""

    twins: tuple[Var, ...]  # itself, and those that must equal it
    weight: Number
    domain: Interval
    home: Number  # where it costs least, which may be an open bound
    price: Number  # of a unit away from there


def is_linear(formula: Formula) -> bool:
    return (
        isinstance(formula, Compare)
        and formula.op != "!="
        and all(isinstance(term, Var) for term, _ in formula.term.parts)
    )


def repair(
    case: Case,
    failed: Sequence[Constraint],
    unchecked: Sequence[Constraint],
    points: Points,
    bound: Number,
) -> Repair | None:
    """From the best points without the `unchecked` constraints, and the infimum there."""
    rows: list[tuple[Compare, list[Lever]]] = []
    for constraint in failed:
        row = constraint.formula
        if isinstance(row, Compare) and (levers := _levers(row, case, points)):
            rows.append((row, levers))
    if not rows:
        return None
    extras: list[Number] = []
    cut = None
    for row, levers in rows:
        if (values := _pulled(row, levers, [lever.home for lever in levers], None)) is None:
            return Repair(inf)
        moved = list(zip(levers, values, strict=True))
        extras.append(sum(lever.price * magnitude(value - lever.home) for lever, value in moved))
        for lever, value in moved:
            if lever.domain.grid and value not in lever.domain:
                cut = Within(lever.twins[0], Interval(high=value))
    read = [var for _, levers in rows for lever in levers for var in lever.twins]
    bound += sum(extras) if len(set(read)) == len(read) else max(extras)
    objective = case.problem.objective
    for mended in _attempts(rows, points):
        excess = Evaluator(mended).value(objective) - bound if objective else 0
        if excess <= allowed_gap(bound) and not broken(unchecked, mended):
            return Repair(bound, mended)
    return Repair(bound, cut=cut)


def _levers(row: Compare, case: Case, points: Points) -> list[Lever] | None:
    """Cheapest first. None unless the row reads only numbers that cannot be missing."""
    boxes, cost = case.problem.boxes, case.aim.cost
    sames = [(f.left, f.right) for f in case.problem.formulas if isinstance(f, Same) and f.equal]
    levers: list[Lever] = []
    for var, weight in row.term.parts:
        assert isinstance(var, Var)
        twins = var, *(b if a == var else a for a, b in sames if var in (a, b))
        instance, feature = var
        domain, home = boxes[instance][feature], points[instance][feature]
        for twin in twins[1:]:
            domain &= boxes[twin.instance][feature]
        if not isinstance(domain, Interval) or domain.missing or home is None or home not in domain:
            return None
        price: Number = 0
        if cost and instance in (cost.left, cost.right):
            origin = boxes[cost.left if instance == cost.right else cost.right][feature]
            if origin.fixed and (value := origin.pick()) is not None:
                ends = [end for end in (domain.low, domain.high) if not isinstance(end, float)]
                home = min([*ends, home], key=lambda end: magnitude(end - value))
                price = cost.l1[feature] * (cost.scales[feature] or 0)
        levers.append(Lever(twins, weight, domain, home, price))
    return sorted(levers, key=lambda v: (divide(v.price, magnitude(v.weight)), not v.domain.grid))


def _attempts(rows: Sequence[tuple[Compare, list[Lever]]], points: Points) -> Iterator[Points]:
    for digits in DIGITS:
        mended = {name: list(point) for name, point in points.items()}
        for row, levers in rows:
            starts = [mended[v.twins[0].instance][v.twins[0].feature] or 0 for v in levers]
            for lever, value in zip(
                levers, _pulled(row, levers, starts, digits) or starts, strict=True
            ):
                for instance, feature in lever.twins:
                    mended[instance][feature] = value
        yield {name: tuple(point) for name, point in mended.items()}


def _pulled(
    row: Compare, levers: Sequence[Lever], starts: Sequence[Number], digits: int | None
) -> list[Number] | None:
    """Values that meet the row. Without `digits` they may lie on open bounds and off grids."""
    values = list(starts)
    excess = row.term.constant + sum(v.weight * x for v, x in zip(levers, values, strict=True))
    sign = -1 if row.op == "=" and excess < 0 else 1
    strict = row.op == "<" and digits is not None

    def met() -> bool:
        return excess == 0 if row.op == "=" else excess < 0 or (excess == 0 and not strict)

    for index, (_, weight, domain, _, _) in enumerate(levers):
        if met():
            break
        rising = sign * weight < 0
        value: Number = values[index] - divide(excess, weight)
        if digits is not None:
            quantum = Fraction(10) ** (ceil(log10(1 + magnitude(value))) - digits)
            if domain.grid:
                onward = domain.grid.at_least if rising else domain.grid.at_most
                value = onward(value, strict)
            elif strict:
                value += quantum if rising else -quantum
            if value not in domain:
                value = highest(domain, quantum) if rising else lowest(domain, quantum)
        elif not isinstance(end := domain.high if rising else domain.low, float):
            value = min(value, end) if rising else max(value, end)
        excess += weight * (value - values[index])
        values[index] = whole(value)
        if digits is not None and row.op == "=":
            sign = -1 if excess < 0 else 1  # a grid may overshoot, for a later variable to undo
    return values if met() else None
