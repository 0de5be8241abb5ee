"""Ensembles as one. Leaves are only ever copied or negated, so nothing is rounded.

Where one ensemble is called on both sides, the two paths through a tree run together up to a
*fork*. The tree then becomes three, whose leaves hold

    common:        the leaf, or the fork's pivot if there is a fork
    for each side: 0, or its leaf less the pivot if there is a fork.

A difference of scores has no use for the first. The pivot lies between the fork's two subtrees if
anything does, so each of the other two shows by itself that a monotone tree is monotone.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdsl.ir.models import Ensemble

from .layout import LEFT, SIDES, Layout

Array = NDArray[Any]
NO_FORK = -1


def on_side(body: Ensemble, layout: Layout, side: int) -> Ensemble:
    if side == LEFT and not layout.raised[side]:
        return body
    never = np.zeros(len(body.feature), bool)
    copy, nodes, _ = _unfold(body, layout, side, body.roots, never, never, to_leaves=True)
    return replace(copy, values=body.values[nodes], base=body.base)


def on_both_sides(body: Ensemble, layout: Layout) -> Ensemble:
    """It has the outputs three times: common, left and right. A side's are its own plus common."""
    forks = np.isin(body.feature, layout.apart)
    forkless = ~_greatest_below(body, forks)
    leaf = body.feature[:, None] < 0
    highest, depth = (_greatest_below(body, np.where(leaf, s * body.values, -inf)) for s in (1, -1))
    pivots = highest[body.yes].clip(-depth[body.no], highest[body.no])

    never = np.zeros_like(forks)
    copy, nodes, at = _unfold(body, layout, LEFT, body.roots, forks, never, to_leaves=False)
    common = np.where(at[:, None] == NO_FORK, body.values[nodes], pivots[at])
    parts = [replace(copy, values=np.hstack([common, *[np.zeros_like(common)] * 2]))]
    for side in SIDES:
        roots = body.roots[~forkless[body.roots]]
        copy, nodes, at = _unfold(body, layout, side, roots, forks, forkless, to_leaves=True)
        counts = (at[:, None] != NO_FORK) & (body.values[nodes] != pivots[at])
        own, pivot = (np.where(counts, values, 0.0) for values in (body.values[nodes], pivots[at]))
        sides = (own, pivot) if side == LEFT else (pivot, own)
        parts.append(replace(copy, values=np.hstack([-pivot, *sides])))
    return _joined(parts, np.append(body.base, np.zeros(2 * len(body.base))))


def sharing(first: Ensemble, second: Ensemble) -> Ensemble | None:
    """Outputs for the trees that both have, then for the rest of each. None if there are none."""
    names: dict[Hashable, int] = {}
    ours, theirs = (_tree_names(body, names) for body in (first, second))
    if not (common := Counter(ours) & Counter(theirs)):
        return None

    def parted(body: Ensemble, trees: list[int]) -> tuple[Ensemble, Ensemble]:
        turns: dict[int, Iterator[int]] = defaultdict(count)  # a model may repeat a tree
        shared = np.array([next(turns[tree]) < common[tree] for tree in trees])
        both = replace(body, roots=body.roots[shared], base=np.zeros_like(body.base))
        return both, replace(body, roots=body.roots[~shared])

    return side_by_side([*parted(first, ours), parted(second, theirs)[1]])


def _tree_names(body: Ensemble, names: dict[Hashable, int]) -> list[int]:
    """A number for each tree, which equal trees share."""
    columns = body.feature, body.threshold, body.missing_yes, body.yes, body.no, body.values
    nodes = list(enumerate(zip(*(column.tolist() for column in columns), strict=True)))
    named = [0] * len(nodes)
    for node, (feature, threshold, missing, yes, no, values) in reversed(nodes):
        test = body.categories.get(node, threshold)
        key = tuple(values) if feature < 0 else ((feature, test, missing), named[yes], named[no])
        named[node] = names.setdefault(key, len(names))
    return [named[root] for root in body.roots.tolist()]


def side_by_side(bodies: Sequence[Ensemble]) -> Ensemble:
    """It has the outputs of each in turn, not yet divided."""
    base = np.concatenate([body.base for body in bodies])
    parts, start = [], 0
    for body in bodies:
        end = start + len(body.base)
        parts.append(replace(body, values=np.pad(body.values, ((0, 0), (start, len(base) - end)))))
        start = end
    return _joined(parts, base)


def _joined(parts: Sequence[Ensemble], base: Array) -> Ensemble:
    starts = np.cumsum([0, *(len(part.feature) for part in parts[:-1])]).tolist()
    placed = list(zip(parts, starts, strict=True))
    return Ensemble(
        np.concatenate([part.roots + start for part, start in placed]),
        np.concatenate([part.feature for part in parts]),
        np.concatenate([part.threshold for part in parts]),
        np.concatenate([part.missing_yes for part in parts]),
        np.concatenate([part.yes + start for part, start in placed]),
        np.concatenate([part.no + start for part, start in placed]),
        np.concatenate([part.values for part in parts]),
        base,
        categories={n + start: c for part, start in placed for n, c in part.categories.items()},
    )


def _greatest_below(body: Ensemble, values: Array) -> Array:
    while True:
        raised = np.maximum(values, np.maximum(values[body.yes], values[body.no]))
        if np.array_equal(raised, values):
            return values
        values = raised


def _unfold(
    body: Ensemble,
    layout: Layout,
    side: int,
    roots: Array,
    forks: Array,
    ends: Array,
    to_leaves: bool,
) -> tuple[Ensemble, Array, Array]:
    """Trees that follow one side's path, and each new node's old node and the fork on its way.

    The other side is asked too wherever its answer matters. A path stops at one of the `ends` if
    it has not forked, and at its fork unless it goes on `to_leaves`. The leaves are left to fill.
    """
    own_slots, other_slots = (np.array(layout.slots(s)) for s in (side, 1 - side))
    own_raised, other_raised = (np.isin(body.feature, layout.raised[s]) for s in (side, 1 - side))
    apart = np.isin(body.feature, layout.apart)
    said = np.array([True, False])
    span = len(body.feature) + 1
    states = roots.astype(np.int64) * span  # each a node and its fork, as one number
    levels = [np.empty((5, 0), np.int64)]  # by new node: old node, fork, slot, yes and no
    start = 0
    while len(states):
        nodes, at = states // span, states % span + NO_FORK
        goes_on = (body.feature[nodes] >= 0) & np.where(at == NO_FORK, ~ends[nodes], to_leaves)
        node, fork = nodes[goes_on], at[goes_on]
        # These arrays are by this side's answer, the other one's answer, and node.
        own = said[:, None, None]
        other = np.where(apart[node], said[:, None], own)
        own, other = own & (other | ~own_raised[node]), other & (own | ~other_raised[node])
        forked = np.where((own != other) & forks[node] & (fork == NO_FORK), node, fork)
        children = np.where(own, body.yes[node], body.no[node]).astype(np.int64)
        states, following = np.unique(children * span + forked - NO_FORK, return_inverse=True)
        following = following.reshape(children.shape)
        answers, asked = np.nonzero(following[:, 0] != following[:, 1])

        rows = start + np.arange(len(nodes))
        second_rows = start + len(nodes) + np.arange(len(asked))
        start += len(nodes) + len(asked)
        following += start
        second = [node[asked], fork[asked], other_slots[body.feature[node[asked]]]]
        second += [*following[answers, :, asked].T]
        following[answers, 0, asked] = second_rows
        first = np.array([nodes, at, np.full(len(nodes), -1), rows, rows])
        first[2:, goes_on] = own_slots[body.feature[node]], *following[:, 0]
        levels += [first, np.array(second)]
    nodes, at, slots, yes, no = np.hstack(levels).astype(np.int32)
    by_set = np.flatnonzero(np.isin(nodes, list(body.categories)) & (slots >= 0))
    copy = Ensemble(
        np.arange(len(roots), dtype=np.int32),
        *(slots, body.threshold[nodes], body.missing_yes[nodes], yes, no),
        values=np.empty(0),
        base=np.empty(0),
        categories={int(row): body.categories[int(nodes[row])] for row in by_set},
    )
    return copy, nodes, at
