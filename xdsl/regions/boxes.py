"""What can be told about many cells without a solver: which lie in others, and which join."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

from xdsl.ir.domains import Choice, Domain, Interval
from xdsl.ir.formulas import Var
from xdsl.ir.numbers import Bound
from xdsl.protocol import members
from xdsl.regions.cells import Cell, inside, reach


def outermost(cells: Sequence[Cell]) -> list[int]:
    """The cells that lie in no other, as far as bounds show. Of equal ones, the first stays."""
    if len(cells) < 2:
        return list(range(len(cells)))
    left = (1 << len(cells)) - 1
    shared = set(cells[0].box).intersection(*(cell.box for cell in cells))
    comparable = sum(1 << i for i, cell in enumerate(cells) if len(cell.box) == len(shared))
    around = [comparable] * len(cells)  # for each cell, those whose box holds its box
    for var in shared:
        column = [cell.box[var] for cell in cells]
        if column.count(column[0]) < len(column):
            around = [a & b for a, b in zip(around, _holders(column), strict=True)]
    for index in reversed(range(len(cells))):
        others = left & ~(1 << index)
        if any(_meets_rows(cells[index], cells[j]) for j in members(around[index] & others)):
            left = others
    return list(members(left))


def _meets_rows(inner: Cell, outer: Cell) -> bool:
    return all(
        (form in inner.rows and inside(inner.rows[form], allowed))
        or inside(reach(form, inner.box), allowed)
        for form, allowed in outer.rows.items()
    )


def _holders(column: list[Domain]) -> Iterator[int]:
    """For each domain, the positions of the domains that hold it, as bits."""
    numbers: dict[Domain, int] = {}
    numbered = [numbers.setdefault(domain, len(numbers)) for domain in column]
    places = [0] * len(numbers)
    for position, number in enumerate(numbered):
        places[number] |= 1 << position
    domains = list(numbers)

    def those(test: Callable[[Domain], bool]) -> int:
        return reduce(or_, (p for d, p in zip(domains, places, strict=True) if test(d)), 0)

    holders = [-1] * len(domains)
    if isinstance(first := domains[0], Choice):
        for value in range(first.count):
            having = those(lambda domain: value in domain)  # noqa: B023 - called at once
            holders = [
                h & having if value in d else h for h, d in zip(holders, domains, strict=True)
            ]
    else:
        intervals = [domain for domain in domains if isinstance(domain, Interval)]
        lows = [(d.low, d.low_open) for d in intervals]
        for ends in lows, [(-d.high, d.high_open) for d in intervals]:
            holders = [a & b for a, b in zip(holders, _up_to(ends, places), strict=True)]
    missing = those(lambda domain: domain.missing)
    return (holders[n] & missing if domains[n].missing else holders[n] for n in numbered)


def _up_to(ends: list[tuple[Bound, bool]], places: list[int]) -> list[int]:
    """For each end, the places of all ends that are no greater."""
    at: dict[tuple[Bound, bool], int] = defaultdict(int)
    for end, place in zip(ends, places, strict=True):
        at[end] |= place
    total = 0
    for end in sorted(at):
        at[end] = total = total | at[end]
    return [at[end] for end in ends]


def joined(cells: Sequence[Cell]) -> list[tuple[Cell, list[int]]]:
    """Cells that differ in one domain alone, made one wherever the two domains make one.

    Each comes with the positions of the cells that it is made of, in order of the first.
    """
    numbers: dict[Hashable, int] = {}

    def number(thing: Hashable) -> int:
        return numbers.setdefault(thing, len(numbers))

    variables = [v for v, d in cells[0].box.items() if any(c.box[v] != d for c in cells)]
    wholes = {
        index: (
            cell,
            [index],
            [*(number(cell.box[v]) for v in variables), number(frozenset(cell.rows.items()))],
        )
        for index, cell in enumerate(cells)
    }
    before = None
    while before != len(wholes):
        before = len(wholes)
        for axis, var in enumerate(variables):
            lines = defaultdict(list)
            for index, (_, _, key) in wholes.items():
                lines[*key[:axis], *key[axis + 1 :]].append(index)
            for line in (line for line in lines.values() if len(line) > 1):
                line.sort(key=lambda index: _start(wholes[index][0], var))
                current = line[0]
                for following in line[1:]:
                    (cell, parts, key), (other, more, _) = wholes[current], wholes[following]
                    if (union := _union(cell.box[var], other.box[var])) is None:
                        current = following
                        continue
                    current, gone = sorted((current, following))
                    key[axis] = number(union)
                    parts += more
                    wholes[current] = replace(cell, box={**cell.box, var: union}), parts, key
                    del wholes[gone]
    return [(cell, sorted(parts)) for cell, parts, _ in wholes.values()]


def _start(cell: Cell, var: Var) -> tuple[Bound, bool]:
    domain = cell.box[var]
    return domain.low, isinstance(domain, Interval) and domain.low_open


def _union(first: Domain, second: Domain) -> Domain | None:
    """Both as one domain, if there is such a one. The first starts no later."""
    missing = first.missing or second.missing
    if isinstance(first, Choice):
        assert isinstance(second, Choice)
        return Choice(first.values | second.values, first.count, missing)
    assert isinstance(second, Interval)
    if second.has_values:
        edge = first.high + first.grid.step if first.grid else first.high
        if second.low > edge or (second.low == edge and first.high_open and second.low_open):
            return None
    high, closed = max((first.high, not first.high_open), (second.high, not second.high_open))
    return replace(first, high=high, high_open=not closed, missing=missing)
