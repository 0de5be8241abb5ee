"""The words of SMT-LIB. Every number is a Real, and no user's text gets into a symbol."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from xdsl.ir.domains import Choice, Domain
from xdsl.ir.numbers import Bound, Number


class Slot(NamedTuple):
    """The terms for one feature of one instance."""

    value: str  # a number or a category's position, which means nothing if it is missing
    absent: str = "false"


def symbol(name: str, index: int) -> str:
    """The name if it is plain, or else something like it that `index` sets apart."""
    plain = re.sub(r"\W", "_", name[:60], flags=re.ASCII)
    return name if plain == name else f"{plain}~{index}"


def numeral(number: Number | float) -> str:
    """Exactly. A float stands for its binary value."""
    top, bottom = number.as_integer_ratio()
    if top < 0:
        return f"(- {numeral(-number)})"
    if bottom == 1:
        return f"{top}.0"
    if 10**20 % bottom == 0 and Fraction(digits := Decimal(top) / bottom) == number:
        return f"{digits:f}"
    return f"(/ {top}.0 {bottom}.0)"


def truth(holds: bool) -> str:
    return "true" if holds else "false"


def _joined(operator: str, neutral: str, parts: Iterable[str]) -> str:
    kept = [part for part in parts if part != neutral] or [neutral]
    return kept[0] if len(kept) == 1 else f"({operator} {' '.join(kept)})"


def conjunction(parts: Iterable[str]) -> str:
    return _joined("and", "true", parts)


def disjunction(parts: Iterable[str]) -> str:
    return _joined("or", "false", parts)


def total(parts: Iterable[str]) -> str:
    return _joined("+", "0.0", parts)


def negation(formula: str) -> str:
    return {"true": "false", "false": "true"}.get(formula) or f"(not {formula})"


def times(weight: Number | float, term: str) -> str:
    return "0.0" if weight == 0 else term if weight == 1 else f"(* {numeral(weight)} {term})"


def ite(condition: str, yes: str, no: str) -> str:
    if condition == "false" or yes == no:
        return no
    return yes if condition == "true" else f"(ite {condition} {yes} {no})"


def bounded(
    term: str, low: Bound, high: Bound, low_open: bool = False, high_open: bool = False
) -> str:
    if low > high:
        return "false"
    ends = (low, ">" if low_open else ">="), (high, "<" if high_open else "<=")
    return conjunction(f"({op} {term} {numeral(n)})" for n, op in ends if not isinstance(n, float))


def within(slot: Slot, domain: Domain) -> str:
    """A grid is left to the slot's declaration."""
    if isinstance(domain, Choice):
        inside = disjunction(f"(= {slot.value} {position}.0)" for position in sorted(domain.values))
    elif domain.low == domain.high and not isinstance(domain.low, float):
        inside = f"(= {slot.value} {numeral(domain.low)})"
    else:
        inside = bounded(slot.value, domain.low, domain.high, domain.low_open, domain.high_open)
    if domain.missing:
        return disjunction([slot.absent, inside])
    return conjunction([negation(slot.absent), inside])


def by_presence(left: Slot, right: Slot, both: str, one: str, neither: str) -> str:
    """One of three terms, by how many of the two values are present."""
    return ite(left.absent, ite(right.absent, neither, one), ite(right.absent, one, both))
