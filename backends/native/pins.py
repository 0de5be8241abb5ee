"""Checks under pins. The cases do not depend on the pins, so each is worked out once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from xdsl.ir.domains import Points
from xdsl.ir.formulas import BARE
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.protocol import Deadline, Found, Mask, Optimum, Refuted, differing, members

from .boxes import any_point, point_near
from .case import Case, broken
from .engines import Engines, Share, share_of
from .fan import Fan
from .frontier import Frontier
from .leaves import Flags
from .refusals import SPLIT, Allowance
from .splits import by_alternatives


def _bits(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


class Cell:
    """A case, and its point that keeps the most of the anchor."""

    def __init__(self, problem: Problem) -> None:
        assert problem.anchor is not None
        self.case = Case(problem)
        self.anchor = problem.anchor
        pairs = zip(self.anchor, problem.boxes[BARE], strict=True)
        self.changed: Mask = sum(1 << i for i, (pin, own) in enumerate(pairs) if pin not in own)
        self.parts: list[Cell] | None = None  # once it has been split

    def points(self) -> Points:
        return {
            name: point_near(self.anchor, box) if name == BARE else any_point(box)
            for name, box in self.case.problem.boxes.items()
        }

    @cached_property
    def share(self) -> Share | None:
        return share_of(self.case.problem, None) if self.case.calls else None

    @cached_property
    def rivals(self) -> Rivals:
        return Rivals(self)


class Rivals:
    """The leaves that a cell's tree may reach, as bits. Pins that hit them all refute the cell."""

    def __init__(self, cell: Cell) -> None:
        self.fan = fan = Fan(cell.case)
        self.all = _bits(fan.reachable())
        self.keeping: list[tuple[Mask, int]] = []  # a feature, and the leaves that allow its pin
        if fan.instance == BARE:
            for feature in fan.leaves.used:
                pin = fan.box[feature].only(cell.anchor[feature])
                self.keeping.append((1 << feature, _bits(fan.leaves.meets(feature, pin))))
        self.decisive = fan.leaves.plain and not fan.others
        self._cells: dict[int, Cell | None] = {}

    def under(self, pinned: Mask) -> tuple[int, Mask]:
        """The leaves that the pins allow, and the pins that it takes to rule out the others."""
        alive, core = self.all, 0
        # Algorithm 1 drops early features first, so a core of late ones saves it the most checks.
        for feature, leaves in reversed(self.keeping):
            if pinned & feature and (fewer := alive & leaves) != alive:
                alive, core = fewer, core | feature
        return alive, core

    def nearest(self, alive: int) -> tuple[int, Mask]:
        """One of these leaves whose changes include no other one's, and those changes."""
        changed = 0
        for feature, leaves in self.keeping:
            if fewer := alive & leaves:
                alive = fewer
            else:
                changed |= feature
        return alive.bit_length() - 1, changed

    def cell(self, leaf: int) -> Cell | None:
        if leaf not in self._cells:
            problem = self.fan.child(leaf)
            self._cells[leaf] = None if problem.contradictory else Cell(problem)
        return self._cells[leaf]

    def cells(self, alive: int) -> Iterator[Cell]:
        while alive:
            leaf, _ = self.nearest(alive)
            alive ^= 1 << leaf
            if cell := self.cell(leaf):
                yield cell


class Pins:
    def __init__(self, problem: Problem, engines: Engines, deadline: Deadline) -> None:
        self._roots = [] if problem.contradictory else [Cell(replace(problem, objective=None))]
        self._engines = engines
        self._deadline = deadline

    def check(self, pinned: Mask) -> Found | Refuted:
        core = 0
        allowance = Allowance()
        coupled: list[Cell] = []
        stack: list[Iterator[Cell]] = [iter(self._roots)]
        while stack:
            if (cell := next(stack[-1], None)) is None:
                stack.pop()
                continue
            self._deadline.check()
            allowance.spend(1, cell.case.problem)
            if clash := cell.changed & pinned:
                core |= 0 if clash & core else 1 << (clash.bit_length() - 1)
            elif cell.parts is not None:
                stack.append(iter(cell.parts))
            elif cell.case.tree:
                alive, hitting = cell.rivals.under(pinned)
                if alive and cell.rivals.decisive:
                    return _found_at_leaf(cell, alive)
                core |= hitting
                stack.append(cell.rivals.cells(alive))
            elif isinstance(outcome := self._try(cell, pinned), Found):
                return outcome
            elif outcome:
                core |= outcome.core
            elif cell.parts is None:
                coupled.append(cell)
            else:
                allowance.spend(SPLIT, cell.case.problem)
                stack.append(iter(cell.parts))
        return self._settle(coupled, pinned) if coupled else Refuted(core)

    def _try(self, cell: Cell, pinned: Mask) -> Found | Refuted | None:
        """None if the point breaks a constraint. The cell is then split, if it can be."""
        problem = cell.case.problem
        found, unchecked = Found(cell.points, cell.changed), problem.constraints
        if share := cell.share:
            bare = share.target.instance == BARE
            inner = self._engines.session(share).check(pinned if bare else 0)
            if isinstance(inner, Refuted):
                return inner
            points = inner.points
            found = Found(lambda: {**cell.points(), **points()}, cell.changed | inner.changed)
            unchecked = share.unseen
        if not unchecked or not (failed := broken(unchecked, found.points())):
            return found
        if (cases := by_alternatives(problem, failed, found.points())) is not None:
            cell.parts = [Cell(case) for case in cases if not case.contradictory]
        return None

    def _settle(self, cells: list[Cell], pinned: Mask) -> Found | Refuted:
        """With the pins as values, a constraint that couples features may become a mere bound."""
        for cell in cells:
            problem = cell.case.problem
            box = list(problem.boxes[BARE])
            for feature in members(pinned):
                box[feature] = box[feature].only(cell.anchor[feature])
            boxes = {**problem.boxes, BARE: tuple(box)}
            fixed = propagate(Problem(problem.features, boxes, problem.constraints))
            outcome = Frontier(fixed, (), self._engines, self._deadline).best()
            if isinstance(outcome, Optimum):
                break
        else:
            return Refuted(pinned)
        return Found(lambda: outcome.points, differing(outcome.points[BARE], cell.anchor))


def _found_at_leaf(cell: Cell, alive: int) -> Found:
    leaf, changed = cell.rivals.nearest(alive)
    return Found(lambda: Cell(cell.rivals.fan.child(leaf)).points(), cell.changed | changed)
