"""Grows the box around a point for as long as an ensemble's leaves cannot break a comparison.

The boxes on which every tree keeps its leaf are tiny, and a projection would take very many.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf

import numpy as np

from xdsl.ir.domains import Box, Choice, Domain
from xdsl.ir.formulas import Output, Sum
from xdsl.ir.models import Ensemble, split_at
from xdsl.regions.cells import NOISE


class Widening:
    """For a sum of the outputs of an ensemble that has constant leaves."""

    def __init__(self, ensemble: Ensemble, term: Sum, box: Box) -> None:
        self._ensemble = ensemble
        self._splits = _splits(ensemble, _kinds(box))
        weights = np.zeros(len(ensemble.base))
        for output, weight in term.parts:
            assert isinstance(output, Output)
            weights[output.index] = weight / ensemble.divisor
        self._inner = np.flatnonzero(ensemble.feature >= 0)
        self._gains = np.where(ensemble.feature < 0, ensemble.values @ weights, -inf)
        largest = np.abs(ensemble.values[ensemble.feature < 0]).max(axis=0) * len(ensemble.roots)
        size = (largest + np.abs(ensemble.base)) @ np.abs(weights) + abs(float(term.constant))
        self._offset = ensemble.base @ weights + float(term.constant) + NOISE * size
        self._closed = np.zeros((2, len(ensemble.feature)))  # -inf where `yes` or `no` is closed
        self._box = list(box)
        for feature, domain in enumerate(box):
            self._allow(feature, domain)

    def widest(self, limits: Box, features: Iterable[int]) -> Box | None:
        """A box within `limits` on which the sum is below 0, if it clearly is on the first box."""
        if not self._below_zero():
            return None
        for feature in features:
            if (limit := limits[feature]) != self._box[feature]:
                self._grow(feature, limit)
        return tuple(self._box)

    def _grow(self, feature: int, limit: Domain) -> None:
        box = self._box
        if isinstance(limit, Choice):
            for value in sorted(limit.values):
                chosen = limit & box[feature]
                self._first(feature, [replace(chosen, values=chosen.values | {value})])
        elif (now := limit & box[feature]).has_values:
            highs = {split.high for split, _ in self._splits[feature]}
            cuts = sorted(cut for cut in highs if limit.low <= cut < limit.high)
            lows = [cut for cut in [-inf, *cuts] if cut <= now.low]
            self._first(feature, [limit & replace(now, low=c, low_open=True) for c in lows])
            ends = [cut for cut in [inf, *reversed(cuts)] if cut >= now.high]
            now = limit & box[feature]
            self._first(feature, [limit & replace(now, high=c, high_open=False) for c in ends])
        if limit.missing:
            self._first(feature, [replace(box[feature], missing=True)])

    def _first(self, feature: int, shrinking: Sequence[Domain]) -> None:
        """Take the widest of these domains that keeps the sum below 0, if one does."""

        def safe(domain: Domain) -> bool:
            self._allow(feature, domain)
            return self._below_zero()

        shrinking = [*shrinking, self._box[feature]]
        self._allow(
            feature, shrinking[bisect_left(shrinking, True, hi=len(shrinking) - 1, key=safe)]
        )

    def _allow(self, feature: int, domain: Domain) -> None:
        self._box[feature] = domain
        for split, nodes in self._splits[feature]:
            yes = domain & split
            self._closed[0, nodes] = -inf if yes.empty else 0
            self._closed[1, nodes] = -inf if yes == domain else 0

    def _below_zero(self) -> bool:
        """By the best leaf that each tree can reach."""
        inner, best = self._inner, self._gains.copy()
        children = np.stack([self._ensemble.yes[inner], self._ensemble.no[inner]])
        closed = self._closed[:, inner]
        while not np.array_equal(update := (best[children] + closed).max(axis=0), best[inner]):
            best[inner] = update
        return bool(best[self._ensemble.roots].sum() + self._offset < 0)


@lru_cache(maxsize=8)
def _splits(ensemble: Ensemble, kinds: Box) -> list[list[tuple[Domain, list[int]]]]:
    """For each feature, its splits and the nodes that make each."""
    nodes: list[dict[Domain, list[int]]] = [defaultdict(list) for _ in kinds]
    for node, feature in enumerate(ensemble.feature.tolist()):
        if feature >= 0:
            nodes[feature][split_at(ensemble, node, kinds[feature])].append(node)
    return [list(splits.items()) for splits in nodes]


@lru_cache(maxsize=8)
def on_box(ensemble: Ensemble, box: Box) -> Ensemble:
    """Without the splits that the box decides. A slice of a large model is a small one."""
    target = np.arange(len(ensemble.feature), dtype=np.int32)  # where each node leads at once
    for domain, splits in zip(box, _splits(ensemble, _kinds(box)), strict=True):
        for split, nodes in splits:
            if (yes := domain & split).empty or yes == domain:
                target[nodes] = (ensemble.no if yes.empty else ensemble.yes)[nodes]
    while not np.array_equal(further := target[target], target):
        target = further
    roots, yes_of, no_of = (target[nodes] for nodes in (ensemble.roots, ensemble.yes, ensemble.no))
    reached, level = np.zeros(len(target), bool), roots
    while len(level := np.unique(level[~reached[level]])):
        reached[level] = True
        level = np.append(yes_of[level], no_of[level])
    place = (reached.cumsum() - 1).astype(np.int32)
    return Ensemble(
        place[roots],
        *(ensemble.feature[reached], ensemble.threshold[reached], ensemble.missing_yes[reached]),
        *(place[yes_of[reached]], place[no_of[reached]], ensemble.values[reached]),
        ensemble.base,
        ensemble.divisor,
        {int(place[node]): values for node, values in ensemble.categories.items() if reached[node]},
    )


def _kinds(box: Box) -> Box:
    return tuple(domain.only(None) for domain in box)
