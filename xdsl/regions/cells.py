"""A convex piece of a problem: one domain for each variable, and linear constraints among them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import gcd, inf, lcm
from typing import TypeAlias

from xdsl.ir.domains import INTEGERS, Box, Choice, Domain, Grid, Interval, Value
from xdsl.ir.evaluator import RELATIONS
from xdsl.ir.formulas import Compare, Op, Sum, Var, Within
from xdsl.ir.numbers import Bound, Number, divide, whole
from xdsl.ir.paths import Route
from xdsl.ir.simplify import unary

Form: TypeAlias = tuple[tuple[Var, int], ...]  # sorted, with coprime weights, the first above 0
Atom: TypeAlias = Within | Compare  # a Compare here is linear, and never `!=`
Values: TypeAlias = Mapping[Var, Value]

REALS = Interval()
NOISE = 1e-9  # relative to its terms, a sum in floats is nearer than this to the exact one
ROUNDS = 3  # of narrowing bounds, which may otherwise creep one step at a time


@dataclass(frozen=True, slots=True, eq=False)
class Cell:
    """No domain is empty, and no variable of a row can be missing. The rows may yet clash.

    A row holds a form of two or more variables to an interval. That lies on a grid if they all do.
    """

    box: Mapping[Var, Domain]
    rows: Mapping[Form, Interval] = field(default_factory=dict)
    routes: tuple[Route, ...] = ()  # the paths of trees that it came by

    def meet(self, atoms: Iterable[Atom]) -> Cell | None:
        """The part that meets the atoms, or None if that is plainly empty.

        A new variable is real. A comparison that reads a missing value is false.
        """
        box, rows = dict(self.box), dict(self.rows)
        for atom in atoms:
            if not (_narrow(box, atom) if isinstance(atom, Within) else _add(box, rows, atom)):
                return None
        return Cell(box, rows, self.routes)

    def settled(self, reals: bool = False) -> Cell | None:
        """With the bounds that rows give to grids, and without the rows that the box implies."""
        cell: Cell | None = self
        for _ in range(ROUNDS):
            if cell is None or not cell.rows:
                break
            rows, before = cell.comparisons(), cell.box
            bounds = [bound for row in rows for bound in _implied(row, before, reals)]
            cell = Cell(before, {}, self.routes).meet([*bounds, *rows])
            if cell and cell.box == before:
                break
        return cell

    def comparisons(self) -> list[Compare]:
        return [side for form, allowed in self.rows.items() for side in sides(form, allowed)]

    def atoms(self) -> list[Atom]:
        return [*(Within(var, domain) for var, domain in self.box.items()), *self.comparisons()]

    def tied(self) -> dict[Var, Domain]:
        """The variables that rows read."""
        return {var: self.box[var] for form in self.rows for var, _ in form}

    def holds(self, values: Values) -> bool:
        return all(values[var] in domain for var, domain in self.box.items()) and all(
            value_of(Sum(form), values) in allowed for form, allowed in self.rows.items()
        )


def within(instance: str, box: Box) -> list[Atom]:
    return [Within(Var(instance, feature), domain) for feature, domain in enumerate(box)]


def linear(term: Sum) -> list[tuple[Var, Number]]:
    """The parts of a sum that has only variables."""
    return [(var, weight) for var, weight in term.parts if isinstance(var, Var)]


def value_of(term: Sum, values: Values) -> Number:
    return term.constant + _dot((weight, values[var] or 0) for var, weight in linear(term))


def sides(form: Form, allowed: Interval) -> Iterator[Compare]:
    """An equation, or an inequality for each bound."""
    if not isinstance(allowed.high, float):
        op: Op = "=" if allowed.fixed else "<" if allowed.high_open else "<="
        yield Compare(Sum(form, -allowed.high), op)
    if not isinstance(allowed.low, float) and not allowed.fixed:
        opposite = tuple((var, -weight) for var, weight in form)
        yield Compare(Sum(opposite, allowed.low), "<" if allowed.low_open else "<=")


def hull(domain: Domain) -> Interval:
    """An ordinal's range of positions. An interval is its own."""
    if isinstance(domain, Choice):
        return Interval(domain.low, domain.high, grid=INTEGERS)
    return domain


def grid_of(terms: Iterable[tuple[Var, Number]], box: Mapping[Var, Domain]) -> Grid | None:
    """The grid that a sum lies on."""
    origin: Number = 0
    steps = []
    for var, weight in terms:
        if (grid := hull(box[var]).grid) is None:
            return None
        origin += weight * grid.origin
        steps.append(weight * grid.step)
    return Grid(whole(origin), measure(steps))


def reach(terms: Iterable[tuple[Var, Number]], box: Mapping[Var, Domain]) -> Interval:
    """The range of a sum over a box."""
    lows, highs, low_open, high_open = [], [], False, False
    for var, weight in terms:
        domain = hull(box[var])
        ends = (domain.low, domain.low_open), (domain.high, domain.high_open)
        (low, below), (high, above) = ends if weight > 0 else ends[::-1]
        lows.append((weight, low))
        highs.append((weight, high))
        low_open, high_open = low_open or below, high_open or above
    low, high = _extreme(lows, -inf), _extreme(highs, inf)
    return Interval(low, high, low_open and low != -inf, high_open and high != inf)


def inside(inner: Interval, outer: Interval) -> bool:
    """Whether the bounds of one lie within those of the other."""
    return (inner.low, inner.low_open) >= (outer.low, outer.low_open) and (
        (inner.high, outer.high_open) <= (outer.high, inner.high_open)
    )


def _extreme(products: list[tuple[Number, Bound]], infinity: float) -> Bound:
    finite = [(weight, end) for weight, end in products if not isinstance(end, float)]
    return _dot(finite) if len(finite) == len(products) else infinity


def _dot(products: Iterable[tuple[Number, Number]]) -> Number:
    """Adds numerators over each denominator, which is far faster than adding fractions."""
    totals: dict[int, int] = {}
    for a, b in products:
        denominator = a.denominator * b.denominator
        totals[denominator] = totals.get(denominator, 0) + a.numerator * b.numerator
    common = lcm(*totals)
    total = sum(part * (common // denominator) for denominator, part in totals.items())
    return total if common == 1 else divide(total, common)


def measure(numbers: list[Number]) -> Number:
    """The greatest common divisor of rationals."""
    return divide(gcd(*(n.numerator for n in numbers)), lcm(*(n.denominator for n in numbers)))


def _narrow(box: dict[Var, Domain], atom: Within) -> bool:
    domain = box[atom.var] = box.get(atom.var, REALS) & atom.domain
    return not domain.empty


def _add(box: dict[Var, Domain], rows: dict[Form, Interval], atom: Compare) -> bool:
    free, constant = [], atom.term.constant
    for var, weight in linear(atom.term):
        if (domain := box.setdefault(var, REALS)).missing:
            if (domain := replace(domain, missing=False)).empty:
                return False
            box[var] = domain
        if domain.fixed:
            constant += weight * (domain.pick() or 0)
        else:
            free.append((var, weight))
    if not free:
        return RELATIONS[atom.op](constant, 0)
    if len(free) == 1:
        ((var, weight),) = free
        bound = unary(var, box[var], weight, constant, atom.op)
        assert isinstance(bound, Within)
        return _narrow(box, bound)
    free.sort()
    unit = measure([weight for _, weight in free]) * (1 if free[0][1] > 0 else -1)
    form, end = tuple((var, weight // unit) for var, weight in free), divide(-constant, unit)
    if atom.op == "=":
        allowed = Interval(end, end)
    elif unit > 0:
        allowed = Interval(high=end, high_open=atom.op == "<")
    else:
        allowed = Interval(low=end, low_open=atom.op == "<")
    if inside(possible := reach(form, box), allowed):
        return True
    rows[form] = (rows.get(form) or Interval(grid=grid_of(form, box))) & allowed
    return not (rows[form] & possible).empty


def _implied(row: Compare, box: Mapping[Var, Domain], reals: bool) -> Iterator[Compare]:
    """The bound that a row puts on each variable, when the others are at their most helpful."""
    if not any(reals or hull(box[var]).grid for var, _ in linear(row.term)):
        return
    for sign in (1, -1) if row.op == "=" else (1,):
        terms = [(var, sign * weight) for var, weight in linear(row.term)]
        ends = [(weight, box[var].low if weight > 0 else box[var].high) for var, weight in terms]
        endless = sum(isinstance(end, float) for _, end in ends)
        least = sign * row.term.constant + _dot((w, e) for w, e in ends if not isinstance(e, float))
        for (var, weight), (_, end) in zip(terms, ends, strict=True):
            if (reals or hull(box[var]).grid) and endless == isinstance(end, float):
                others = least if isinstance(end, float) else least - weight * end
                yield Compare(Sum(((var, weight),), others), "<" if row.op == "<" else "<=")
