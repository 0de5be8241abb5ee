"""A union of regions, kept so that none lies inside another and no two make one box."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.ir.domains import Points
from xdsl.protocol import Deadline
from xdsl.regions.boxes import joined, outermost
from xdsl.regions.cells import Cell, Values
from xdsl.regions.oracle import Oracle, point_outside

MANY = 4  # cells, beyond which a region forgets what it was made of


@dataclass(slots=True, eq=False)
class Region:
    cell: Cell
    sources: tuple[Cell, ...]  # the cells that it was made of, or the first MANY + 1 of them
    points: Points | None = None  # of the problem, in the first source
    samples: list[Values] = field(default_factory=list)  # points of it, which spare the solver
    compared: bool = False


class Union:
    def __init__(self, oracle: Oracle, deadline: Deadline) -> None:
        self._deadline = deadline
        self._oracle = oracle
        self.regions: list[Region] = []

    def tidy(self) -> None:
        """If time runs out, the union is the same and only less tidy."""
        while self.regions:
            self.regions = [self.regions[i] for i in outermost([r.cell for r in self.regions])]
            wholes = joined([region.cell for region in self.regions])
            self.regions = [self._made_of(cell, parts) for cell, parts in wholes]
            if all(len(parts) == 1 for _, parts in wholes):
                break
        if any(region.cell.rows for region in self.regions):
            self._drop_inner()

    def _made_of(self, cell: Cell, positions: list[int]) -> Region:
        parts = [self.regions[position] for position in positions[: MANY + 1]]
        if len(parts) == 1:
            return parts[0]
        sources = tuple(source for part in parts for source in part.sources)
        return Region(cell, sources[: MANY + 1], parts[0].points, parts[0].samples)

    def _drop_inner(self) -> None:
        for inner in self.regions[::-1]:
            self._deadline.check()
            outers = (
                r for r in self.regions if r is not inner and not (r.compared and inner.compared)
            )
            if any(self._within(inner, outer.cell) for outer in outers):
                self.regions.remove(inner)
        for region in self.regions:
            region.compared = True

    def _within(self, inner: Region, outer: Cell) -> bool:
        if not (inner.cell.rows or outer.rows):  # `outermost` has seen to boxes
            return False
        if not inner.samples and not inner.cell.rows:
            inner.samples.append({var: domain.pick() for var, domain in inner.cell.box.items()})
        if not all(map(outer.holds, inner.samples)):
            return False
        if (sample := point_outside(inner.cell, outer, self._oracle)) is None:
            return True
        inner.samples.append(sample)
        return False
