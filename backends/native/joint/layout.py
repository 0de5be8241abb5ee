"""Two instances as one, which has the first one's features and then the second one's own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.ir.domains import Box, Interval, Point

LEFT, RIGHT = SIDES = 0, 1


@dataclass(frozen=True, slots=True)
class Layout:
    """Which features the two sides hold apart, and at which of these one side is the greater.

    A `raised` side reads the greater of the two values. So every point stands for a pair that is
    in order, and no search has to keep it so.
    """

    count: int
    apart: tuple[int, ...] = ()
    raised: tuple[tuple[int, ...], tuple[int, ...]] = (), ()  # by side

    def slots(self, side: int) -> list[int]:
        """Where each feature of a side lies in the joint instance."""
        slots = list(range(self.count))
        if side == RIGHT:
            for slot, feature in enumerate(self.apart, self.count):
                slots[feature] = slot
        return slots

    def box(self, left: Box, right: Box) -> Box:
        """It has an empty domain if no pair fits the layout."""
        boxes = list(left), list(right)
        for side in SIDES:
            for feature in self.raised[side]:
                top = boxes[side][feature]
                assert isinstance(top, Interval)
                boxes[1 - side][feature] &= Interval(high=top.high, high_open=top.high_open)
        for feature in set(range(self.count)).difference(self.apart):
            boxes[LEFT][feature] &= right[feature]
        return (*boxes[LEFT], *(boxes[RIGHT][feature] for feature in self.apart))

    def points(self, joint: Point) -> list[Point]:
        points = [[joint[slot] for slot in self.slots(side)] for side in SIDES]
        for side in SIDES:
            for feature in self.raised[side]:
                points[side][feature] = max(point[feature] or 0 for point in points)
        return list(map(tuple, points))


def layout_of(left: Box, right: Box, ties: Mapping[int, Interval], ordered: bool) -> Layout:
    """It keeps each equality and, if `ordered`, the sign of a number's change."""
    apart: list[int] = []
    raised: tuple[list[int], list[int]] = [], []
    for feature, domain in enumerate(left):
        tie = ties.get(feature, Interval())
        if tie.low == tie.high == 0 or (domain.fixed and domain == right[feature]):
            continue
        apart.append(feature)
        if ordered and isinstance(domain, Interval) and (tie.low >= 0 or tie.high <= 0):
            raised[RIGHT if tie.low >= 0 else LEFT].append(feature)
    return Layout(len(left), tuple(apart), (tuple(raised[LEFT]), tuple(raised[RIGHT])))
