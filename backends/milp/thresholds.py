"""The thresholds of one unknown, each with one binary that every tree and constraint shares.

The binaries pick a cell between two thresholds, so a split needs no epsilon.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from xdsl.ir.numbers import Bound, Number, divide
from xdsl.lowering.program import Assignment, Cut, Linear, Unknown, combine, just

ONE = Linear({}, 1)


class Threshold(NamedTuple):
    at: Number
    closed: bool  # `at` itself is below it


class Ladder:
    """Thresholds in rising order. A binary is 1 if the unknown is below its threshold.

    Each `Linear` that a method yields is at most 0.
    """

    def __init__(self, unknown: Unknown, binaries: dict[Threshold, Unknown]) -> None:
        self.unknown = unknown
        self.thresholds = sorted(binaries)
        self.binaries = [binaries[threshold] for threshold in self.thresholds]

    def order(self) -> Iterator[Linear]:
        return (Linear({lower: 1, higher: -1}) for lower, higher in pairwise(self.binaries))

    def cells(self, low: Bound, high: Bound) -> list[tuple[Bound, Bound]]:
        """The closure of each cell."""
        ends = [threshold.at for threshold in self.thresholds]
        starts = [end + (self.unknown.sort == "int") for end in ends]
        return list(zip([low, *starts], [*ends, high], strict=True))

    def by_cell(self, values: Sequence[Bound]) -> Linear | None:
        """The value that belongs to the cell in which the unknown lies, if all are finite."""
        finite = [value for value in values if not isinstance(value, float)]
        if len(finite) < len(values):
            return None
        steps = zip(self.binaries, pairwise(finite), strict=True)
        return Linear(
            {z: lower - higher for z, (lower, higher) in steps if lower != higher}, finite[-1]
        )

    def narrowed(
        self, cells: list[tuple[Bound, Bound]], margin: Number, kept: Number | None
    ) -> list[tuple[Bound, Bound]]:
        """Cells whose open ends have moved in by a margin, though not past `kept` or halfway."""
        if self.unknown.sort == "int" or not margin:
            return cells
        opens = [False, *(end for t in self.thresholds for end in (not t.closed, t.closed)), False]
        moved: list[tuple[Bound, Bound]] = []
        for (low, high), low_open, high_open in zip(cells, opens[::2], opens[1::2], strict=True):
            room = [margin, (high - low) * Fraction(1, 2)]
            if kept is not None and low < kept < high:
                room += [kept - low, high - kept]
            moved.append((low + min(room) * low_open, high - min(room) * high_open))
        return moved

    def implications(self, other: Ladder, row: Linear, strict: bool) -> Iterator[Linear]:
        """What `row ≤ 0`, over both unknowns, makes each threshold say of the other's."""
        mine, theirs = row.weights[self.unknown], row.weights[other.unknown]
        for (at, closed), binary in zip(self.thresholds, self.binaries, strict=True):
            premise = ONE - just(binary) if mine > 0 else just(binary)
            beyond = strict or closed == (mine > 0)
            if self.unknown.sort == "int" and mine > 0:
                at, beyond = at + 1, strict
            limit = divide(-row.constant - mine * at, theirs)
            if theirs > 0:
                index = bisect_left(other.thresholds, (limit, not beyond))
                if index < len(other.binaries):
                    yield premise - just(other.binaries[index])
            elif index := bisect_right(other.thresholds, (limit, beyond)):
                yield combine([(premise, 1), (just(other.binaries[index - 1]), 1)], -1)

    def floor(self, other: Unknown, rows: Sequence[Linear]) -> Iterator[Linear]:
        """The least that rows over both unknowns leave of `other` in each cell.

        This is what makes a distance tight: crossing a threshold costs even in the relaxation.
        """
        least: list[Bound] = []
        for low, high in self.cells(self.unknown.low, self.unknown.high):
            bounds = [other.low]
            for row in rows:
                mine, theirs = row.weights[self.unknown], row.weights[other]
                end = low if mine > 0 else high
                if theirs < 0 and not isinstance(end, float):
                    bounds.append(divide(mine * end + row.constant, -theirs))
            least.append(max(bounds))
        if (staircase := self.by_cell(least)) and staircase.weights:
            yield staircase - just(other)

    def assignment(self, value: Number) -> dict[Unknown, Number]:
        index = bisect_right(self.thresholds, (value, False))
        return {binary: int(i >= index) for i, binary in enumerate(self.binaries)}

    def walls(self, values: Assignment) -> Iterator[tuple[Linear, Cut]]:
        """The thresholds on both sides of the chosen cell, each with what is 1 when it holds."""
        index = sum(not values[binary] for binary in self.binaries)
        if index > 0:
            yield ONE - just(self.binaries[index - 1]), self._cut(index - 1, False)
        if index < len(self.binaries):
            yield just(self.binaries[index]), self._cut(index, True)

    def _cut(self, index: int, below: bool) -> Cut:
        return Cut(self.unknown, *self.thresholds[index], below)
