"""Exact optima on plain boxes, of which two may be tied feature by feature."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from math import inf
from typing import NamedTuple

from xdsl.ir.domains import Box, Boxes, Interval, Point, Points, Value, narrowed
from xdsl.ir.formulas import Var
from xdsl.ir.numbers import Bound, Number, exponent, magnitude, whole
from xdsl.protocol import GAP

from .cost import Cost
from .ties import Step, approach, closest, highest, lowest


class Best(NamedTuple):
    """An infimum, and points that reach it or, if it is not `attained`, come within `GAP`."""

    bound: Bound
    attained: bool
    points: Points


def any_point(box: Box) -> Point:
    return tuple([domain.pick() for domain in box])


def point_near(anchor: Point, box: Box) -> Point:
    """The anchor, with each value that the box rules out moved into it."""
    point = list(anchor)
    for feature, domain in enumerate(box):
        if anchor[feature] not in domain:
            step = closest(domain.only(anchor[feature]), domain, None, None, 1)
            assert step is not None
            point[feature] = step.right
    return tuple(point)


def closest_points(
    cost: Cost, boxes: Boxes, ties: Mapping[int, Interval], quanta: Sequence[Number]
) -> Best | None:
    """No cost falls as a difference grows, so each feature is settled on its own."""
    lefts: list[Value] = []
    rights: list[Value] = []
    total: Number = 0
    peak: tuple[Number, bool] = 0, False  # the largest difference, and whether it is an open bound
    attained = True
    for feature, (left, right) in enumerate(zip(boxes[cost.left], boxes[cost.right], strict=True)):
        tie = ties.get(feature)
        value = left.pick() if (fixed := tie is None and left.fixed) else None
        if fixed and value in right:
            lefts.append(value)
            rights.append(value)
            continue
        scale = cost.scales[feature]
        if value is not None and isinstance(right, Interval) and not right.missing:
            step: Step | None = approach(value, right, quanta[feature])
        else:
            step = closest(left, right, tie, scale, quanta[feature])
        if step is None:
            return None
        lefts.append(step.left)
        rights.append(step.right)
        if step.left == step.right or (scale == 0 and step.length is not None):
            continue
        counted = scale is None or step.length is None
        difference = 1 if scale is None or step.length is None else scale * step.length
        approached = not (counted or step.attained)
        if weight := cost.l0[feature]:
            total += weight
        if weight := cost.l1[feature]:
            addend = difference if weight == 1 else weight * difference
            total = total + addend if total else addend
            attained &= not approached
        if cost.peaked[feature]:
            peak = max(peak, (difference, approached))
    if cost.linf:
        total += cost.linf * peak[0]
    points = {cost.left: tuple(lefts), cost.right: tuple(rights)}
    return Best(whole(total), attained and not peak[1], points)


@lru_cache(maxsize=64)
def quanta_of(*costs: Cost) -> tuple[Number, ...]:
    """How far each feature may sit inside an open bound, so that no cost grows by over `GAP`."""

    def quanta(cost: Cost) -> list[Number]:
        total = sum(cost.l1) + cost.linf
        return [
            _quantum(total * scale) if scale and (weight or peaked) else 1
            for scale, weight, peaked in zip(cost.scales, cost.l1, cost.peaked, strict=True)
        ]

    return tuple(min(choices) for choices in zip(*map(quanta, costs), strict=True))


def _quantum(slope: Number) -> Number:
    """A power of ten over which this slope climbs by less than `GAP`."""
    return whole(Fraction(10) ** exponent(GAP / slope / 2))


def extremes(linear: Sequence[tuple[Var, Number]], boxes: Boxes) -> tuple[Bound, bool, Boxes]:
    """A linear term's infimum, whether it is attained, and the boxes with its variables there."""
    total: Bound = 0
    attained = True
    boxes = dict(boxes)
    for (instance, feature), weight in linear:
        domain = boxes[instance][feature]
        end = domain.low if weight > 0 else domain.high
        if isinstance(end, float):
            total = -inf
            continue
        total += weight * end
        if isinstance(domain, Interval):
            attained &= not (domain.low_open if weight > 0 else domain.high_open)
            quantum = _quantum(len(linear) * magnitude(weight))
            end = lowest(domain, quantum) if weight > 0 else highest(domain, quantum)
        boxes[instance] = narrowed(boxes[instance], feature, domain.only(end))
    return total, attained, boxes
