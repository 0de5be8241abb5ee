"""Where a value lies along a feature's range, and the ticks of an axis."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from math import ceil, floor, log10
from typing import NamedTuple

from xdsl.ir.numbers import Bound, Number, decimal, magnitude, plain
from xdsl.results.records import Extent, Shown
from xdsl.results.wording import value_text


class Scale(NamedTuple):
    low: Number
    high: Number  # above `low`

    def at(self, value: Bound) -> float:
        """From 0 at the low end to 1 at the high end."""
        return float((min(max(value, self.low), self.high) - self.low) / (self.high - self.low))

    def step(self, most: int, whole: bool = False) -> Number:
        """The least round step that crosses the scale in no more than `most`."""
        least = Fraction(self.high - self.low, most)
        decade = Fraction(10) ** floor(log10(least.numerator) - log10(least.denominator))
        step = next(decade * factor for factor in (1, 2, 5, 10, 20) if decade * factor >= least)
        return 1 if whole and step < 1 else step

    def ticks(self, most: int, whole: bool = False) -> list[tuple[Number, str]]:
        step = self.step(most, whole)
        first, last = ceil(Fraction(self.low, step)), floor(Fraction(self.high, step))
        return [(k * step, value_text(plain(k * step))) for k in range(first, last + 1)]


def scale_of(extent: Extent, marks: Iterable[Bound | None] = ()) -> Scale:
    """It holds the range and the marks, with room beyond them where the range has no end."""
    if extent.labels:  # each category is a band around its position
        return Scale(Fraction(-1, 2), len(extent.labels) - Fraction(1, 2))
    known = (extent.low, extent.high, *marks)
    finite = [mark for mark in known if mark is not None and not isinstance(mark, float)] or [0]
    low, high = min(finite), max(finite)
    room = Fraction(high - low or magnitude(high) or 1, 2)
    return Scale(
        low - room if isinstance(extent.low, float) else low,
        high + room if isinstance(extent.high, float) or low == high else high,
    )


def position(extent: Extent, value: Shown) -> Number | None:
    """A number as it is, and a category by its place."""
    if value is None:
        return None
    if extent.labels:
        return extent.labels.index(value)
    return value if isinstance(value, int) else decimal(float(value))
