"""Exact numbers, and their two relations to floats.

A *value* or a *threshold* that arrives as a float stands for its shortest decimal (`decimal`).
That map keeps order, so comparing decimals exactly agrees with a library that compares floats.
A *weight* stands for its binary value, `Fraction(weight)`.
"""

from __future__ import annotations

from decimal import Decimal
from fractions import Fraction
from math import floor, log10
from typing import TypeAlias

Number: TypeAlias = int | Fraction
Bound: TypeAlias = int | Fraction | float  # the only floats are -inf and inf


def whole(number: Number) -> Number:
    """An int where possible, since ints are far faster than fractions."""
    return number.numerator if number.denominator == 1 else number


def magnitude(number: Number) -> Number:
    """`abs`, typed for a union."""
    return -number if number < 0 else number


def exponent(number: Number) -> int:
    """The power of ten of its first digit, even beyond the range of floats."""
    return floor(log10(magnitude(number).numerator) - log10(number.denominator))


def compare(number: Number, bound: Bound) -> int | float:
    """Something with the sign of number - bound, several times faster than fractions compare."""
    if isinstance(bound, float):
        return -bound
    (a, b), (c, d) = number.as_integer_ratio(), bound.as_integer_ratio()
    return a * d - c * b


def divide(dividend: Number, divisor: Number) -> Number:
    return whole(Fraction(dividend, divisor))


def decimal(value: float) -> Number:
    """The number that a finite float prints as."""
    value = float(value)
    if value.is_integer() and abs(value) < 2**53:
        return int(value)
    return whole(Fraction(*Decimal(repr(value)).as_integer_ratio()))


def printable(number: Number) -> bool:
    """Whether JSON shows the number without loss."""
    top, bottom = ratio = number.as_integer_ratio()
    return bottom == 1 or Decimal(repr(top / bottom)).as_integer_ratio() == ratio


def plain(number: Number) -> int | float:
    """The number as JSON shows it."""
    return number.numerator if number.denominator == 1 else float(number)


def number_text(number: Number) -> str:
    """The exact number in xpl's syntax."""
    return str(plain(number)) if printable(number) else str(number)
