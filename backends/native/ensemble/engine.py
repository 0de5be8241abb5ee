"""A session on one tree ensemble, one box and one target."""

from __future__ import annotations

from functools import cached_property, partial
from math import inf

import numpy as np

from xdsl.ir.domains import Point, Points
from xdsl.ir.formulas import BARE, Formula, Output, Sum
from xdsl.ir.models import Ensemble
from xdsl.ir.problem import Problem
from xdsl.protocol import Deadline, Found, Mask, Optimum, Refuted, Session

from ..cost import cost_of
from ..refusals import refusal
from ..target import Margin, Target
from .axes import sample
from .distances import Ruler
from .forest import forest_of
from .kernels.arrays import Costs, Indices
from .optimize import cheapest, lowest
from .search import Search, lead


def open_session(problem: Problem, target: Target, deadline: Deadline) -> Session:
    return EnsembleSession(problem, target, deadline)


class EnsembleSession(Session):
    def __init__(self, problem: Problem, target: Target, deadline: Deadline) -> None:
        assert isinstance(target.model.body, Ensemble)
        self._problem, self._target, self._deadline = problem, target, deadline
        self._box = problem.boxes[target.instance]
        self._forest = forest_of(target.model.body, self._box)
        self._region = self._forest.region(self._box)
        self._anchor = problem.anchor if target.instance == BARE else None
        self._cores: dict[Search, Mask] = {}  # the latest refutation of each alternative
        self._found: Found | None = None
        self._refuted: Mask = 0  # the pins of the latest refutation

    def check(self, pinned: Mask = 0) -> Found | Refuted:
        if self._anchor is None:
            pinned = 0
        if self._found is not None and not self._found.changed & pinned:
            return self._found
        # Algorithm 1 only ever frees more than was refuted, and has no use for fewer changes.
        tidy = not self._refuted or bool(pinned & ~self._refuted)
        core = 0
        for search in self._searches:
            if self._cores.get(search, -1) & ~pinned:
                for cells in search.run(self._free_costs, inf, pinned, tidy):
                    changed = 0 if self._anchor is None else search.changed
                    self._found = Found(partial(self._points_in, cells), changed)
                    return self._found
                self._cores[search] = search.read & pinned
            core |= self._cores[search]
        self._refuted = pinned
        return Refuted(core)

    def minimize(self) -> Optimum | Refuted:
        objective = self._problem.objective
        assert objective is not None
        if all(isinstance(term, Output) for term, _ in objective.parts):
            return self._least_score(objective)
        return self._closest(objective)

    def require(self, formula: Formula) -> None:
        raise refusal("cannot add a constraint to a search of an ensemble")

    @cached_property
    def _searches(self) -> list[Search]:
        alternatives = self._target.alternatives
        return [Search(self._forest, margins, self._deadline) for margins in alternatives]

    @cached_property
    def _free_costs(self) -> Costs:
        """Every cell of the box is free, and the gaps count cells from the anchor's."""
        forest = self._forest
        gaps = np.arange(float(forest.starts[-1]))
        if self._anchor is not None:
            homes = [a.cell_of(value) for a, value in zip(forest.axes, self._anchor, strict=True)]
            gaps = np.abs(gaps - (forest.tests.cell_starts[:-1] + homes).repeat(forest.sizes))
        free = np.zeros(len(gaps))
        return Costs(gaps + self._region.barriers, free, free)

    def _closest(self, objective: Sum) -> Optimum | Refuted:
        cost, instance = cost_of(objective, len(self._box)), self._target.instance
        other = self._problem.boxes[cost.right if cost.left == instance else cost.left]
        if (cost.left == instance) == (cost.right == instance) or not all(d.fixed for d in other):
            raise refusal("measures an ensemble's input from a fixed instance")
        ruler = Ruler(self._forest, self._region, cost, tuple(domain.pick() for domain in other))
        if (best := cheapest(self._searches, ruler.costs())) is None:
            return Refuted()
        point, infimum = ruler.closest(best.cells)
        if best.bound is None:
            return Optimum(self._with_others(point), infimum, lean=best.lean)
        return Optimum(self._with_others(point), cost.constant + best.bound, proved=False)

    def _least_score(self, objective: Sum) -> Optimum | Refuted:
        target, forest = self._target, self._forest
        weights = tuple(
            (term.index, weight)
            for term, weight in objective.parts
            if isinstance(term, Output)
            if term.model is target.model and term.instance == target.instance
        )
        if len(weights) < len(objective.parts):
            raise refusal("takes one ensemble on one open instance")
        score = Margin(weights, objective.constant, strict=False)
        best = lowest(forest, target.alternatives, self._free_costs, score, self._deadline)
        if best is None:
            return Refuted()
        points = self._points_in(best.cells)
        if best.bound is None:
            return Optimum(points, lead(score, forest.outputs(best.cells)))
        return Optimum(points, best.bound, proved=False)

    def _points_in(self, cells: Indices) -> Points:
        """The anchor's own values where its cells were kept."""
        forest, anchor = self._forest, self._anchor
        point = (
            anchor[feature]
            if anchor and cell == forest.axes[feature].cell_of(anchor[feature])
            else sample(self._region.members[feature](cell))
            for feature, cell in enumerate(forest.local(cells))
        )
        return self._with_others(tuple(point))

    def _with_others(self, point: Point) -> Points:
        """Any other instance is unconstrained."""
        known = {self._target.instance: point}
        if self._problem.anchor is not None:
            known.setdefault(BARE, self._problem.anchor)
        return {
            name: known[name] if name in known else tuple(domain.pick() for domain in box)
            for name, box in self._problem.boxes.items()
        }
