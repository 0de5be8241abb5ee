"""The arrays that the search reads and writes.

A *cell* is a run of one feature's values that no split divides. Cells are numbered through all
features, and a point is one cell for each. A *test* is a distinct split condition, stored as its
*flips*: the cells at which it changes side, starting from side 0.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.uint32]  # unsigned, which spares a check at each use
Flags: TypeAlias = NDArray[np.uint8]

# Columns of a table of splits, in which children come before their parents. A child is a row of
# the same table or, if negative, the complement of a leaf's node. SOURCE is the row it came from.
TEST, CHILD, ROOT, SOURCE = 0, 1, 3, 4
SPLIT_COLUMNS = 5

# Columns of the stack: a box's rows of splits, where it is cut, and the half to enter next.
BEGIN, END, FEATURE, CUT, UPPER, ENTERED = range(6)

WORTH_BITS = 46  # no sum of leaves reaches 2 ** WORTH_BITS
OPEN = np.iinfo(np.int32).max


class Tests(NamedTuple):
    cell_starts: Indices  # by feature
    features: Indices
    flip_starts: Indices
    flips: Indices
    leaves: Floats  # the ensemble's own values, by node


class Goal(NamedTuple):
    """Margins as whole numbers, rounded up: `surplus` plus the `worth` of each tree's leaf.

    A margin fails below 0 and holds from `doubt` up.
    """

    splits: Ints
    roots: Ints
    worth: Longs  # nodes × margins
    surplus: Longs
    doubt: Longs


class Costs(NamedTuple):
    """By cell. A point costs the sum of its `tolls` plus the greatest of its `peaks`.

    Neither falls as the gap grows. A cell with an infinite gap is out of bounds.
    """

    gaps: Floats
    tolls: Floats
    peaks: Floats


class Stack(NamedTuple):
    """The boxes from the root to the present one, each with the splits that it leaves undecided."""

    depth: Longs  # one number
    frames: Longs
    closed_at: Ints  # by cell: the depth at which it was ruled out, or OPEN
    settled: Longs  # by depth and margin: what the decided trees add up to
    rates: Floats  # by depth: the worth of a unit of cost
    blends: Floats  # by depth and margin: its share in the relaxation
    splits: Ints
    prices: Floats  # two for each split


class Findings(NamedTuple):
    budget: Floats  # one number: only points that cost less are wanted
    best: Indices  # the cheapest point that meets the goal
    trial: Indices
    read: Flags  # a bit for each feature that decided a split
    changed: Flags  # a bit for each feature whose cell in `best` has a gap
    leads: Longs  # by margin: how far the trial point is beyond doubt
    leaves: Longs  # by tree: where the trial point ends
    paths: Longs  # by tree: the features that it reads on the way, modulo 64
    moves: Longs  # trees, each with its leaf and path after a change
    blame: Floats  # by feature: how often of late a cut in it finished off a box


class Box(NamedTuple):
    """Scratch space for the present box. Its open cells are numbered again, by *rank*."""

    nearest: Indices  # by feature
    ranks: Indices  # by cell: how many open cells precede it
    cells: Indices  # by rank
    extras: Floats  # by rank: the toll beyond the nearest cell's
    least_below: Floats
    least_above: Floats
    sides: Ints  # by test: the nearest point's side, or -1 if not yet known
    crossings: Floats  # by test: the least extra toll on the other side
    spent: Floats  # by split: the least extra toll of getting there
    crossed: Longs  # by split: features that may count in `spent`, modulo 64
    ways: Ints  # by split
    moved: Ints  # by split: what stands for it in the narrower table
    highest: Longs  # by split
    at_nearest: Longs


class Relaxation(NamedTuple):
    """Scratch space for the bound. A *spot* stands for open cells that no undecided split parts."""

    features: Indices  # those with several spots
    spot_starts: Indices
    spot_of: Indices  # by rank
    parted: Flags  # by rank
    cells: Indices  # by spot
    extras: Floats
    steps: Floats  # by spot: how its earnings differ from the last one's, and 0 between uses
    income: Floats
    reached: Floats  # by spot: 1 if the chosen spot is this one or a later one
    usage: Floats  # the running mean of `reached`
    chosen: Indices  # by feature with several spots
    numbers: Ints  # by test: its number among the undecided ones, or -1
    flip_tests: Indices
    flip_spots: Indices
    flip_signs: Floats
    pulls: Floats  # by undecided test: what side 1 earns more than side 0
    truths: Floats  # by undecided test: the chosen point's side
    tests: Indices  # by split
    children: Indices  # two for each split: places in `values`
    values: Floats  # each split, then the leaves
    actual: Floats  # as `values`, but along the chosen spots' paths
    picks: Flags  # by split: its better side
    taken: Flags  # as `values`: whether it lies on its tree's best path
    slopes: Floats  # two for each split
    leads: Floats  # by margin: the running mean of its lead over the blend, on the chosen paths
    tallies: Floats  # by margin: its sum on the chosen paths


def new_stack(cells: int, margins: int, rows: int) -> Stack:
    depths = cells + 2  # each cut closes a cell
    stack = Stack(
        np.zeros(1, np.int64),
        np.empty((depths, ENTERED + 1), np.int64),
        np.empty(cells, np.int32),
        np.empty((depths, margins), np.int64),
        np.zeros(depths),
        np.empty((depths, margins)),
        np.empty((rows, SPLIT_COLUMNS), np.int32),
        np.empty(2 * rows),
    )
    stack.blends[0] = 1 / margins
    return stack


def new_findings(features: int, margins: int, trees: int) -> Findings:
    mask_bytes = features // 8 + 1
    return Findings(
        np.empty(1),
        np.empty(features, np.uint32),
        np.empty(features, np.uint32),
        np.empty(mask_bytes, np.uint8),
        np.empty(mask_bytes, np.uint8),
        np.empty(margins, np.int64),
        np.empty(trees, np.int64),
        np.empty(trees, np.int64),
        np.empty((trees, 3), np.int64),
        np.zeros(features),
    )


def new_scratch(tests: Tests, margins: int, splits: int) -> tuple[Box, Relaxation]:
    features, cells = len(tests.cell_starts), int(tests.cell_starts[-1]) + 1
    count, flips = len(tests.features), len(tests.flips)
    index, real, empty = np.uint32, np.float64, np.empty
    box = Box(
        nearest=empty(features, index),
        ranks=empty(cells, index),
        cells=empty(cells, index),
        extras=empty(cells, real),
        least_below=empty(cells, real),
        least_above=empty(cells, real),
        sides=empty(count, np.int32),
        crossings=empty(count, real),
        spent=empty(splits, real),
        crossed=empty(splits, np.int64),
        ways=empty(splits, np.int32),
        moved=empty(splits, np.int32),
        highest=empty(splits, np.int64),
        at_nearest=empty(splits, np.int64),
    )
    return box, Relaxation(
        features=empty(features, index),
        spot_starts=empty(features, index),
        spot_of=empty(cells, index),
        parted=empty(cells, np.uint8),
        cells=empty(cells, index),
        extras=empty(cells, real),
        steps=empty(cells, real),
        income=empty(cells, real),
        reached=empty(cells, real),
        usage=empty(cells, real),
        chosen=empty(features, index),
        numbers=empty(count, np.int32),
        flip_tests=empty(flips, index),
        flip_spots=empty(flips, index),
        flip_signs=empty(flips, real),
        pulls=empty(count, real),
        truths=empty(count, real),
        tests=empty(splits, index),
        children=empty(2 * splits, index),
        values=empty(3 * splits, real),
        actual=empty(3 * splits, real),
        picks=empty(splits, np.uint8),
        taken=empty(3 * splits, np.uint8),
        slopes=empty(2 * splits, real),
        leads=empty(margins, real),
        tallies=empty(margins, real),
    )
