"""Norms of the differences between two instances."""

from __future__ import annotations

from xdsl.ir.domains import Choice, Value
from xdsl.ir.numbers import Number, magnitude
from xdsl.lowering.builder import Builder, Side
from xdsl.lowering.program import Case, Linear, combine, every, some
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


def _between(start: Value, end: Value, scale: Number) -> Number:
    if start is None or end is None:
        return int(start != end)
    return scale * magnitude(end - start)
