"""The arrays that the kernels work on, and the loops that they share.

Nodes are numbered: first the variables, then the hidden units, then the rows, which are what a
search constrains. *Sources* are the variables and units, and *sums* the units and rows, so sum t is
node `variables + t`.

Kernels allocate nothing and use only loops, so that they run both as they are and compiled.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Bits: TypeAlias = NDArray[np.uint8]  # a set of features, eight to a byte


class Circuit(NamedTuple):
    """A network over variables that run from 0 to `top`, with rows in place of its last layer."""

    into: Floats  # sums × sources
    outof: Floats  # its transpose
    bias: Floats
    size: Floats  # bounds each sum's terms, added without their signs
    roundoff: float  # of a size, the most that all rounding can add up to
    reads: Ints  # sums × 2: the range of sources that each one reads
    feeds: Ints  # the first sum that each source feeds
    concave: Flags  # units that no row gains from, which need no branching
    starts: Ints  # each feature's first variable, and then their count
    leads: Flags  # variables that begin a move; a feature makes one move at most
    whole: Flags
    top: Floats


class Goal(NamedTuple):
    """Every row is at least `least`. A point's score is its least lead in the `graded` rows."""

    least: Floats  # -inf for a row that plays no part
    graded: Flags
    clear: Floats  # the lead at which rounding cannot matter
    price: Floats  # of each variable, and then the budget that the rows imply for their total


# A cell is a part of the search space with a linear bound on it, as a table with these rows. Each
# sum has a column, with its range and its terms in the bound. The next column holds the TOTAL of
# the bound without the units' share, how many ranges of variables MISS the box, and how many there
# are (CUTS). Those ranges follow, each with its VARIABLE.
LOW, HIGH, WEIGHT, SLOPE = range(4)
MISS, CUTS, TOTAL, VARIABLE = 0, 1, 2, 2
# The entries of `Proof.counts`.
OPEN, KEPT, UPDATES, PINNING, CLIMBS, COUNTS = range(6)


class Proof(NamedTuple):
    """A box, and cells that cover it."""

    low: Floats  # for each node
    high: Floats
    cells: Floats
    stack: Ints  # the open cells, and above them the spare ones if none are kept
    counts: Ints
    inner: Floats  # LOW and HIGH of the variables, in the box and the cell at hand
    weights: Floats  # for each source


class Probe(NamedTuple):
    """Points, as values of the variables followed by the inputs that these give each sum."""

    best: Floats
    trial: Floats
    anchor: Floats
    nodes: Floats  # the sums at the point last scored
    moved: Floats
    pinned: Bits
    boxed: Bits  # the pins of the proof's box
    changed: Bits


# The entries of `Tableau.counts`. No columns means that there is no tableau for the box yet.
# PIVOTS counts from its making, STEPS within the solve at hand, and WORK is what is left to spend.
ROWS, COLUMNS, PIVOTS, STEPS, WORK = range(5)
ABSENT = 1 << 40


class Tableau(NamedTuple):
    """A linear program in bounded unknowns, with each basic one as a sum of the nonbasic ones."""

    entries: Floats
    counts: Ints
    basic: Ints
    nonbasic: Ints
    place: Ints  # for each unknown: its row, the complement of its column, or ABSENT
    items: Ints  # with `keys` and `loads`, the input of `crossing`
    keys: Floats
    loads: Floats
    value: Floats
    lower: Floats
    upper: Floats
    reduced: Floats  # the objective, to be maximized, by column
    norms: Floats  # Devex estimates, by row
    scales: Floats  # by which each row of the circuit is divided
    forms: Floats  # each sum by column, and then its constant


def has(features: Bits, feature: int) -> bool:
    return bool(features[feature >> 3] >> (feature & 7) & 1)


def add_scaled(total: Floats, addend: Floats, factor: float) -> None:
    for i in range(len(addend)):
        total[i] += factor * addend[i]


def copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


def fill(target: Floats, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


def crossing(lp: Tableau, count: int, need: float) -> int:
    """The position of the item at which the loads, in order of key, add up to `need`, or -1.

    A quickselect over the first `count` items. It leaves those of smaller key before that one.
    """
    keys, loads, items = lp.keys, lp.loads, lp.items
    start, end = 0, count
    while start < end:
        middle, last = (start + end) >> 1, end - 1
        pivot, items[middle] = items[middle], items[last]
        key, split, load = keys[pivot], start, 0.0
        for i in range(start, last):
            item = items[i]
            smaller = keys[item] < key
            items[i], items[split] = items[split], item
            load += loads[item] * smaller
            split += smaller
        items[last] = items[split]
        items[split] = pivot
        if load >= need and split > start:
            end = split
        elif load + loads[pivot] >= need:
            return split
        else:
            need -= load + loads[pivot]
            start = split + 1
    return start - 1 if start > 0 and end < count else -1
