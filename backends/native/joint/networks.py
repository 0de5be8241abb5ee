"""Networks as one, whose layers hold theirs side by side."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from xdsl.ir.models import Layer, Network

from .layout import Layout


def on_side(body: Network, layout: Layout, side: int) -> Network:
    slots = layout.slots(side)
    return Network(tuple(c._replace(feature=slots[c.feature]) for c in body.columns), body.layers)


def are_equal(first: Network, second: Network) -> bool:
    ours, theirs = ([array for layer in n.layers for array in layer] for n in (first, second))
    alike = first.columns == second.columns and len(ours) == len(theirs)
    return alike and all(map(np.array_equal, ours, theirs))


def side_by_side(bodies: Sequence[Network]) -> Network:
    """It has the outputs of each in turn."""
    depth = max(len(body.layers) for body in bodies)
    levels = zip(*(_deepened(body.layers, depth) for body in bodies), strict=True)
    columns = tuple(column for body in bodies for column in body.columns)
    return Network(columns, tuple(map(_diagonal, levels)))


def _deepened(layers: tuple[Layer, ...], depth: int) -> tuple[Layer, ...]:
    """An output passes one more layer as relu(x) - relu(-x)."""
    while len(layers) < depth:
        weights, biases = layers[-1]
        unit = np.eye(len(biases))
        halves = Layer(np.hstack([weights, -weights]), np.append(biases, -biases))
        layers = (*layers[:-1], halves, Layer(np.vstack([unit, -unit]), np.zeros(len(biases))))
    return layers


def _diagonal(layers: Sequence[Layer]) -> Layer:
    blocks = [
        [
            a.weights if i == j else np.zeros((len(a.weights), len(b.biases)))
            for j, b in enumerate(layers)
        ]
        for i, a in enumerate(layers)
    ]
    return Layer(np.block(blocks), np.concatenate([layer.biases for layer in layers]))
