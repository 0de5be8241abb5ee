"""Features, and the sets of values that they range over."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil, floor, inf, nextafter, ulp
from typing import Literal, NamedTuple, TypeAlias

from xdsl.errors import Span
from xdsl.ir.numbers import Bound, Number, compare, decimal, magnitude, printable, whole

Label: TypeAlias = str | int | float | bool  # a category or a class, as the user knows it
Value: TypeAlias = Number | None  # a number, the position of a category, or missing
Point: TypeAlias = tuple[Value, ...]  # one value for each feature of the spec
Points: TypeAlias = Mapping[str, Point]  # by instance


class Grid(NamedTuple):
    """The numbers origin + k * step, for whole k."""

    origin: Number
    step: Number

    def at_most(self, number: Number, strictly: bool = False) -> Number:
        if self == INTEGERS:  # the commonest grid, which needs no arithmetic on fractions
            whole_part, rest = divmod(number.numerator, number.denominator)
            return whole_part - (strictly and not rest)
        steps = (number - self.origin) // self.step
        below = whole(self.origin + steps * self.step)
        return whole(below - self.step) if strictly and below == number else below

    def at_least(self, number: Number, strictly: bool = False) -> Number:
        return whole(self.at_most(number, not strictly) + self.step)


INTEGERS = Grid(0, 1)


def last_step(cut: float, grid: Grid) -> Number:
    """The greatest step whose float is at most the cut. 2/3 and 2^53 + 1 are not floats."""
    halfway = Fraction(cut) + Fraction(ulp(cut) if cut >= 0 else nextafter(cut, 0) - cut) / 2
    step = grid.at_most(halfway)
    return grid.at_most(halfway, strictly=True) if step == halfway and float(step) > cut else step


def edge(threshold: float) -> Number:
    """The number up to which a library finds a value to be at most a finite threshold.

    Beyond 2^53, xpl prints whole numbers that are no floats, and a library rounds them.
    """
    if abs(threshold) < 2**53 or nextafter(threshold, inf) == inf:
        return decimal(threshold)
    return last_step(threshold, INTEGERS)


@dataclass(frozen=True, slots=True)
class Interval:
    """Numbers between two bounds, and perhaps the missing value.

    Build one with `between` unless it is already normal: an infinite bound is not open, the bounds
    of a grid are closed and lie on it, and an interval without numbers runs from inf to -inf.
    """

    low: Bound = -inf
    high: Bound = inf
    low_open: bool = False
    high_open: bool = False
    missing: bool = False
    grid: Grid | None = None

    @property
    def has_values(self) -> bool:
        """Whether it holds anything but the missing value."""
        return not (isinstance(self.low, float) and self.low > 0)

    @property
    def empty(self) -> bool:
        return not (self.missing or self.has_values)

    @property
    def bounded(self) -> bool:
        return not (self.has_values and float in (type(self.low), type(self.high)))

    @property
    def fixed(self) -> bool:
        """Whether it holds exactly one value, which `pick` gives."""
        if self.missing:
            return not self.has_values
        return self.low is self.high or self.low == self.high

    def __contains__(self, value: Value) -> bool:
        if value is None:
            return self.missing
        return (
            compare(value, self.low) >= self.low_open  # it is whole, so above 0 is at least 1
            and -compare(value, self.high) >= self.high_open
            and (self.grid is None or (value - self.grid.origin) % self.grid.step == 0)
        )

    def __and__(self, other: Domain) -> Interval:
        assert isinstance(other, Interval)
        low, low_open = max((self.low, self.low_open), (other.low, other.low_open))
        high, closed = min((self.high, not self.high_open), (other.high, not other.high_open))
        missing = self.missing and other.missing
        return between(low, high, low_open, not closed, missing, self.grid or other.grid)

    def complement(self) -> tuple[Interval, ...]:
        """Disjoint intervals that hold every other value of the same grid."""
        if not self.has_values:
            return (Interval(missing=not self.missing),)
        sides: list[tuple[Bound, Bound, bool, bool]] = []
        if not isinstance(self.low, float):
            sides.append((-inf, self.low, False, not self.low_open))
        if not isinstance(self.high, float):
            sides.append((self.high, inf, not self.high_open, False))
        if not sides:
            return () if self.missing else (ONLY_MISSING,)
        first, *rest = sides
        return (Interval(*first, not self.missing), *(Interval(*side) for side in rest))

    def only(self, value: Value) -> Interval:
        return ONLY_MISSING if value is None else Interval(value, value, grid=self.grid)

    def meant(self, typed: Number) -> Number:
        """The step or the bound, such as 1/3, that `typed` is as near to as floats get, if any."""
        if typed in self:
            return typed
        steps = (self.grid.at_most(typed), self.grid.at_least(typed)) if self.grid else ()
        for exact in *steps, self.low, self.high:
            if isinstance(exact, float) or printable(exact):
                continue
            if magnitude(exact - typed) * 2**51 <= magnitude(exact):
                return exact
        return typed

    def pick(self) -> Value:
        """A member with few digits, missing only if there is no other."""
        low, high = self.low, self.high
        if not self.has_values:
            return None
        if not isinstance(low, float) and not self.low_open:
            return low
        if not isinstance(high, float) and not self.high_open:
            return high
        if isinstance(low, float):
            return 0 if isinstance(high, float) else ceil(high) - 1
        quantum = Fraction(1)
        while (inside := whole((floor(low / quantum) + 1) * quantum)) >= high:
            quantum /= 10
        return inside


def between(
    low: Bound,
    high: Bound,
    low_open: bool = False,
    high_open: bool = False,
    missing: bool = False,
    grid: Grid | None = None,
) -> Interval:
    """An interval in normal form."""
    if grid is not None:
        if not isinstance(low, float) and (
            low_open or grid is not INTEGERS or type(low) is not int
        ):
            low = grid.at_least(low, low_open)
        if not isinstance(high, float) and (
            high_open or grid is not INTEGERS or type(high) is not int
        ):
            high = grid.at_most(high, high_open)
        low_open = high_open = False
    if low >= high if low_open or high_open or isinstance(low, float) else low > high:
        return Interval(inf, -inf, missing=missing)
    low_open = low_open and not isinstance(low, float)
    high_open = high_open and not isinstance(high, float)
    return Interval(low, high, low_open, high_open, missing, grid)


ONLY_MISSING = Interval(inf, -inf, missing=True)


@dataclass(frozen=True, slots=True)
class Choice:
    """Some positions among `count` categories, and perhaps the missing value."""

    values: frozenset[int]
    count: int
    missing: bool = False

    @property
    def has_values(self) -> bool:
        return bool(self.values)

    @property
    def empty(self) -> bool:
        return not (self.missing or self.values)

    @property
    def bounded(self) -> bool:
        return True

    @property
    def fixed(self) -> bool:
        return len(self.values) + self.missing == 1

    @property
    def low(self) -> Bound:
        return min(self.values, default=inf)

    @property
    def high(self) -> Bound:
        return max(self.values, default=-inf)

    def __contains__(self, value: Value) -> bool:
        return self.missing if value is None else value in self.values

    def __and__(self, other: Domain) -> Choice:
        assert isinstance(other, Choice)
        return Choice(self.values & other.values, self.count, self.missing and other.missing)

    def complement(self) -> tuple[Choice, ...]:
        rest = Choice(frozenset(range(self.count)) - self.values, self.count, not self.missing)
        return () if rest.empty else (rest,)

    def only(self, value: Value) -> Choice:
        return Choice(frozenset(() if value is None else (int(value),)), self.count, value is None)

    def pick(self) -> Value:
        return min(self.values, default=None)


Domain: TypeAlias = Interval | Choice
Box: TypeAlias = tuple[Domain, ...]  # one domain for each feature of the spec
Boxes: TypeAlias = Mapping[str, Box]  # by instance
Kind: TypeAlias = Literal["real", "int", "ordinal", "nominal"]


@dataclass(frozen=True, slots=True)
class Feature:
    """Reals and ints range over an `Interval`, ordinals and nominals over a `Choice`."""

    name: str
    kind: Kind
    domain: Domain
    labels: tuple[Label, ...] = ()
    inferred: bool = False  # the range came from a table, so a given value may widen it
    span: Span | None = field(default=None, compare=False, repr=False)
    width: Number | None = None  # what distances divide by; none if nominal or unbounded

    def show(self, value: Value) -> Label | Number | None:
        """The value as the user knows it."""
        return self.labels[int(value)] if self.labels and value is not None else value


def find_label(labels: Sequence[Label], wanted: Label) -> int | None:
    """The position of a category or class. `1`, `1.0` and `"1"` name the same one."""
    if wanted in labels:
        return labels.index(wanted)
    keys = [label_key(label) for label in labels]
    return keys.index(label_key(wanted)) if label_key(wanted) in keys else None


def label_key(label: Label) -> str:
    if isinstance(label, bool) or label in ("True", "False", "TRUE", "FALSE"):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def around(domain: Domain, value: Value, radius: Number, width: Number | None) -> Domain:
    """The part within `radius` widths of a value. Without a width, any other value is 1 away."""
    far = radius >= 1
    if value is None or width is None:
        return domain if far else domain & domain.only(value)
    low, high = value - radius * width, value + radius * width
    if isinstance(domain, Interval):
        return domain & between(low, high, missing=far)
    values = frozenset(position for position in domain.values if low <= position <= high)
    return Choice(values, domain.count, domain.missing and far)


def narrowed(box: Box, feature: int, domain: Domain) -> Box:
    """The box with one feature's domain replaced."""
    return (*box[:feature], domain, *box[feature + 1 :])
