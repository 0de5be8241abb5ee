"""A ReLU network, as in Ignatiev, Narodytska and Marques-Silva (AAAI 2019).

A unit with input z has y - s = z and y, s ≥ 0, and one of y and s is 0. A unit whose sign the
bounds decide is z or 0, and a unit that is only pushed down needs no choice.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from xdsl.ir.domains import Choice
from xdsl.ir.models import Column, Network
from xdsl.ir.numbers import Bound, Number, divide, whole
from xdsl.lowering.builder import Builder, Side
from xdsl.lowering.program import Case, Linear, Row, Unknown, combine, just, some
from xdsl.lowering.slots import Slot


@dataclass(slots=True)
class _Unit:
    """A ReLU whose input takes both signs."""

    input: Linear
    slack: Unknown
    side: Side


class LoweredNetwork:
    """One network on one instance."""

    def __init__(self, builder: Builder, network: Network, slots: Sequence[Slot], name: str):
        self._builder = builder
        self._units: dict[Unknown, _Unit] = {}
        values = [
            _column(builder, column, slots[column.feature], f"input {index} of {name}")
            for index, column in enumerate(network.columns)
        ]
        *hidden, self._last = _exact_layers(network)
        for depth, layer in enumerate(hidden, start=1):
            values = [
                self._relu(_affine(values, *unit), f"unit {index} of layer {depth} of {name}")
                for index, unit in enumerate(layer)
            ]
        self._values = values

    def outputs(self, weights: Mapping[int, Number], side: Side) -> Linear:
        """Σ weight * output."""
        total = combine((_affine(self._values, *self._last[i]), w) for i, w in weights.items())
        self._hold(total, side)
        return total

    def _relu(self, value: Linear, meaning: str) -> Linear:
        low, high = -self._ceiling(-value), self._ceiling(value)
        if high <= 0 or low >= 0:
            return Linear() if high <= 0 else value
        output = self._builder.auxiliary(0, high, meaning)
        slack = self._builder.auxiliary(0, -low, f"the slack of {meaning}")
        self._builder.require(Row(value - Linear({output: 1, slack: -1}), "="), meaning)
        self._units[output] = _Unit(value, slack, Side(0))
        return just(output)

    def _ceiling(self, value: Linear) -> Bound:
        """An upper bound, from replacing each unit by a line above or below it, deepest first."""
        best = value.high
        while any(unknown in self._units for unknown in value.weights):
            parts: list[tuple[Linear, Number]] = []
            for unknown, weight in value.weights.items():
                if (unit := self._units.get(unknown)) is None:
                    parts.append((just(unknown), weight))
                    continue
                rise, fall = unknown.high, unit.slack.high
                if isinstance(rise, float) or isinstance(fall, float):
                    return best
                if weight > 0:
                    # Any slope in 0..1 gives a line above, and a short one keeps this fast.
                    slope = divide(round(1024 * divide(rise, rise + fall)), 1024)
                    lift = Linear({}, max(slope * fall, (1 - slope) * rise))
                    parts += [(unit.input, weight * slope), (lift, weight)]
                elif rise > fall:
                    parts.append((unit.input, weight))
            value = combine(parts, value.constant)
            best = min(best, value.high)
        return best

    def _hold(self, value: Linear, side: Side) -> None:
        """Keep a sum of units on one side of its true value."""
        for unknown, weight in value.weights.items():
            unit = self._units.get(unknown)
            if unit and (new := side.times(weight) & ~unit.side):
                unit.side |= new
                if Side.BELOW in new:
                    off, on = Row(just(unknown), "<="), Row(just(unit.slack), "<=")
                    self._builder.require(some([off, on]), f"{unknown.meaning} is off or on")
                self._hold(unit.input, new)


def _affine(values: Sequence[Linear], weights: Sequence[Number], bias: Number) -> Linear:
    return combine(zip(values, weights, strict=True), bias)


def _column(builder: Builder, column: Column, slot: Slot, meaning: str) -> Linear:
    if isinstance(slot.domain, Choice):
        return combine(
            (slot.indicator(value), Fraction(piece.intercept))
            for value in list(slot.bits) or [slot.domain.pick()]
            for piece in column.pieces
            if value in piece.domain
        )
    cases = [
        Case(slot.within(domain), (combine([(slot.value, Fraction(slope))], Fraction(intercept)),))
        for domain, slope, intercept in column.pieces
    ]
    rest = [slot.domain]
    for piece in column.pieces:
        rest = [part & other for part in rest for other in piece.domain.complement()]
        rest = [part for part in rest if not part.empty]
    cases += (Case(slot.within(part), (Linear(),)) for part in rest)
    return builder.switch(cases, [meaning])[0]


@lru_cache(maxsize=32)
def _exact_layers(network: Network) -> list[list[tuple[list[Number], Number]]]:
    """The weights and the bias of each unit of each layer."""
    return [
        [
            ([whole(Fraction(weight)) for weight in weights], whole(Fraction(bias)))
            for weights, bias in zip(layer.weights.T.tolist(), layer.biases.tolist(), strict=True)
        ]
        for layer in network.layers
    ]
