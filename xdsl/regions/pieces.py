"""The piece around a point on which an ensemble or a network is linear."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from xdsl.ir.domains import Box, Domain, Point, Value
from xdsl.ir.formulas import Compare, Sum, Term, Var, Within, scaled, weighted
from xdsl.ir.models import Ensemble, Network, split_at
from xdsl.ir.numbers import Number, divide
from xdsl.protocol import Deadline
from xdsl.regions.cells import Atom, value_of, within


class LinearPiece(NamedTuple):
    atoms: list[Atom]
    outputs: list[Sum]


def linear_piece(
    body: Ensemble | Network, instance: str, box: Box, point: Point, deadline: Deadline
) -> LinearPiece:
    if isinstance(body, Ensemble):
        return _leaves(body, instance, box, point)
    return _pattern(body, instance, box, point, deadline)


def _pattern(
    network: Network, instance: str, box: Box, point: Point, deadline: Deadline
) -> LinearPiece:
    """Each input stays on its piece, and each unit stays on or off."""
    atoms: list[Atom] = []
    units = []
    for feature, pieces in network.columns:
        var, value = Var(instance, feature), point[feature]
        if own := next((piece for piece in pieces if value in piece.domain), None):
            atoms.append(Within(var, own.domain))
            read = Sum((), value or 0) if box[feature].fixed else var
            units.append(weighted([(read, Fraction(own.slope))], Fraction(own.intercept)))
        else:
            atoms += (Within(var, _side(piece.domain, value)) for piece in pieces)
            units.append(Sum())
    values = {Var(instance, feature): value for feature, value in enumerate(point)}
    for depth, (weights, biases) in enumerate(network.layers):
        if depth:
            on = [value_of(unit, values) > 0 for unit in units]
            signs = [-1 if active else 1 for active in on]
            atoms += (
                Compare(scaled(u, s), "<=")
                for u, s in deadline.watching(zip(units, signs, strict=True))
            )
            units = [unit if active else Sum() for unit, active in zip(units, on, strict=True)]
        units = [
            weighted(zip(units, map(Fraction, column), strict=True), Fraction(bias))
            for column, bias in deadline.watching(
                zip(weights.T.tolist(), biases.tolist(), strict=True)
            )
        ]
    return LinearPiece(atoms, units)


def _leaves(ensemble: Ensemble, instance: str, box: Box, point: Point) -> LinearPiece:
    """Each tree stays at its leaf."""
    leaves, domains = descend(ensemble, box, point)
    totals: list[list[tuple[Term, Number]]] = [[] for _ in ensemble.base]
    for leaf in leaves:
        for total, value in zip(totals, ensemble.values[leaf].tolist(), strict=True):
            total.append((Sum((), Fraction(value)), 1))
        for output, feature, weight in ensemble.slopes.get(leaf, ()):
            totals[output].append((Var(instance, feature), Fraction(weight)))
    outputs = [
        scaled(weighted(total, Fraction(base)), divide(1, ensemble.divisor))
        for total, base in zip(totals, ensemble.base.tolist(), strict=True)
    ]
    return LinearPiece(within(instance, domains), outputs)


def descend(ensemble: Ensemble, box: Box, point: Point) -> tuple[list[int], Box]:
    """The point's leaf in each tree, and the part of the box that reaches them all."""
    leaves, domains = [], list(box)
    for node in ensemble.roots.tolist():
        while (feature := int(ensemble.feature[node])) >= 0:
            yes = split_at(ensemble, node, domains[feature])
            domains[feature] &= _side(yes, point[feature])
            node = int((ensemble.yes if point[feature] in yes else ensemble.no)[node])
        leaves.append(node)
    return leaves, tuple(domains)


def _side(domain: Domain, value: Value) -> Domain:
    """The domain, or the part of its complement, that holds the value."""
    return (
        domain if value in domain else next(rest for rest in domain.complement() if value in rest)
    )
