"""How one feature of one instance is made of unknowns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil, floor

from xdsl.errors import Span
from xdsl.ir.domains import INTEGERS, Choice, Domain, Feature, Interval, Value
from xdsl.ir.numbers import Bound, Number, divide, number_text, whole
from xdsl.lowering.builder import Builder, compare
from xdsl.lowering.program import (
    ALWAYS,
    NEVER,
    Assignment,
    Bit,
    Condition,
    Cut,
    Linear,
    OneOf,
    Unknown,
    every,
    some,
)


@dataclass(frozen=True, slots=True, eq=False)
class Slot:
    """A number is one unknown, which counts steps on a grid. A category is one bit among several.

    The missing value has a bit too. What is fixed has no unknown.
    """

    domain: Domain
    value: Linear  # the number or the position, which means nothing if the value is missing
    unknown: Unknown | None = None
    bits: Mapping[Value, Unknown] = field(default_factory=dict)

    @property
    def absent(self) -> Condition:
        return self._bit(None, True)

    @property
    def present(self) -> Condition:
        return self._bit(None, False)

    def indicator(self, value: Value) -> Linear:
        """1 if a category or the missing value is taken, else 0."""
        if value in self.bits:
            return Linear({self.bits[value]: 1})
        return Linear({}, int(value in self.domain))

    def within(self, domain: Domain) -> Condition:
        wanted = self.domain & domain
        if wanted.empty or wanted == self.domain:
            return NEVER if wanted.empty else ALWAYS
        if isinstance(wanted, Choice):
            others = [bit for value, bit in self.bits.items() if value not in wanted]
            if len(others) == 1 and len(self.bits) > 2:
                return Bit(others[0], False)
            return some(Bit(bit) for value, bit in self.bits.items() if value in wanted)
        assert isinstance(self.domain, Interval)
        inside = self.cuts(wanted, self.domain) if wanted.has_values else NEVER
        return some([self.absent, inside]) if wanted.missing else every([self.present, inside])

    def cuts(self, wanted: Interval, known: Interval) -> Condition:
        """The ends of an interval, where they differ from those of one that holds it."""
        cuts: list[Condition] = []
        if self.unknown is None:
            return ALWAYS
        if (wanted.low, wanted.low_open) != (known.low, known.low_open):
            low = self._steps(wanted.low)
            if self.unknown.sort == "int":
                cuts.append(Cut(self.unknown, ceil(low) - 1, True, False))
            else:
                cuts.append(Cut(self.unknown, low, wanted.low_open, False))
        if (wanted.high, wanted.high_open) != (known.high, known.high_open):
            cuts.append(Cut(self.unknown, self._steps(wanted.high), not wanted.high_open, True))
        return every(cuts)

    def assignment(self, value: Value) -> dict[Unknown, Number]:
        """What makes the feature take a value of its domain."""
        values: dict[Unknown, Number] = {bit: int(key == value) for key, bit in self.bits.items()}
        if self.unknown is not None and value is not None:
            values[self.unknown] = self._steps(value)
        return values

    def read(self, values: Assignment) -> Value:
        for value, bit in self.bits.items():
            if values[bit]:
                return value
        return whole(self.value.at(values)) if self.unknown else self.domain.pick()

    def _steps(self, number: Bound) -> Number:
        assert self.unknown is not None and not isinstance(number, float)
        if self.unknown.sort == "real":
            return number
        return divide(number - self.value.constant, self.value.weights[self.unknown])

    def _bit(self, value: Value, on: bool) -> Condition:
        if value in self.bits:
            return Bit(self.bits[value], on)
        return ALWAYS if (value in self.domain) == on else NEVER


def make_slot(builder: Builder, feature: Feature, domain: Domain, name: str) -> Slot:
    if domain.fixed or domain.empty:
        return Slot(domain, Linear({}, domain.pick() or 0))
    bits: dict[Value, Unknown] = {}
    if isinstance(domain, Choice):
        for position in sorted(domain.values):
            bits[position] = builder.unknown("bit", 0, 1, f"{name} = {feature.show(position)}")
    if domain.missing:
        bits[None] = builder.unknown("bit", 0, 1, f"{name} is missing")
    if isinstance(domain, Choice):
        builder.program.statements.append(OneOf(tuple(bits.values()), f"{name} has one value"))
        return Slot(domain, Linear({bit: at for at, bit in bits.items() if at}), None, bits)
    if domain.low == domain.high:
        return Slot(domain, Linear({}, domain.pick() or 0), None, bits)
    unknown, value = _number(builder, domain, name, feature.span)
    slot = Slot(domain, value, unknown, bits)
    builder.require(slot.cuts(domain, Interval(domain.low, domain.high)), f"the range of {name}")
    return slot


def _number(
    builder: Builder, domain: Interval, name: str, span: Span | None
) -> tuple[Unknown, Linear]:
    origin, step = domain.grid or INTEGERS
    low, high = domain.low, domain.high
    if (origin, step) != INTEGERS:
        low, high = (
            end if isinstance(end, float) else floor(divide(end - origin, step))
            for end in (low, high)
        )
        name = f"{name}, in steps of {number_text(step)} from {number_text(origin)}"
    unknown = builder.unknown("int" if domain.grid else "real", low, high, name, span)
    return unknown, Linear({unknown: step}, origin)


def equal(left: Slot, right: Slot) -> Condition:
    """Both have the same value, or both are missing."""
    if left is right:
        return ALWAYS
    if left.domain.fixed or right.domain.fixed:
        return left.within(right.domain) if right.domain.fixed else right.within(left.domain)
    if isinstance(left.domain, Choice):
        values = dict.fromkeys([*left.bits, *right.bits])
        return every(compare(left.indicator(v) - right.indicator(v), "=") for v in values)
    both_present = every([left.present, right.present, compare(left.value - right.value, "=")])
    return some([every([left.absent, right.absent]), both_present])


def unequal(left: Slot, right: Slot) -> Condition:
    if left is right:
        return NEVER
    if left.domain.fixed or right.domain.fixed:
        fixed, other = (left, right) if left.domain.fixed else (right, left)
        return some(map(other.within, fixed.domain.complement()))
    if isinstance(left.domain, Choice):
        return some(every([left._bit(v, True), right._bit(v, False)]) for v in left.bits)
    both_present = every([left.present, right.present, compare(left.value - right.value, "!=")])
    one_absent = (every([a.absent, b.present]) for a, b in ((left, right), (right, left)))
    return some([both_present, *one_absent])
