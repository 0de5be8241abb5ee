"""One feature of two instances: the constraints that tie them, and their closest values.

A tie is an interval that must hold `right - left`. Its `missing` lets both values be missing.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from xdsl.ir.domains import Boxes, Choice, Domain, Grid, Interval, Value, between
from xdsl.ir.formulas import Compare, Formula, Same, Sum, Var, Within
from xdsl.ir.numbers import Number, magnitude, whole
from xdsl.ir.simplify import unary

EQUAL = Interval(0, 0, missing=True)


class Step(NamedTuple):
    """Two values that are as close as can be or, if not `attained`, within a quantum of that."""

    left: Value
    right: Value
    length: Number | None  # the infimum of |right - left|, or None if just one is missing
    attained: bool = True


def tied(formula: Formula, boxes: Boxes) -> tuple[Var, Var, Interval] | None:
    """The formula as a tie, if it is one."""
    match formula:
        case Same(left, right, True) if left.feature == right.feature:
            return left, right, EQUAL
        case Compare(Sum(((Var() as left, against), (Var() as right, weight)), constant), op):
            if left.feature != right.feature or against != -weight or op == "!=":
                return None
            if not any(boxes[var.instance][var.feature].missing for var in (left, right)):
                within = unary(right, EQUAL, weight, constant, op)
                assert isinstance(within, Within) and isinstance(within.domain, Interval)
                return left, right, within.domain
    return None


def ties_between(
    left: str, right: str, formulas: Iterable[Formula], boxes: Boxes
) -> dict[int, Interval]:
    ties: dict[int, Interval] = {}
    for first, second, tie in filter(None, (tied(formula, boxes) for formula in formulas)):
        if {first.instance, second.instance} == {left, right}:
            tie = tie if first.instance == left else mirrored(tie)
            ties[first.feature] = ties[first.feature] & tie if first.feature in ties else tie
    return ties


def mirrored(tie: Interval) -> Interval:
    return Interval(-tie.high, -tie.low, tie.high_open, tie.low_open, tie.missing)


def reach(left: Domain, tie: Interval, right: Domain) -> Domain:
    """`right`, without values that the tie plainly rules out."""
    if tie == EQUAL:
        return right & left
    if isinstance(left, Interval) and left.has_values and tie.has_values:
        return right & _sums(left, tie)
    return right


def closest(
    left: Domain, right: Domain, tie: Interval | None, scale: Number | None, quantum: Number
) -> Step | None:
    """The values whose difference is least, or None if the tie leaves none."""
    if (tie is None or 0 in tie) and (common := left & right).has_values:
        return Step(value := common.pick(), value, 0)
    if left.missing and right.missing and (tie is None or tie.missing):
        return Step(None, None, 0)
    step = None
    if left.has_values and right.has_values:
        if isinstance(left, Choice):
            assert isinstance(right, Choice)
            step = _closest_categories(left, right, tie)
        else:
            assert isinstance(right, Interval)
            step = _closest_numbers(left, right, tie, quantum)
    if tie is None and (left.missing or right.missing):
        far = not step or (scale and (scale * (step.length or 0), not step.attained) > (1, False))
        if far and left.missing and right.has_values:
            return Step(None, right.pick(), None)
        if far and right.missing and left.has_values:
            return Step(left.pick(), None, None)
    return step


def lowest(domain: Interval, quantum: Number) -> Number:
    """The least value of a domain that is bounded below or, if there is none, one close to it."""
    low = domain.low
    assert not isinstance(low, float)
    if not domain.low_open:
        return low
    inside = whole((low // quantum + 1) * quantum)
    return inside if inside < domain.high else domain.pick() or 0


def highest(domain: Interval, quantum: Number) -> Number:
    high = domain.high
    assert not isinstance(high, float)
    return -lowest(mirrored(domain), quantum) if domain.high_open else high


def approach(value: Number, domain: Interval, quantum: Number) -> Step:
    """From a number to the nearest one of an interval that does not hold it."""
    low, high = domain.low, domain.high
    if not isinstance(low, float) and value <= low:
        return Step(value, lowest(domain, quantum), low - value, not domain.low_open)
    assert not isinstance(high, float)
    return Step(value, highest(domain, quantum), value - high, not domain.high_open)


def _closest_categories(left: Choice, right: Choice, tie: Interval | None) -> Step | None:
    pairs = [(a, b) for a in left.values for b in right.values if tie is None or b - a in tie]
    if not pairs:
        return None
    a, b = min(pairs, key=lambda pair: (magnitude(pair[1] - pair[0]), pair))
    return Step(a, b, magnitude(b - a))


def _closest_numbers(
    left: Interval, right: Interval, tie: Interval | None, quantum: Number
) -> Step | None:
    differences = _sums(right, mirrored(left))
    if tie is not None:
        grid = left.grid or right.grid
        differences &= tie & Interval(grid=grid and Grid(0, grid.step))
        if not differences.has_values:
            return None
    _, shift, length, attained = approach(0, differences, quantum)
    assert shift is not None
    start = (left & _sums(right, Interval(-shift, -shift))).pick()
    assert start is not None
    return Step(start, whole(start + shift), length, attained)


def _sums(a: Interval, b: Interval) -> Interval:
    """The hull of x + y, for numbers x in `a` and y in `b`."""
    low_open, high_open = a.low_open or b.low_open, a.high_open or b.high_open
    return between(a.low + b.low, a.high + b.high, low_open, high_open)
