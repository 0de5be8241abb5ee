"""A lowered program as pySMT formulas, which are either solved or printed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from pysmt.environment import Environment
from pysmt.typing import BOOL, INT, REAL

from xdsl.ir.numbers import Number
from xdsl.lowering.program import (
    Bit,
    Condition,
    Cut,
    Every,
    Linear,
    OneOf,
    Require,
    Row,
    Some,
    Statement,
    Switch,
    Unknown,
    just,
)

Node: TypeAlias = Any  # a pySMT formula or term

_TYPES = {"real": REAL, "int": INT, "bit": BOOL}


class Encoding:
    """Has an environment of its own, since pySMT's global one never forgets a formula."""

    def __init__(self) -> None:
        self.environment = Environment()
        self.make = self.environment.formula_manager
        # Every node is well typed by construction, and checking that takes most of the time.
        self.make._do_type_check = lambda node: None
        self._atoms: dict[Row | Cut, Node] = {}

    def symbol(self, unknown: Unknown) -> Node:
        return self.make.Symbol(unknown.name, _TYPES[unknown.sort])

    def bounds(self, unknown: Unknown) -> list[Node]:
        if unknown.sort == "bit":
            return []
        ends = ((unknown.low, -1), (unknown.high, 1))
        return [
            self.condition(Row(Linear({unknown: sign}, -sign * end), "<="))
            for end, sign in ends
            if not isinstance(end, float)
        ]

    def statement(self, statement: Statement) -> list[Node]:
        make = self.make
        match statement:
            case Require(condition):
                return [self.condition(condition)]
            case OneOf(bits):
                symbols = [self.symbol(bit) for bit in bits]
                return [make.Or(symbols), *self._at_most_one(symbols)]
            case Switch(targets, cases):
                conditions = [self.condition(case.condition) for case in cases]
                results = [make.And(map(self._equals, targets, case.values)) for case in cases]
                return [make.Or(conditions), *map(make.Implies, conditions, results)]

    def condition(self, condition: Condition) -> Node:
        match condition:
            case Bit(unknown, on):
                return self.symbol(unknown) if on else self.make.Not(self.symbol(unknown))
            case Cut(unknown, threshold, closed, below) if not below:
                return self.make.Not(self.condition(Cut(unknown, threshold, closed, True)))
            case Every(parts):
                return self.make.And(map(self.condition, parts))
            case Some(parts):
                return self.make.Or(map(self.condition, parts))
        if condition not in self._atoms:
            row = condition.row if isinstance(condition, Cut) else condition
            self._atoms[condition] = self._row(row)
        return self._atoms[condition]

    def assignment(self, values: Mapping[Unknown, Number]) -> Node:
        return self.make.And(self._equals(u, Linear({}, value)) for u, value in values.items())

    def term(self, linear: Linear) -> Node:
        addends = self._addends(linear.weights.items(), integral=False)
        if linear.constant or not addends:
            addends.append(self.make.Real(linear.constant))
        return self.make.Plus(addends)

    def _row(self, row: Row) -> Node:
        weights, bound = row.linear.weights.items(), -row.linear.constant
        integral = bound.denominator == 1 and all(
            unknown.sort != "real" and weight.denominator == 1 for unknown, weight in weights
        )
        left = self.make.Plus(self._addends(weights, integral) or [self._number(0, integral)])
        relation = {"<": self.make.LT, "<=": self.make.LE, "=": self.make.Equals}[row.op]
        return relation(left, self._number(bound, integral))

    def _addends(self, weights: Iterable[tuple[Unknown, Number]], integral: bool) -> list[Node]:
        make, addends = self.make, []
        for unknown, weight in weights:
            symbol = self.symbol(unknown)
            if unknown.sort == "bit":
                addends.append(make.Ite(symbol, *(self._number(n, integral) for n in (weight, 0))))
                continue
            if unknown.sort == "int" and not integral:
                symbol = make.ToReal(symbol)
            factor = self._number(weight, integral)
            addends.append(symbol if weight == 1 else make.Times(factor, symbol))
        return addends

    def _number(self, number: Number, integral: bool) -> Node:
        return self.make.Int(int(number)) if integral else self.make.Real(number)

    def _equals(self, unknown: Unknown, value: Linear) -> Node:
        if unknown.sort == "bit":
            return self.condition(Bit(unknown, bool(value.constant)))
        excess = just(unknown) - value
        if value.weights:
            return self._row(Row(excess, "="))
        # Two bounds, because z3 propagates those far better than an equation.
        at_most = self._row(Row(excess, "<="))
        return self.make.And(at_most, self.make.LE(*reversed(at_most.args())))

    def _at_most_one(self, bits: list[Node]) -> list[Node]:
        """By halves, which takes n log n literals and no new symbol."""
        if len(bits) < 2:
            return []
        first, second = bits[: len(bits) // 2], bits[len(bits) // 2 :]
        apart = self.make.Not(self.make.And(self.make.Or(first), self.make.Or(second)))
        return [apart, *self._at_most_one(first), *self._at_most_one(second)]
