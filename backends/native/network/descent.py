"""Minimization: searches for ever cheaper points, within budgets that start small.

A small budget leaves few units unstable, so most of the work is done near the optimum.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from xdsl.ir.domains import Point, Points
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Sum
from xdsl.ir.numbers import Number, whole
from xdsl.protocol import GAP, Deadline, Optimum, OutOfTime, Refuted, allowed_gap

from ..target import Margin, Target
from .arrays import Floats, Goal
from .branching import BOX, DOUBT, FOUND, REFUTED, REJECT, RESUME
from .objectives import Effort, Score
from .search import ALWAYS, CLEAR, GRACE, Search, clearances, meets, reaching, too_close

SHARES = 1 / 16, 1 / 8, 1 / 4, 0.4, 0.6, 0.8  # of the first point's cost
REBOX = 0.9  # a budget that falls to this share is worth new bounds on the units
# Proving a score's exact value takes a split for each variable and an exact look at each tie.
# Beyond these many, a slight gap is allowed instead.
MOST_VARIABLES, MOST_TIES = 24, 500


def _gap(value: float) -> float:
    return GAP.numerator / GAP.denominator * max(1, abs(value))


class Way:
    """One alternative of the target. Its rows are its margins and then the objective's."""

    def __init__(self, aim: Score | Effort, margins: Sequence[Margin], deadline: Deadline) -> None:
        self.margins = margins = margins or (ALWAYS,)
        if isinstance(aim, Score):
            net, count = aim.encoding.circuit([*margins, aim.margin]), 1
        else:
            net, count = aim.encoding.circuit(margins, aim.rows), len(aim.rows.constants)
        self.aims = slice(len(margins), len(margins) + count)
        self.reaching = reaching(net, len(margins), count)
        self.search = Search(net, self.reaching, np.zeros(len(net.top)), deadline)
        self.sizes = net.size[len(net.concave) :]
        least, _, clear, price = self.reaching
        graded = np.isinf(least)
        clear = np.where(graded, clearances(net), clear)
        self.saving = Goal(least.copy(), graded, clear, price.copy())

    def candidate(self) -> Candidate:
        rows, count = self.search.rows(), len(self.margins)
        lead = float((rows[:count] / (self.sizes[:count] + 1e-300)).min())
        return Candidate(-float(rows[self.aims].min()), lead, self.search.point.copy(), self)


class Candidate(NamedTuple):
    value: float
    lead: float  # the least margin, as a share of its size
    amounts: Floats
    way: Way


class Descent:
    """`complete` adds the other instances to a point of the target's."""

    def __init__(
        self,
        aim: Score | Effort,
        objective: Sum,
        target: Target,
        complete: Callable[[Point], Points],
    ) -> None:
        self._aim, self._objective, self._target, self._complete = aim, objective, target, complete
        self._encoding = aim.encoding
        self._discrete = bool(aim.encoding.whole.all())
        self._ties = 0
        self._best: Candidate

    def minimize(self, deadline: Deadline) -> Optimum | Refuted:
        ways = [Way(self._aim, margins, deadline) for margins in self._target.alternatives]
        if (first := self._any_point(ways)) is None:
            return Refuted()
        self._best = first
        bound = floor = self._aim.least if isinstance(self._aim, Effort) else -inf
        limits = [floor + share * (first.value - floor) for share in SHARES if floor > -inf]
        try:
            for limit in (*limits, inf):
                for way in ways:
                    self._exhaust(way, limit)
                if self._budget() <= limit:
                    break
                bound = limit
        except OutOfTime:
            if bound == -inf:
                bound = -ways[0].search.ceiling(ways[0].aims.start)
            points = self._inside(self._best) or self._points(first.amounts)
            return Optimum(points, Fraction(bound - 1e-12 * abs(bound)), proved=False)
        if inside := self._inside(self._best):
            value = Evaluator(inside).value(self._objective)
            if value - (proved := self._proved_bound(value)) <= allowed_gap(value):
                return Optimum(inside, proved)
        raise too_close()

    def _any_point(self, ways: list[Way]) -> Candidate | None:
        """The best that local search finds, or else the first there is."""
        for quick in True, False:
            found = []
            for way in list(ways):
                outcome = way.search.check(0, partial(self._valid, way), quick)
                if outcome == REFUTED:
                    ways.remove(way)
                elif outcome in (FOUND, DOUBT):
                    found.append(way.candidate())
                    if not quick:
                        break
            if found:
                return min(found, key=lambda candidate: candidate.value)
        return None

    def _exhaust(self, way: Way, limit: float) -> None:
        """Take every better point, until none within the limit is left."""
        search, aim = way.search, self._aim
        search.goal, start, boxed = way.saving, BOX, inf
        while True:
            budget = min(limit, self._budget())
            way.saving.least[way.aims] = -budget
            if isinstance(aim, Effort):
                padded = budget + 1e-12 * (abs(budget) + abs(aim.least))
                if (spare := padded - aim.least) < 0:
                    return
                if spare < REBOX * boxed:
                    way.saving.price[:-1], way.saving.price[-1] = aim.prices, spare
                    search.confine(0.0, aim.limits(padded))
                    start, boxed = BOX, spare
            elif start == BOX:
                search.confine(0.0, aim.encoding.top)
            if (outcome := search.run(start)) == REFUTED:
                return
            candidate = way.candidate()
            start = RESUME if outcome == FOUND or self._better(candidate) else REJECT
            if start == RESUME:
                self._best = candidate

    def _better(self, doubtful: Candidate) -> bool:
        """Where values are continuous, a point on the boundary is moved inside only at the end."""
        if not self._step():
            if (doubtful.amounts == self._best.amounts).all():
                return False
            self._ties += 1
            new, old = (Evaluator(self._points(c.amounts)) for c in (doubtful, self._best))
            if new.value(self._objective) >= old.value(self._objective):
                return False
        elif doubtful.value > self._best.value - self._step() / 2:
            return False
        if self._discrete:
            return self._valid(doubtful.way, doubtful.amounts) is not None
        return doubtful.lead > -CLEAR

    def _step(self) -> float:
        """By how much a point must be better than the best to matter."""
        slight = 0.1 * _gap(self._best.value)
        if isinstance(self._aim, Score):
            few = len(self._encoding.top) <= MOST_VARIABLES and self._ties < MOST_TIES
            return 0.0 if self._discrete and few else slight
        return max(slight, 0.9 * float(self._aim.quantum))

    def _budget(self) -> float:
        """With no step, it is a little above the best value, so that ties come up as doubts."""
        way = self._best.way
        return self._best.value - (self._step() or -way.saving.clear[way.aims.start] / 2)

    def _proved_bound(self, value: Number) -> Number:
        if not self._step():
            return value
        bound: Number = Fraction(self._budget())
        if isinstance(self._aim, Effort):
            constant, quantum = self._aim.constant, self._aim.quantum
            if quantum:
                bound = constant - (constant - bound) // quantum * quantum
            return whole(max(bound, constant))
        return bound

    def _inside(self, best: Candidate) -> Points | None:
        """The point, moved as far into the target as the allowed gap pays for."""
        way, amounts, encoding = best.way, best.amounts, self._encoding
        if self._discrete or best.lead > 1e-4:
            return self._points(amounts)
        search = way.search
        search.goal, search.deadline = way.reaching, Deadline(GRACE)
        search.goal.least[way.aims] = -best.value - 0.8 * _gap(best.value)
        for movable in ~encoding.whole & (amounts > 0), ~encoding.whole:
            room = 1e-3 * movable
            search.confine(np.maximum(amounts - room, 0), np.minimum(amounts + room, encoding.top))
            if search.run(BOX) != REFUTED and (points := self._valid(way, search.point)):
                return points
        return self._valid(way, amounts)

    def _valid(self, way: Way, amounts: Floats) -> Points | None:
        point = self._encoding.point(amounts)
        return self._complete(point) if meets(self._target.model, way.margins, point) else None

    def _points(self, amounts: Floats) -> Points:
        return self._complete(self._encoding.point(amounts))
