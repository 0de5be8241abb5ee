"""Objectives over the variables of an encoding."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from math import gcd, lcm

import numpy as np

from xdsl.ir.domains import Box, Point
from xdsl.ir.formulas import Output, Sum
from xdsl.ir.models import Network
from xdsl.ir.numbers import Number, magnitude

from ..cost import Cost
from ..target import Margin
from .arrays import Floats
from .encoding import Encoding, Rows
from .moves import Centre, Moves, Variable, moves_of


@dataclass(frozen=True, slots=True)
class Score:
    """The objective is linear in the outputs: the opposite of this margin."""

    encoding: Encoding
    margin: Margin


@dataclass(frozen=True, slots=True)
class Effort:
    """The objective is a cost: the opposite of the least of these rows."""

    encoding: Encoding
    rows: Rows
    prices: Floats  # the part that is a sum over features, or less
    constant: Number
    quantum: Number  # every cost is the constant and a multiple of this, unless it is 0

    @property
    def least(self) -> float:
        return -float(self.rows.constants.min())

    def limits(self, budget: float) -> Floats:
        """How far each variable can go. `budget` is rounded up by more than these sums can err."""
        encoding, (weights, constants) = self.encoding, self.rows
        room = np.maximum(constants + budget, 0.0) + 1e-300
        shares = (weights / -room).max(axis=1, initial=1e-300)
        high: Floats = np.minimum(encoding.top, 1 / shares)
        np.floor(high, out=high, where=encoding.whole)
        high[1:] *= encoding.leads[1:] | (high[:-1] > 0)
        return high


def score_of(encoding: Encoding, objective: Sum) -> Score:
    weights = tuple((term.index, -w) for term, w in objective.parts if isinstance(term, Output))
    return Score(encoding, Margin(weights, -objective.constant, False))


def effort_of(network: Network, box: Box, cost: Cost, origin: Point) -> Effort:
    features = [
        moves_of(network, i, domain, Centre(origin[i], cost.scales[i], cost.l0[i] > 0))
        for i, domain in enumerate(box)
    ]
    encoding = Encoding(network, features)
    peaked = [i for i, moves in enumerate(features) if cost.peaked[i] and moves.variables]
    weights = np.zeros((len(encoding.top), len(peaked) + 1))
    prices: list[float] = []
    constant = float(cost.constant)
    for i, (home, variables) in enumerate(features):
        l0, l1 = float(cost.l0[i]), float(cost.l1[i])
        constant += l1 * float(home.difference) + l0 * home.changed
        rises = [float(_rise(features[i], it, cost.scales[i], origin[i])) for it in variables]
        for variable, rise in zip(variables, rises, strict=True):
            counted = 0 if variable.step else variable.stop.changed - home.changed
            prices.append(l1 * rise + l0 * counted)
        if cost.peaked[i] and variables:
            weights[encoding.starts[i] : encoding.starts[i + 1], peaked.index(i)] = rises
    peaks = [float(features[i].home.difference) for i in peaked]
    homes = zip(features, cost.peaked, strict=True)
    peaks.append(float(max((moves.home.difference for moves, p in homes if p), default=0)))
    linf, price = float(cost.linf), np.array(prices)
    rows = Rows(-linf * weights - price[:, None], -linf * np.array(peaks) - constant)
    # A slide is free to a knapsack unless it bears the price of its jump.
    slides = np.flatnonzero(~encoding.leads)
    price[slides] += price[slides - 1] / encoding.top[slides]
    price[slides - 1] = 0
    discrete = not rows.weights[~encoding.whole].any()
    quantum = _quantum(features, cost, origin) if discrete else 0
    return Effort(encoding, rows, price, cost.constant, quantum)


def _rise(moves: Moves, variable: Variable, scale: Number | None, origin: Number | None) -> Number:
    """What a unit of a variable adds to its feature's difference."""
    if not variable.step:
        return variable.stop.difference - moves.home.difference
    return 0 if scale is None or origin is None else magnitude(variable.step) * scale


def _quantum(features: list[Moves], cost: Cost, origin: Point) -> Number:
    amounts = set(cost.l0)
    for i, moves in enumerate(features):
        rises = {_rise(moves, variable, cost.scales[i], origin[i]) for variable in moves.variables}
        for weight in cost.l1[i], cost.linf * cost.peaked[i]:
            if weight:
                amounts.update(weight * rise for rise in (moves.home.difference, *rises))
    return Fraction(gcd(*(a.numerator for a in amounts)), lcm(*(a.denominator for a in amounts)))
