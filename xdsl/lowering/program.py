"""The lowered form: bounded unknowns, and Boolean and linear statements about them.

All numbers are exact. A condition has no negation, so it is monotone in its atoms.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Literal, TypeAlias

from xdsl.errors import Span
from xdsl.ir.numbers import Bound, Number

Sort: TypeAlias = Literal["real", "int", "bit"]
Relation: TypeAlias = Literal["<", "<=", "="]


@dataclass(frozen=True, slots=True, eq=False)
class Unknown:
    """Its closed bounds are constraints, which no statement repeats. A bit is 0 or 1."""

    name: str  # generated: a small letter and digits
    sort: Sort
    low: Bound
    high: Bound
    meaning: str = field(repr=False)  # holds the user's text, so print it through `notes.comment`
    span: Span | None = field(default=None, repr=False)


Assignment: TypeAlias = Mapping[Unknown, Number]


@dataclass(frozen=True, slots=True, eq=False)
class Linear:
    """constant + Σ weight * unknown. No weight is 0."""

    weights: Mapping[Unknown, Number] = field(default_factory=dict)
    constant: Number = 0

    @property
    def low(self) -> Bound:
        return self._extreme(upward=False)

    @property
    def high(self) -> Bound:
        return self._extreme(upward=True)

    def _extreme(self, upward: bool) -> Bound:
        total = self.constant
        for unknown, weight in self.weights.items():
            end = unknown.high if (weight.numerator > 0) == upward else unknown.low
            if isinstance(end, float):
                return inf if upward else -inf
            if end:
                total += weight * end
        return total

    def at(self, values: Assignment) -> Number:
        return self.constant + sum(w * values[u] for u, w in self.weights.items() if values[u])

    def given(self, values: Assignment) -> Linear:
        """With the unknowns that have a value replaced by it."""
        known = sum(w * values[u] for u, w in self.weights.items() if values.get(u))
        rest = {u: w for u, w in self.weights.items() if u not in values}
        return Linear(rest, self.constant + known)

    def __sub__(self, other: Linear) -> Linear:
        return combine([(self, 1), (other, -1)])

    def __neg__(self) -> Linear:
        return combine([(self, -1)])


def combine(parts: Iterable[tuple[Linear, Number]], constant: Number = 0) -> Linear:
    """constant + Σ factor * part."""
    weights: dict[Unknown, Number] = {}
    for part, factor in parts:
        if part.constant:
            constant += factor * part.constant
        for unknown, weight in part.weights.items():
            product = factor if weight == 1 else weight if factor == 1 else factor * weight
            weights[unknown] = weights[unknown] + product if unknown in weights else product
    return Linear({unknown: weight for unknown, weight in weights.items() if weight}, constant)


def just(unknown: Unknown) -> Linear:
    return Linear({unknown: 1})


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    """`linear op 0`."""

    linear: Linear
    op: Relation


@dataclass(frozen=True, slots=True)
class Cut:
    """A feature's unknown lies below a threshold or, if not `below`, on the other side of it.

    The threshold itself counts as below if `closed`, as it always does for an int.
    """

    unknown: Unknown
    threshold: Number
    closed: bool
    below: bool

    @property
    def row(self) -> Row:
        sign = 1 if self.below else -1
        if self.unknown.sort == "int" and not self.below:
            return Row(Linear({self.unknown: -1}, self.threshold + 1), "<=")
        linear = Linear({self.unknown: sign}, -sign * self.threshold)
        return Row(linear, "<=" if self.closed == self.below else "<")


@dataclass(frozen=True, slots=True)
class Bit:
    """A bit is 1 or, if not `on`, 0."""

    unknown: Unknown
    on: bool = True

    @property
    def row(self) -> Row:
        return Row(Linear({self.unknown: 1}, -int(self.on)), "=")


@dataclass(frozen=True, slots=True)
class Every:
    parts: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Some:
    parts: tuple[Condition, ...]


Condition: TypeAlias = Row | Cut | Bit | Every | Some

ALWAYS = Every(())
NEVER = Some(())


def factors(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, Every) else (condition,)


def every(conditions: Iterable[Condition]) -> Condition:
    """A flat conjunction."""
    parts = [part for condition in conditions for part in factors(condition)]
    if any(isinstance(part, Some) and not part.parts for part in parts):
        return NEVER
    return parts[0] if len(parts) == 1 else Every(tuple(parts))


def some(conditions: Iterable[Condition]) -> Condition:
    """A flat disjunction."""
    parts = [p for c in conditions for p in (c.parts if isinstance(c, Some) else (c,))]
    if any(isinstance(part, Every) and not part.parts for part in parts):
        return ALWAYS
    return parts[0] if len(parts) == 1 else Some(tuple(parts))


@dataclass(frozen=True, slots=True, eq=False)
class Require:
    """A constraint of the problem, or a part of what defines an auxiliary unknown."""

    condition: Condition
    note: str = ""  # as `Unknown.meaning`
    span: Span | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True, eq=False)
class OneOf:
    """Exactly one of these bits is 1: a feature's categories, and its missing value."""

    bits: tuple[Unknown, ...]
    note: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Case:
    condition: Condition
    values: tuple[Linear, ...]  # one for each target
    note: str = ""  # a single tree's class and confidence


@dataclass(frozen=True, slots=True, eq=False)
class Switch:
    """The condition of one case holds, and the targets have that case's values.

    No two conditions hold together, and no earlier statement reads a target. The cases of a tree
    are its paths. Its targets are one bit for each class, or else outputs.
    """

    targets: tuple[Unknown, ...]
    cases: tuple[Case, ...]
    note: str = ""


Statement: TypeAlias = Require | OneOf | Switch


@dataclass(slots=True, eq=False)
class Program:
    """The lists only grow, so an incremental solver reads on from where it stopped."""

    unknowns: list[Unknown] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    # To be minimized. It is never below the problem's objective, and can always equal it.
    objective: Linear | None = None
