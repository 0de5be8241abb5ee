"""Writes a program: new unknowns with their bounds, and the statements that define them."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Flag
from fractions import Fraction
from math import ceil, floor, gcd, inf, lcm

from xdsl.errors import Span
from xdsl.ir.formulas import Op
from xdsl.ir.numbers import Bound, Number, divide, whole
from xdsl.lowering.program import (
    ALWAYS,
    NEVER,
    Case,
    Condition,
    Linear,
    Program,
    Require,
    Row,
    Sort,
    Switch,
    Unknown,
    just,
    some,
)
from xdsl.protocol import Deadline

_PREFIXES: dict[Sort, str] = {"real": "x", "int": "n", "bit": "b"}


class Side(Flag):
    """How a lowered term must relate to the true one. It can always equal it.

    A term that a constraint or the objective pushes down need only be kept `ABOVE`.
    """

    ABOVE = 1
    BELOW = 2
    EXACT = 3

    def times(self, weight: Number) -> Side:
        return self if weight > 0 or self is Side.EXACT else ~self


class Builder:
    def __init__(self, deadline: Deadline) -> None:
        self.program = Program()
        self._deadline = deadline

    def unknown(
        self, sort: Sort, low: Bound, high: Bound, meaning: str, span: Span | None = None
    ) -> Unknown:
        name = f"{_PREFIXES[sort]}{len(self.program.unknowns)}"
        self.program.unknowns.append(unknown := Unknown(name, sort, low, high, meaning, span))
        return unknown

    def auxiliary(self, low: Bound, high: Bound, meaning: str) -> Unknown:
        """A real whose bounds follow from its definition, so they may be loosened to be short."""
        self._deadline.check()
        return self.unknown("real", _shortened(low, False), _shortened(high, True), meaning)

    def require(self, condition: Condition, note: str = "", span: Span | None = None) -> None:
        if condition != ALWAYS:
            self.program.statements.append(Require(condition, note, span))

    def maximum(
        self, terms: Sequence[Linear], side: Side, meaning: str, least: Bound = -inf
    ) -> Linear:
        """The largest of some terms that are on the same side. Only `BELOW` needs a choice."""
        floor_term = max(terms, key=lambda term: term.low)
        low = floor_term.low
        terms = [term for term in terms if term is floor_term or term.high > low]
        if len(terms) == 1:
            return terms[0]
        peak = just(self.auxiliary(max(low, least), max(term.high for term in terms), meaning))
        if Side.ABOVE in side:
            for term in terms:
                self.require(compare(term - peak, "<="))
        if Side.BELOW in side:
            self.require(some(compare(peak - term, "<=") for term in terms))
        return peak

    def switch(
        self, cases: Sequence[Case], meanings: Sequence[str], note: str = "", sort: Sort = "real"
    ) -> list[Linear]:
        """One value for each meaning, from disjoint cases that cover every possibility."""
        self._deadline.check()
        cases = [case for case in cases if case.condition != NEVER]
        results: list[Linear] = []
        targets: dict[int, Unknown] = {}
        for index, meaning in enumerate(meanings):
            values = [case.values[index] for case in cases] or [Linear()]
            low, high = min(value.low for value in values), max(value.high for value in values)
            if len(values) == 1 or low == high:
                results.append(values[0])
            else:
                targets[index] = self.unknown(sort, low, high, meaning)
                results.append(just(targets[index]))
        if targets:
            kept = (Case(c.condition, tuple(c.values[i] for i in targets), c.note) for c in cases)
            self.program.statements.append(Switch(tuple(targets.values()), tuple(kept), note))
        return results


def compare(linear: Linear, op: Op) -> Condition:
    """`linear op 0`, decided where the bounds decide it, and rounded over whole numbers."""
    if op == "!=":
        return some([compare(linear, "<"), compare(-linear, "<")])
    if (unit := _common_unit(linear)) is not None:
        units = divide(linear.constant, unit)
        if op == "=" and units.denominator != 1:
            return NEVER
        weights = {unknown: divide(weight, unit) for unknown, weight in linear.weights.items()}
        linear = Linear(weights, floor(units) + 1 if op == "<" else ceil(units))
        op = "<=" if op == "<" else op
    low, high = linear.low, linear.high
    if low > 0 or (op == "<" and low == 0) or (op == "=" and high < 0):
        return NEVER
    if high < 0 or (op == "<=" and high == 0) or low == high:
        return ALWAYS
    return Row(linear, op)


def _common_unit(linear: Linear) -> Number | None:
    """A step that a sum of whole unknowns moves in, unless floats could not tell it from 0."""
    if not linear.weights or any(unknown.sort == "real" for unknown in linear.weights):
        return None
    weights = linear.weights.values()
    unit = divide(gcd(*(w.numerator for w in weights)), lcm(*(w.denominator for w in weights)))
    return unit if max(max(weights), -min(weights)) <= 10**5 * unit else None


def _shortened(bound: Bound, upward: bool) -> Bound:
    """Rounded outward to about nine digits, if it has more."""
    if isinstance(bound, float) or bound.denominator < 10**9:
        return bound
    exponent = (bound.numerator.bit_length() - bound.denominator.bit_length()) * 3 // 10
    quantum = Fraction(10) ** (exponent - 9)
    return whole((ceil if upward else floor)(bound / quantum) * quantum)
