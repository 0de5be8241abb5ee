"""Exact answers about cells with rows: which constraints are redundant, and what lies outside."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from xdsl.clock import uncounted
from xdsl.ir.domains import Choice, Domain, Feature, Interval
from xdsl.ir.formulas import BARE, Compare, Sum, Var, Within, scaled
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.protocol import Found, Session
from xdsl.regions.cells import Atom, Cell, Values, linear

Oracle: TypeAlias = Callable[[Problem], Session]


def without_redundant_rows(cell: Cell, oracle: Oracle) -> Cell:
    """For a settled cell, whose box alone implies no row."""
    if len(rows := cell.comparisons()) < 2:
        return cell
    return replace(cell, rows={}).meet(_needed(cell.tied(), [], rows, oracle)) or cell


def without_redundant_bounds(cell: Cell, features: Sequence[Feature], oracle: Oracle) -> Cell:
    """With the domains widened to the declared ones, wherever the rows say the rest."""
    declared = {var: replace(features[var.feature].domain, missing=False) for var in cell.tied()}
    bounds = [
        Within(var, side)
        for var, domain in declared.items()
        for side in _sides(cell.box[var])
        if domain & side != domain
    ]
    widened = replace(cell, box={**cell.box, **declared})
    return widened.meet(_needed(declared, cell.comparisons(), bounds, oracle)) or cell


def point_outside(inner: Cell, outer: Cell, oracle: Oracle) -> Values | None:
    """A point of one cell that is not in the other."""
    rows = inner.comparisons()
    points = (_breaking(atom, inner.box, rows, oracle) for atom in outer.atoms())
    return next(filter(None, points), None)


def _needed(
    box: Mapping[Var, Domain], given: Sequence[Atom], atoms: Sequence[Atom], oracle: Oracle
) -> list[Atom]:
    """Atoms that imply the others, with none to spare."""
    needed = list(atoms)
    for index in reversed(range(len(atoms))):
        others = needed[:index] + needed[index + 1 :]
        if not _breaking(atoms[index], box, [*given, *others], oracle):
            needed = others
    return needed


def _breaking(
    atom: Atom, box: Mapping[Var, Domain], others: Sequence[Atom], oracle: Oracle
) -> Values | None:
    """A point of the box that meets the other atoms but not this one."""
    cells = filter(None, (Cell(box).meet([denial, *others]) for denial in _denials(atom)))
    return next(filter(None, (_point(cell, oracle) for cell in cells)), None)


def _denials(atom: Atom) -> Iterator[Atom]:
    if isinstance(atom, Within):
        yield from (Within(atom.var, rest) for rest in atom.domain.complement())
        return
    yield Compare(scaled(atom.term, -1), "<=" if atom.op == "<" else "<")
    if atom.op == "=":
        yield Compare(atom.term, "<")


def _point(cell: Cell, oracle: Oracle) -> Values | None:
    values = {var: domain.pick() for var, domain in cell.box.items()}
    if cell.holds(values):
        return values
    if len(cell.rows) > 1:
        with uncounted():
            from xdsl.regions.certificates import Empty, certify
        if certificate := certify(cell):
            return None if isinstance(certificate, Empty) else values | certificate
    # The variables of the rows become the features of one instance.
    box = cell.tied()
    places = {var: Var(BARE, place) for place, var in enumerate(box)}
    features = tuple(_feature(f"x{place}", domain) for place, domain in enumerate(box.values()))
    rows = (
        Compare(Sum(tuple((places[v], w) for v, w in linear(row.term)), row.term.constant), row.op)
        for row in cell.comparisons()
    )
    with oracle(propagate(Problem(features, {BARE: tuple(box.values())}), *rows)) as session:
        if isinstance(found := session.check(), Found):
            return values | dict(zip(box, found.points()[BARE], strict=True))
    return None


def _feature(name: str, domain: Domain) -> Feature:
    if isinstance(domain, Choice):
        return Feature(name, "ordinal", domain, tuple(range(domain.count)))
    return Feature(name, "real", domain)


def _sides(domain: Domain) -> list[Domain]:
    if isinstance(domain, Choice):
        return [domain]
    low = Interval(low=domain.low, low_open=domain.low_open)
    return [low, Interval(high=domain.high, high_open=domain.high_open)]
