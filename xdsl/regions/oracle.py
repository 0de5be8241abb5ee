"""Questions about cells with rows, put to an exact back end."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from xdsl.ir.domains import Choice, Domain, Feature, Interval, Value
from xdsl.ir.formulas import (
    BARE,
    Compare,
    Formula,
    Sum,
    Var,
    Within,
    all_of,
    any_of,
    negate,
)
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.protocol import Found, Session
from xdsl.regions.cells import Atom, Cell, linear

Oracle: TypeAlias = Callable[[Problem], Session]

_SWITCH = Choice(frozenset({0, 1}), 2)  # off, unless it is pinned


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
    if not bounds:
        return cell
    widened = replace(cell, box={**cell.box, **declared})
    return widened.meet(_needed(declared, cell.comparisons(), bounds, oracle)) or cell


def point_outside(inner: Cell, outer: Cell, oracle: Oracle) -> dict[Var, Value] | None:
    """A point of one cell that is not in the other."""
    space = _Space(inner.box)
    beyond = negate(all_of(map(space.placed, outer.atoms())))
    with oracle(space.problem([*map(space.placed, inner.comparisons()), beyond])) as session:
        if isinstance(found := session.check(), Found):
            return dict(zip(inner.box, found.points()[BARE], strict=True))
    return None


def _needed(
    box: Mapping[Var, Domain], given: Sequence[Atom], atoms: Sequence[Atom], oracle: Oracle
) -> list[Atom]:
    """Atoms that imply the others, with none to spare.

    Each has a switch that asserts it and one that denies it, so that one session answers for all.
    """
    space = _Space(box, switches=2 * len(atoms))
    formulas: list[Formula] = [*map(space.placed, given)]
    for index, atom in enumerate(map(space.placed, atoms)):
        for switch, effect in (index, atom), (len(atoms) + index, negate(atom)):
            formulas.append(any_of([Within(Var(BARE, switch), _SWITCH.only(0)), effect]))
    needed = (1 << len(atoms)) - 1
    with oracle(space.problem(formulas)) as session:
        for index in reversed(range(len(atoms))):
            others, denial = needed & ~(1 << index), 1 << len(atoms) + index
            if not isinstance(session.check(others | denial), Found):
                needed = others
    return [atom for index, atom in enumerate(atoms) if needed >> index & 1]


class _Space:
    """Switches and then a cell's variables, as the features of one instance."""

    def __init__(self, box: Mapping[Var, Domain], switches: int = 0) -> None:
        self._switches = switches
        self._box = (*[_SWITCH] * switches, *box.values())
        self._places = {var: Var(BARE, place) for place, var in enumerate(box, start=switches)}

    def placed(self, atom: Atom) -> Atom:
        if isinstance(atom, Within):
            return Within(self._places[atom.var], atom.domain)
        parts = tuple((self._places[var], weight) for var, weight in linear(atom.term))
        return Compare(Sum(parts, atom.term.constant), atom.op)

    def problem(self, formulas: Sequence[Formula]) -> Problem:
        features = tuple(_feature(f"x{place}", domain) for place, domain in enumerate(self._box))
        problem = propagate(Problem(features, {BARE: self._box}), *formulas)
        if not self._switches:
            return problem
        anchor = (*[1] * self._switches, *(d.pick() for d in problem.boxes[BARE][self._switches :]))
        return replace(problem, anchor=anchor)


def _feature(name: str, domain: Domain) -> Feature:
    if isinstance(domain, Choice):
        return Feature(name, "ordinal", domain, tuple(range(domain.count)))
    return Feature(name, "real", domain)


def _sides(domain: Domain) -> list[Domain]:
    if isinstance(domain, Choice):
        return [domain]
    low = Interval(low=domain.low, low_open=domain.low_open)
    return [low, Interval(high=domain.high, high_open=domain.high_open)]
