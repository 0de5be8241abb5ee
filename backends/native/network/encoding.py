"""A network on a box as a circuit over the variables of its features' moves."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from xdsl.errors import Refusal
from xdsl.ir.domains import Point
from xdsl.ir.models import Network

from ..target import Margin
from .arrays import Circuit, Floats
from .moves import Moves, Stop

ROUNDOFF = 8 * 2.0**-53  # for each term of a sum, which is formed a few times over on its way
MOST_ENTRIES = 20_000_000  # of a dense tableau


class Rows(NamedTuple):
    """Linear functions of the variables."""

    weights: Floats  # variables × rows
    constants: Floats


class Encoding:
    def __init__(self, network: Network, features: Sequence[Moves]) -> None:
        self.network = network
        self.features = features
        variables = [variable for moves in features for variable in moves.variables]
        self.starts = [0, *accumulate(len(moves.variables) for moves in features)]
        self.top = np.array([variable.top for variable in variables], dtype=np.float64)
        self.whole = np.array([variable.whole for variable in variables], dtype=np.bool_)
        self.leads = np.array([variable.leads for variable in variables], dtype=np.bool_)
        self._first_layer = self._fold_inputs()
        self._sides = self._side_rows()

    def point(self, amounts: Floats) -> Point:
        values, spans = amounts.tolist(), pairwise(self.starts)
        return tuple(m.value(values[a:b]) for m, (a, b) in zip(self.features, spans, strict=True))

    def amounts(self, point: Point) -> Floats:
        pairs = zip(self.features, point, strict=True)
        return np.array([a for moves, value in pairs for a in moves.amounts(value)], np.float64)

    def circuit(self, margins: Sequence[Margin], more: Rows | None = None) -> Circuit:
        """Its rows are the margins, then `more`, and then those that allow one move a feature."""
        layers = [self._first_layer]
        for weights, biases in self.network.layers[1:]:
            layers.append((weights, biases, layers[-1][2] @ np.abs(weights) + np.abs(biases)))
        weights, biases, sizes = layers.pop()
        mix = np.zeros((len(biases), len(margins)))
        for k, margin in enumerate(margins):
            for output, weight in margin.weights:
                mix[output, k] += float(weight)
        offsets = np.array([float(margin.offset) for margin in margins])
        layers.append((weights @ mix, biases @ mix + offsets, sizes @ abs(mix) + abs(offsets)))
        direct = [rows for rows in (more, self._sides) if rows is not None]
        bias = np.concatenate([layer[1] for layer in layers] + [rows.constants for rows in direct])
        size = [layer[2] for layer in layers] + [self.top @ abs(w) + abs(c) for w, c in direct]
        variables, sources = len(self.top), sum(len(layer[0]) for layer in layers)
        if 2 * sources * len(bias) > MOST_ENTRIES:
            raise Refusal("this network is too large for the native engine")
        outof = np.zeros((sources, len(bias)))
        reads, feeds = np.empty((len(bias), 2), np.int64), np.empty(sources, np.int64)
        source = t = 0
        for weights, *_ in layers:
            (count, width), last = weights.shape, source
            outof[source : source + count, t : t + width] = weights
            reads[t : t + width] = source, source + count
            feeds[source : source + count] = t
            source, t = source + count, t + width
        reads[t:] = 0, variables
        for weights, constants in direct:
            outof[:variables, t : t + len(constants)] = weights
            t += len(constants)
        concave = outof[variables:].max(axis=1, initial=0) <= 0
        concave[: max(last - variables, 0)] = False
        return Circuit(
            into=np.ascontiguousarray(outof.T),
            outof=outof,
            bias=bias,
            size=np.concatenate(size),
            roundoff=ROUNDOFF * (sources + len(bias) + len(self.network.columns) + 16),
            reads=reads,
            feeds=feeds,
            concave=concave,
            starts=np.array(self.starts, dtype=np.int64),
            leads=self.leads,
            whole=self.whole,
            top=self.top,
        )

    def _fold_inputs(self) -> tuple[Floats, Floats, Floats]:
        """The first layer's weights by variable, its biases at home, and its sizes."""
        weights, biases = self.network.layers[0]
        sizes = [0.0] * len(weights)
        terms: list[tuple[int, int, float]] = []  # a variable (or -1), a column and an amount

        def arrive(v: int, stop: Stop, sign: int) -> None:
            for column, slope, intercept in stop.segment.lines:
                stretched = slope * float(stop.value or 0)
                terms.append((v, column, sign * (stretched + intercept)))
                sizes[column] += abs(stretched) + abs(intercept)

        for moves, start in zip(self.features, self.starts, strict=False):
            arrive(-1, moves.home, 1)
            for v, (stop, step, top, _, _) in enumerate(moves.variables, start):
                if not step:
                    arrive(v, stop, 1)
                    arrive(v, moves.home, -1)
                    continue
                for column, slope, _ in stop.segment.lines:
                    terms.append((v, column, amount := slope * float(step)))
                    sizes[column] += abs(amount) * top
        folded = np.zeros((len(self.top) + 1, len(biases)))
        if terms:
            variables, columns, amounts = map(np.array, zip(*terms, strict=True))
            np.add.at(folded, variables, amounts[:, None] * weights[columns])
        return folded[:-1], folded[-1] + biases, np.array(sizes) @ abs(weights) + abs(biases)

    def _side_rows(self) -> Rows | None:
        """At least 0 where a feature makes one move at most, and slides only after its jump."""
        rows: list[tuple[dict[int, float], float]] = []
        for moves, start in zip(self.features, self.starts, strict=False):
            if len(moves.variables) > 1 and moves.variables[-1].stop is not moves.home:
                numbered = list(enumerate(moves.variables, start))
                rows.append(({v: -1 / it.top for v, it in numbered if it.leads}, 1.0))
                rows += [({v - 1: 1, v: -1 / it.top}, 0.0) for v, it in numbered if not it.leads]
        if not rows:
            return None
        weights = np.zeros((len(self.top), len(rows)))
        for k, (entries, _) in enumerate(rows):
            weights[list(entries), k] = list(entries.values())
        return Rows(weights, np.array([constant for _, constant in rows]))
