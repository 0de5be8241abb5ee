"""Norms of the differences between two instances."""

from __future__ import annotations

from collections import defaultdict
from itertools import permutations

from xdsl.ir.domains import Choice, Value
from xdsl.ir.numbers import Number, divide, magnitude
from xdsl.lowering.builder import Builder, Side, compare
from xdsl.lowering.program import Case, Linear, Unknown, combine, every, some
from xdsl.lowering.slots import Slot, equal, unequal

_ZERO, _ONE = Linear(), Linear({}, 1)


def differs(builder: Builder, left: Slot, right: Slot, side: Side, meaning: str) -> Linear:
    """1 if the values differ, else 0."""
    if isinstance(left.domain, Choice) and left is not right:
        for fixed, other in (left, right), (right, left):
            if fixed.domain.fixed:
                return _ONE - other.indicator(fixed.domain.pick())
        gains = [left.indicator(value) - right.indicator(value) for value in left.bits]
        return builder.maximum([_ZERO, *gains], side, meaning)
    cases = [Case(equal(left, right), (_ZERO,)), Case(unequal(left, right), (_ONE,))]
    return builder.switch(cases, [meaning])[0]


def difference(
    builder: Builder, left: Slot, right: Slot, scale: Number, side: Side, meaning: str
) -> Linear:
    """scale * |left - right|, or 1 if just one of them is missing."""
    if left is right:
        return _ZERO
    for fixed, other in (left, right), (right, left):
        if isinstance(other.domain, Choice) and fixed.domain.fixed:
            start = fixed.domain.pick()
            ends = list(other.bits) or [other.domain.pick()]
            return combine((other.indicator(end), _between(start, end, scale)) for end in ends)
    gap = combine([(left.value, scale), (right.value, -scale)])
    size = builder.maximum([gap, -gap], side, meaning, least=0)
    cases = [
        Case(every([left.present, right.present]), (size,)),
        Case(every([left.absent, right.absent]), (_ZERO,)),
        Case(
            some(every([a.absent, b.present]) for a, b in ((left, right), (right, left))), (_ONE,)
        ),
    ]
    return builder.switch(cases, [meaning])[0]


class Triangles:
    """|x - b| <= |x - a| + |a - b|, for a real that is measured from two fixed values.

    It is implied. But without it, a relaxation gets far from `b` at no cost in distance from `a`.
    On a grid it only slows a solver down.
    """

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._spans: dict[Unknown, list[tuple[Number, Side, Linear]]] = defaultdict(list)

    def add(self, left: Slot, right: Slot, scale: Number, side: Side, gap: Linear) -> None:
        """`gap` is their `difference`."""
        fixed, moving = (left, right) if left.domain.fixed else (right, left)
        if moving.unknown is None or moving.unknown.sort != "real" or moving.domain.missing:
            return
        if not (scale and fixed.domain.fixed) or (centre := fixed.domain.pick()) is None:
            return
        span = centre, side, combine([(gap, divide(1, scale))])
        for other in self._spans[moving.unknown]:
            for (a, near_side, near), (b, far_side, far) in permutations([span, other]):
                if Side.ABOVE in near_side and Side.BELOW in far_side:
                    excess = combine([(far, scale), (near, -scale)], -scale * magnitude(a - b))
                    self._builder.require(compare(excess, "<="), "the triangle inequality")
        self._spans[moving.unknown].append(span)


def _between(start: Value, end: Value, scale: Number) -> Number:
    if start is None or end is None:
        return int(start != end)
    return scale * magnitude(end - start)
