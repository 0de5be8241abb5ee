"""Runs an ensemble or a network on a point: quickly in floats, or exactly."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from math import lcm, nan
from operator import truediv
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdsl.ir.domains import Interval, Point
from xdsl.ir.models import Column, Ensemble, Layer, Model, Network, Piece
from xdsl.ir.numbers import Number, divide


class Estimate(NamedTuple):
    """Outputs in floats. The exact ones, and the library's, lie within `errors` of them."""

    outputs: list[float]
    errors: list[float]


def estimate(model: Model, point: Point) -> Estimate:
    if isinstance(model.body, Ensemble):
        outputs, spread = _estimate_ensemble(model.body, point, model.roundoff)
    else:
        assert isinstance(model.body, Network)
        outputs, spread = _estimate_network(model.body, point)
    # Twice: once for this arithmetic and once for the library's. The floor covers a last sigmoid.
    return Estimate(outputs, [2 * model.roundoff * (size + 4) for size in spread])


def exact_outputs(body: Ensemble | Network, point: Point) -> list[Number]:
    if isinstance(body, Ensemble):
        leaves = _leaves(body, _floats(point))
        addends, denominator = _as_integers(np.vstack([body.base, body.values[leaves]]))
        totals = [Fraction(total, denominator) for total in addends.sum(axis=0)]
        for leaf in leaves.tolist():
            for output, feature, weight in body.slopes.get(leaf, ()):
                totals[output] += Fraction(weight) * (point[feature] or 0)
        return [divide(total, body.divisor) for total in totals]
    inputs = [
        Fraction(piece.slope) * (point[column.feature] or 0) + Fraction(piece.intercept)
        for column in body.columns
        for piece in [_piece_at(column, point)]
    ]
    denominator = lcm(*(value.denominator for value in inputs))
    units = np.array([int(value * denominator) for value in inputs], dtype=object)
    for depth, (weights, scale) in enumerate(_integer_layers(body)):
        units = np.append(np.maximum(units, 0) if depth else units, [None])
        units[-1] = denominator
        units, denominator = units @ weights, denominator * scale
    return [divide(unit, denominator) for unit in units]


def _floats(point: Point) -> NDArray[np.float64]:
    return np.array([nan if v is None else truediv(*v.as_integer_ratio()) for v in point])


class _Walk(NamedTuple):
    """An ensemble as numpy indexes it fastest: node n has `no` at 2n, and `yes` at 2n + 1."""

    roots: NDArray[np.intp]
    feature: NDArray[np.intp]
    threshold: NDArray[np.float64]
    missing_yes: NDArray[np.bool_]
    child: NDArray[np.intp]
    depth: int
    members: NDArray[np.bool_]  # by set and position; set 0, of the other splits, is empty
    set_of: NDArray[np.intp]


@lru_cache(maxsize=32)
def _walk(ensemble: Ensemble) -> _Walk:
    depth, level = 0, ensemble.roots
    while len(level := level[ensemble.feature[level] >= 0]):
        depth, level = depth + 1, np.unique(np.append(ensemble.yes[level], ensemble.no[level]))
    sets = dict.fromkeys(ensemble.categories.values())
    span = max((max(values, default=0) for values in sets), default=0) + 2
    rows = {values: row for row, values in enumerate(sets, start=1)}
    members = np.zeros((len(sets) + 1, span), bool)
    for values, row in rows.items():
        members[row, list(values)] = True
    set_of = np.zeros(len(ensemble.feature), np.intp)
    set_of[list(ensemble.categories)] = [rows[s] for s in ensemble.categories.values()]
    return _Walk(
        2 * ensemble.roots.astype(np.intp),
        ensemble.feature.astype(np.intp).repeat(2),
        np.where(set_of, nan, ensemble.threshold).repeat(2),
        ensemble.missing_yes.repeat(2),
        2 * np.column_stack([ensemble.no, ensemble.yes]).astype(np.intp).ravel(),
        depth,
        members,
        set_of.repeat(2),
    )


def _leaves(ensemble: Ensemble, values: NDArray[np.float64]) -> NDArray[np.intp]:
    walk = _walk(ensemble)
    nodes, missing = walk.roots, np.isnan(values)
    has_missing = np.count_nonzero(missing)
    if ensemble.categories:  # the last position is in no set
        positions = np.fmin(np.fmax(values, 0), walk.members.shape[1] - 1).astype(np.intp)
    for _ in range(walk.depth):
        features = walk.feature[nodes]
        yes = values[features] <= walk.threshold[nodes]
        if ensemble.categories:
            yes |= walk.members[walk.set_of[nodes], positions[features]]
        if has_missing:
            yes = np.where(missing[features], walk.missing_yes[nodes], yes)
        nodes = walk.child[nodes + yes]
    return nodes >> 1


def _estimate_ensemble(
    ensemble: Ensemble, point: Point, roundoff: float
) -> tuple[list[float], list[float]]:
    """Adds tree by tree in the library's precision, so a near tie falls as it does there."""
    values = _floats(point)
    leaves = _leaves(ensemble, values)
    addends = np.concatenate([ensemble.base[None], ensemble.values.take(leaves, axis=0)])
    sizes = np.abs(addends)
    if ensemble.slopes:
        for tree, leaf in enumerate(leaves.tolist(), start=1):
            slopes = ensemble.slopes.get(leaf, ())
            for output, feature, weight in slopes:
                addends[tree, output] += weight * values[feature]
                sizes[tree, output] += (len(slopes) + 3) * abs(weight * values[feature])
    sums = addends.cumsum(axis=0, dtype=np.float32 if roundoff > 2.0**-53 else np.float64)
    spread = np.add.reduce(sizes + np.abs(sums)).tolist()
    return [s / ensemble.divisor for s in sums[-1].tolist()], [s / ensemble.divisor for s in spread]


def _estimate_network(network: Network, point: Point) -> tuple[list[float], list[float]]:
    features, slopes, intercepts, piecewise = _plain_columns(network)
    values = _floats(point)[features]
    if (missing := np.isnan(values)).any():
        piecewise, values[missing] = piecewise + np.flatnonzero(missing).tolist(), 0
    if piecewise:
        slopes, intercepts = slopes.copy(), intercepts.copy()
        for index in piecewise:
            _, slopes[index], intercepts[index] = _piece_at(network.columns[index], point)
    stretched = slopes * values
    units = stretched + intercepts
    spread = 4 * (np.abs(stretched) + np.abs(intercepts))
    for depth, (weights, biases) in enumerate(network.layers):
        if depth:
            units = np.maximum(units, 0)
        terms = len(units) + 2
        spread = (spread + terms * np.abs(units)) @ np.abs(weights) + terms * np.abs(biases)
        units = units @ weights + biases
    return units.tolist(), spread.tolist()


_ZERO = Piece(Interval(), 0.0, 0.0)


def _piece_at(column: Column, point: Point) -> Piece:
    value = point[column.feature]
    return next((piece for piece in column.pieces if value in piece.domain), _ZERO)


@lru_cache(maxsize=32)
def _plain_columns(
    network: Network,
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64], list[int]]:
    """Each column's feature, slope and intercept, and the columns for which those vary."""
    first = [column.pieces[0] if column.pieces else _ZERO for column in network.columns]
    return (
        np.array([column.feature for column in network.columns], dtype=np.intp),
        np.array([piece.slope for piece in first], dtype=np.float64),
        np.array([piece.intercept for piece in first], dtype=np.float64),
        [
            index
            for index, column in enumerate(network.columns)
            if len(column.pieces) > 1 or first[index].domain != _ZERO.domain
        ],
    )


@lru_cache(maxsize=32)
def _integer_layers(network: Network) -> list[tuple[NDArray[np.object_], int]]:
    def with_biases(layer: Layer) -> NDArray[np.float64]:
        return np.vstack([layer.weights, layer.biases])

    return [_as_integers(with_biases(layer)) for layer in network.layers]


def _as_integers(floats: NDArray[np.float64]) -> tuple[NDArray[np.object_], int]:
    """Exact numerators over one denominator, which add far faster than fractions."""
    mantissas, exponents = np.frexp(floats)
    least = min(int(exponents.min(initial=0)), 0)
    digits = np.ldexp(mantissas, 53).astype(np.int64).astype(object)
    return digits << (exponents - least).astype(object), 1 << (53 - least)
