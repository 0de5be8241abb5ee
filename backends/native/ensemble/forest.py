"""An ensemble as the arrays of the search, prepared once, and its margins as whole numbers."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import chain, pairwise
from math import ceil, floor, frexp, inf
from operator import is_
from typing import NamedTuple

import numpy as np

from xdsl.ir.domains import Box, Choice, Domain
from xdsl.ir.forward import exact_outputs
from xdsl.ir.models import Ensemble
from xdsl.ir.numbers import Number, magnitude

from ..refusals import refusal
from ..target import Margin
from .axes import Axis, sample
from .kernels.arrays import (
    CHILD,
    ROOT,
    SPLIT_COLUMNS,
    TEST,
    WORTH_BITS,
    Floats,
    Goal,
    Indices,
    Longs,
    Tests,
)

Weights = tuple[tuple[int, Number], ...]


class Region(NamedTuple):
    """A box, cell by cell."""

    box: Box
    members: list[Callable[[int], Domain]]  # by feature, then by its own cell
    barriers: Floats  # inf where the box has no value, and else 0
    extent: Floats  # as in `Stretch`, but 0 at a barrier


class Forest:
    def __init__(self, body: Ensemble, categories: tuple[int | None, ...]) -> None:
        if body.slopes:
            raise refusal("does not take trees with linear leaves")
        self.body = body
        by_set = np.zeros(len(body.feature), bool)
        by_set[list(body.categories)] = True
        cuts = np.flatnonzero((body.feature >= 0) & ~by_set)
        cuts = cuts[np.lexsort((body.threshold[cuts], body.feature[cuts]))]
        limits = np.searchsorted(body.feature[cuts], np.arange(len(categories) + 1)).tolist()
        self.axes: list[Axis] = []
        cells = np.empty(len(cuts), np.int64)  # the first cell above each threshold
        for count, (begin, end) in zip(categories, pairwise(limits), strict=True):
            thresholds = body.threshold[cuts[begin:end]]
            distinct = np.unique(thresholds[np.isfinite(thresholds)])
            cells[begin:end] = np.searchsorted(distinct, thresholds) + (thresholds > -inf)
            self.axes.append(Axis(distinct.tolist(), count))
        self.sizes = np.array([axis.missing + 1 for axis in self.axes])
        self.starts: list[int] = [0, *self.sizes.cumsum().tolist()]
        self.test_of = np.zeros(len(body.feature), np.int32)
        self.tests = self._number_tests(cuts, cells)
        self._latest: Region | None = None
        self.tree_of = _trees_of_nodes(body)

    def _number_tests(self, cuts: Longs, cells: Longs) -> Tests:
        body, starts = self.body, np.array(self.starts)
        keys = 2 * (starts[body.feature[cuts]] + cells) + body.missing_yes[cuts]
        keys, self.test_of[cuts] = np.unique(keys, return_inverse=True)
        features = np.searchsorted(starts, keys // 2, side="right") - 1
        pairs = np.column_stack([keys // 2, starts[features + 1] - 1])
        used = np.column_stack([np.ones(len(keys), bool), keys % 2 == 1])
        sets: dict[tuple[int, frozenset[int], bool], int] = {}
        for node, members in body.categories.items():
            key = int(body.feature[node]), members, bool(body.missing_yes[node])
            self.test_of[node] = sets.setdefault(key, len(keys) + len(sets))
        set_flips = [self._set_flips(*key) for key in sets]
        return Tests(
            starts.astype(np.uint32),
            np.append(features, [feature for feature, _, _ in sets]).astype(np.uint32),
            np.concatenate([[0], used.sum(1), [*map(len, set_flips)]]).cumsum().astype(np.uint32),
            np.append(pairs[used], list(chain(*set_flips))).astype(np.uint32),
            np.array(body.values, np.float64, order="C"),
        )

    def _set_flips(self, feature: int, members: frozenset[int], missing: bool) -> list[int]:
        yes = [True, *(cell in members for cell in range(self.axes[feature].missing)), missing]
        return [self.starts[feature] + cell for cell, (a, b) in enumerate(pairwise(yes)) if a != b]

    def region(self, box: Box) -> Region:
        latest = self._latest
        if latest is None or not all(map(is_, box, latest.box)):
            stretches = list(map(Axis.stretch, self.axes, box))
            extent = np.concatenate([stretch.extent for stretch in stretches], axis=1)
            empty = extent[0] == inf
            extent[:, empty] = 0
            members = [stretch.members for stretch in stretches]
            latest = self._latest = Region(box, members, np.where(empty, inf, 0), extent)
        return latest

    def local(self, point: Indices) -> list[int]:
        """A point's cells, each counted along its own axis."""
        cells: list[int] = (point - self.tests.cell_starts[:-1]).tolist()
        return cells

    def outputs(self, point: Indices) -> list[Number]:
        cells = zip(self.axes, self.local(point), strict=True)
        return exact_outputs(self.body, tuple(sample(axis.values(cell)) for axis, cell in cells))


def forest_of(body: Ensemble, box: Box) -> Forest:
    return _forest(body, tuple([d.count if isinstance(d, Choice) else None for d in box]))


_forest = lru_cache(maxsize=16)(Forest)


def _trees_of_nodes(body: Ensemble) -> Longs:
    """Each node's tree, or -1 if no root leads to it."""
    trees = np.full(len(body.feature), -1)
    trees[body.roots] = np.arange(len(body.roots))
    nodes = body.roots
    while len(nodes := nodes[body.feature[nodes] >= 0]):
        trees[body.yes[nodes]] = trees[body.no[nodes]] = trees[nodes]
        nodes = np.unique(np.append(body.yes[nodes], body.no[nodes]))
    return trees


class Rounded(NamedTuple):
    """Σ weight * output is at most `start` + `unit` * Σ worth, and by `doubt` units at most."""

    worth: Longs  # by node
    start: Number
    unit: Number
    doubt: int


@lru_cache(maxsize=128)
def rounded(forest: Forest, weights: Weights) -> Rounded:
    body = forest.body
    heaviest = max((magnitude(weight) for _, weight in weights), default=1)
    leaves = np.where(body.feature[:, None] < 0, body.values[:, [k for k, _ in weights]], 0.0)
    shift = WORTH_BITS - frexp(np.abs(leaves).sum(axis=1).max(initial=0) * len(body.roots))[1]
    worth, doubt = np.zeros(len(leaves), np.int64), 0
    for column, (_, weight) in zip(leaves.T, weights, strict=True):
        share = Fraction(weight, heaviest)
        scaled = np.ldexp(column, shift) * float(share)
        raised = np.ceil(scaled)
        # The product is off by less than a unit where the share is rounded or it underflows.
        raised += (column != 0) & ((scaled == 0) | (abs(share) != 1))
        worth += raised.astype(np.int64)
        if (raised != scaled).any():
            doubt += 3 * len(body.roots)
    start = sum(weight * Fraction(body.base[output]) for output, weight in weights)
    unit = Fraction(2) ** -shift * heaviest
    return Rounded(worth, Fraction(start, body.divisor), unit / body.divisor, doubt)


@lru_cache(maxsize=128)
def _tables(forest: Forest, sums: tuple[Weights, ...]) -> tuple[Goal, list[int]]:
    """A goal that lacks only its surplus, and what divides each margin's every worth."""
    body = forest.body
    margins = [rounded(forest, weights) for weights in sums]
    worth = np.ascontiguousarray(np.column_stack([margin.worth for margin in margins]))
    matters = np.zeros(len(body.roots) + 1, bool)
    matters[forest.tree_of[worth.any(axis=1)]] = True
    matters[-1] = False
    nodes = np.flatnonzero((body.feature >= 0) & matters[forest.tree_of])[::-1]
    rows = ~np.arange(len(body.feature), dtype=np.int32)
    rows[nodes] = np.arange(len(nodes))
    splits = np.zeros((len(nodes), SPLIT_COLUMNS), np.int32)
    splits[:, TEST] = forest.test_of[nodes]
    splits[:, CHILD], splits[:, CHILD + 1] = rows[body.yes[nodes]], rows[body.no[nodes]]
    roots = rows[body.roots[matters[:-1]]]
    splits[roots[roots >= 0], ROOT] = 1
    stumps = worth[~roots[roots < 0]].sum(axis=0)
    doubt = np.array([margin.doubt for margin in margins], np.int64)
    divisors = np.maximum(np.gcd.reduce(worth, axis=0), 1).tolist()
    return Goal(splits, roots[roots >= 0], worth, stumps, doubt), divisors


@lru_cache(maxsize=256)
def goal_of(forest: Forest, margins: tuple[Margin, ...]) -> Goal:
    goal, divisors = _tables(forest, tuple(margin.weights for margin in margins))
    needs = []
    for margin, divisor in zip(margins, divisors, strict=True):
        _, start, unit, _ = rounded(forest, margin.weights)
        par = Fraction(-margin.offset - start, unit * divisor)
        need = divisor * (floor(par) + 1 if margin.strict else ceil(par))
        needs.append(min(max(need, -(2 << WORTH_BITS)), 2 << WORTH_BITS))
    return goal._replace(surplus=goal.surplus - np.array(needs, np.int64))
