"""Exact projection of a cell: Fourier-Motzkin, with the Omega test's care for grids.

Pugh, "The Omega test", 1991. Given a guide, a point of the cell, only a part that holds the guide
is kept wherever there are cases, as in model-based projection (Komuravelli and others, 2014).
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, groupby, islice, product
from math import inf

from xdsl.ir.domains import Choice, Domain, Interval, Value
from xdsl.ir.formulas import Compare, Sum, Var, Within, minus, negate, weighted
from xdsl.ir.numbers import Bound, Number, divide, magnitude, whole
from xdsl.protocol import Deadline
from xdsl.regions.cells import Cell, grid_of, hull, linear, measure, reach, sides, value_of

FEW = 16  # values that are listed sooner than reasoned about
CROWDED = 32  # rows, from which on it pays to look for redundant ones


@dataclass(frozen=True, slots=True)
class Limit:
    """A bound on the variable that is being eliminated, as a sum of the others."""

    value: Sum
    strict: bool
    step: Number  # it lies on the variable's grid refined to this step, or 0 if it can be any real


@dataclass(frozen=True, slots=True)
class Projection:
    kept: Container[Var]
    final: bool  # if not, a variable stays rather than have its many values listed
    guide: dict[Var, Value] | None
    thin: Callable[[Cell], Cell]  # drops redundant rows
    deadline: Deadline

    def shadows(self, cell: Cell | None) -> Iterator[Cell]:
        """Cells over the kept variables, whose union is the cell's projection."""
        while cell and (cell := cell.settled()):
            self.deadline.check()
            tied = cell.tied()
            hidden = [var for var in tied if var not in self.kept]
            parts = filter(None, self._step(cell, hidden) if hidden else [cell])
            first = list(islice(filter(self._follows, parts), 2 if self.guide is None else 1))
            if first == [cell]:
                box = {v: d for v, d in cell.box.items() if v in self.kept or v in tied}
                yield Cell(box, cell.rows, cell.routes)
                return
            if len(first) == 2:
                found = chain.from_iterable(map(self.shadows, chain(first, parts)))
                # Where no row reads a kept variable, one case that has a solution says it all.
                yield from islice(found, 1 if len(hidden) == len(tied) else None)
                return
            cell = first[0] if first else None

    def _follows(self, cell: Cell) -> bool:
        return self.guide is None or cell.holds(self.guide)

    def _step(self, cell: Cell, hidden: list[Var]) -> Iterator[Cell | None]:
        """Cases that have the cell's projection, and are each a step nearer to it, if any is."""
        for var in hidden:
            if isinstance(domain := cell.box[var], Choice) and len(runs := _runs(domain)) > 1:
                yield from (cell.meet([Within(var, run)]) for run in runs)
                return
        rows = cell.comparisons()
        var = min(hidden, key=lambda var: _difficulty(var, rows, cell))
        domain = cell.box[var]
        own = [row for row in rows if _weight(row, var)]
        others = {form: row for form, row in cell.rows.items() if var not in dict(form)}
        rest = Cell({v: d for v, d in cell.box.items() if v != var}, others, cell.routes)
        bounds = list(sides(((var, 1),), hull(domain)))
        step = _step_of(domain)
        for equation in own:
            if equation.op == "=" and (solution := _limit(equation, var, cell)).step == step:
                yield rest.meet(_put(row, var, solution.value) for row in own + bounds)
                return
        if step and len(strides := _simplest_equation(rows, hidden, cell)) > 1:
            yield self._reduced(cell, strides)
            return
        lower, upper = (_limits(own + bounds, var, sign, cell) for sign in (1, -1))
        order: list[Compare] = []
        if self.guide is not None and len(lower) * len(upper) > len(lower) + len(upper):
            lower, order = _greatest(lower, self.guide)
        pairs = list(product(lower, upper))
        shadow = order + [_below(low.value, up.value, low.strict or up.strict) for low, up in pairs]
        # Between two limits that are both off the grid, there may be no point of it.
        wide = [_wide(low, up, step) for low, up in pairs if step not in (low.step, up.step)]
        if wide and _size(cell.box[listed := _fewest(cell, var, wide)]) <= FEW:
            yield from self._listed(cell, listed)
            return
        if wide and not self.final:
            yield cell
            return
        dark = rest.meet(shadow + wide)
        crowded = dark and self.guide is None and len(dark.rows) > max(CROWDED, len(cell.rows))
        yield self.thin(dark) if dark and crowded else dark
        for index, gap in enumerate(wide):
            narrow = negate(gap)
            assert isinstance(narrow, Compare)
            band = cell.meet([*shadow, *wide[:index], narrow])
            if band := band and band.settled(reals=True):
                yield from self._listed(band, _fewest(band, var, [gap]))

    def _listed(self, cell: Cell, var: Var) -> Iterator[Cell | None]:
        domain = cell.box[var]
        for value in _values(domain) if self.guide is None else [self.guide[var]]:
            self.deadline.check()
            part = cell.meet([Within(var, domain.only(value))])
            yield part and part.settled()

    def _reduced(self, cell: Cell, stride: dict[Var, Number]) -> Cell | None:
        """A step of Euclid's algorithm on two hidden variables of an equation.

        The one with the smaller stride takes in a multiple of the other, whose stride shrinks.
        """
        small, *_, large = sorted(stride, key=lambda v: magnitude(stride[v]))
        domain = cell.box[small]
        times = stride[large] // stride[small]
        factor = divide(times * _step_of(domain), _step_of(cell.box[large]))
        old = weighted([(small, 1), (large, -factor)])
        new = weighted([(small, 1), (large, factor)])
        if self.guide is not None:
            self.guide[small] = value_of(new, self.guide)
        box = {**cell.box, small: Interval(grid=grid_of(linear(new), cell.box))}
        rows = [*cell.comparisons(), *sides(((small, 1),), hull(domain))]
        return Cell(box, {}, cell.routes).meet(_put(row, small, old) for row in rows)


def _weight(row: Compare, var: Var) -> Number:
    return next((weight for part, weight in row.term.parts if part == var), 0)


def _step_of(domain: Domain) -> Number:
    return grid.step if (grid := hull(domain).grid) else 0


def _difficulty(var: Var, rows: list[Compare], cell: Cell) -> tuple[bool, bool, bool, int]:
    """Reals first, then what needs no cases, then what makes the fewest rows."""
    step = _step_of(cell.box[var])
    lower = upper = 0
    rough: set[bool] = set()  # the sides that have a limit off the grid
    for row in rows:
        if weight := _weight(row, var):
            aligned = not step or _refinement(row, var, cell) == step
            if row.op == "=" and aligned:
                return bool(step), False, False, 0
            if not aligned:
                rough |= {True, False} if row.op == "=" else {weight > 0}
            lower, upper = lower + (weight < 0), upper + (weight > 0)
    return bool(step), True, len(rough) == 2, lower * upper


def _simplest_equation(rows: list[Compare], hidden: list[Var], cell: Cell) -> dict[Var, Number]:
    """How far a step of each hidden variable moves it.

    Euclid's algorithm makes this equation simpler still, so it ends even if others get worse.
    """
    equations = [
        {var: weight * _step_of(cell.box[var]) for var, weight in linear(row.term) if var in hidden}
        for row in rows
        if row.op == "="
    ]

    def size(strides: dict[Var, Number]) -> tuple[int, Number]:
        lengths = [magnitude(stride) for stride in strides.values()]
        return len(lengths), divide(sum(lengths), measure(lengths))

    return min(filter(None, equations), key=size, default={})


def _refinement(row: Compare, var: Var, cell: Cell) -> Number:
    grid = grid_of(linear(row.term), cell.box)
    return divide(grid.step, magnitude(_weight(row, var))) if grid else 0


def _limit(row: Compare, var: Var, cell: Cell) -> Limit:
    value = weighted([(var, 1), (row.term, divide(-1, _weight(row, var)))])
    return Limit(value, row.op == "<", _refinement(row, var, cell))


def _put(row: Compare, var: Var, value: Sum) -> Compare:
    weight = _weight(row, var)
    return Compare(weighted([(row.term, 1), (var, -weight), (value, weight)]), row.op)


def _below(low: Sum, high: Sum, strictly: bool) -> Compare:
    return Compare(minus(low, high), "<" if strictly else "<=")


def _wide(low: Limit, high: Limit, step: Number) -> Compare:
    """The dark shadow: limits so far apart that a point of the grid must lie between them."""
    strictly = all(limit.step or limit.strict for limit in (low, high))
    return _below(weighted([(low.value, 1)], step - low.step - high.step), high.value, strictly)


def _limits(rows: list[Compare], var: Var, sign: int, cell: Cell) -> list[Limit]:
    """The lower limits or, if `sign` is -1, the upper ones.

    A constant one is left out if the others imply it, as `t >= x` and `t >= -x` do `t >= 0`.
    """
    limits = [_limit(r, var, cell) for r in rows if r.op == "=" or sign * _weight(r, var) < 0]
    moving = [limit for limit in limits if limit.value.parts]
    if not 0 < len(moving) <= 2:
        return limits
    mean = weighted((limit.value, divide(sign, len(moving))) for limit in moving)
    least = reach(linear(mean), cell.box).low
    if isinstance(least, float):
        return limits
    lead = least + mean.constant
    return [
        limit
        for limit in limits
        if limit.value.parts or (sign * limit.value.constant, limit.strict) > (lead, False)
    ]


def _greatest(lower: list[Limit], guide: dict[Var, Value]) -> tuple[list[Limit], list[Compare]]:
    """The lower limit that binds at the guide, and where else it does."""
    best = max(lower, key=lambda limit: (value_of(limit.value, guide), limit.strict))
    return [best], [_below(low.value, best.value, low.strict and not best.strict) for low in lower]


def _fewest(cell: Cell, var: Var, rows: Sequence[Compare]) -> Var:
    """Of this variable and those that the rows leave open, the one with the fewest values."""
    read = [v for row in rows for v, _ in linear(row.term) if not cell.box[v].fixed]
    return min([var, *read], key=lambda v: _size(cell.box[v]))


def _size(domain: Domain) -> Bound:
    if isinstance(domain, Choice):
        return len(domain.values)
    low, high = domain.low, domain.high
    if domain.grid is None or isinstance(low, float) or isinstance(high, float):
        return inf
    return (high - low) // domain.grid.step + 1


def _values(domain: Domain) -> Iterator[Number]:
    """Every value on a grid, though there may be no end to them."""
    if isinstance(domain, Choice):
        yield from sorted(domain.values)
        return
    grid, start = domain.grid, domain.pick()
    assert grid is not None and start is not None
    start = grid.at_most(start)
    for steps in count():
        around = dict.fromkeys(whole(start + sign * steps * grid.step) for sign in (1, -1))
        if not (found := [value for value in around if value in domain]):
            return
        yield from found


def _runs(domain: Choice) -> list[Choice]:
    """The stretches of an ordinal's positions that have no hole."""
    stretches = groupby(enumerate(sorted(domain.values)), key=lambda item: item[1] - item[0])
    return [Choice(frozenset(value for _, value in run), domain.count) for _, run in stretches]
