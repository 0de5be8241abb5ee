"""A case split into one for each leaf of a tree."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

import numpy as np

from xdsl.errors import Span
from xdsl.ir.domains import Box, narrowed
from xdsl.ir.formulas import And, Compare, Formula, Or, Output, Predicts, Sum, about, calls_in, walk
from xdsl.ir.models import Model
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.simplify import propagate

from .case import Case
from .cost import Cost
from .leaves import HUGE, SLACK, Flags, Floats, above, below, leaves_of
from .prices import prices_of
from .ties import mirrored, reach


def sole_call(formula: Formula) -> tuple[Model, str] | None:
    """The model and the instance, if the formula reads nothing but what that one call gives."""
    if isinstance(formula, Predicts):
        return formula.model, formula.instance
    calls = calls_alone(formula)
    return calls[0] if len(calls) == 1 else None


def calls_alone(formula: Formula) -> tuple[tuple[Model, str], ...]:
    """Its calls, if the formula reads nothing but what they give."""
    alone = all(isinstance(n, And | Or | Compare | Sum | Output | Predicts) for n in walk(formula))
    return calls_in(formula) if alone else ()


class Fan:
    def __init__(self, case: Case) -> None:
        assert case.tree is not None
        self.case = case
        model, self.instance = case.tree
        self.leaves = leaves_of(model, case.problem.features)
        self.box = self._reachable_box()
        self.others: list[Constraint] = []  # those that the choice of a leaf may not settle
        self.span: Span | None = None  # of a constraint that calls the tree
        self.wanted: Flags = np.ones(len(self.leaves.paths), dtype=np.bool_)
        for constraint in case.problem.constraints:
            if sole_call(constraint.formula) == case.tree:
                self.wanted &= self.leaves.allowed(constraint.formula, self.instance)
                self.span = constraint.span
            else:
                self.others.append(constraint)
        for budget in case.budgets:
            self.wanted &= self._costs(budget.cost) <= above(budget.limit)

    def _reachable_box(self) -> Box:
        """The instance's box, narrowed by its ties to the other one."""
        boxes, cost = self.case.problem.boxes, self.case.cost
        box = boxes[self.instance]
        if cost and self.instance in (cost.left, cost.right):
            forward = self.instance == cost.right
            other = boxes[cost.left if forward else cost.right]
            for feature, tie in self.case.ties.items():
                domain = reach(other[feature], tie if forward else mirrored(tie), box[feature])
                box = narrowed(box, feature, domain)
        return box

    def reachable(self) -> Flags:
        """The wanted leaves whose boxes meet the instance's."""
        flags = self.wanted & (not any(domain.empty for domain in self.box))
        for feature in self.leaves.used:
            flags &= self.leaves.meets(feature, self.box[feature])
        return flags

    def child(self, leaf: int) -> Problem:
        problem, path = self.case.problem, self.leaves.paths[leaf]
        boxes = {**problem.boxes, self.instance: self.leaves.narrow(self.box, leaf)}
        rest = (Constraint(about(self.instance, condition), self.span) for condition in path.rest)
        constraints = (*self.others, *rest)
        child = Problem(problem.features, boxes, constraints, problem.objective, problem.anchor)
        if not constraints and self.case.aim.on_boxes:
            return child
        return propagate(child, leaves={(self.leaves.model, self.instance): path.leaf})

    def best_first(self) -> Iterator[tuple[float, int]]:
        """The reachable leaves, each with a lower bound on the objective there, least first."""
        leaves = np.flatnonzero(self.reachable())
        bounds = self._bounds()[leaves]
        for _ in range(len(leaves)):
            best = bounds.argmin()  # few are ever asked for, so sorting would cost more
            bound = float(bounds[best])
            yield -inf if bound < -(HUGE**0.5) else bound, int(leaves[best])
            bounds[best] = inf

    def _bounds(self) -> Floats:
        aim, boxes = self.case.aim, self.case.problem.boxes
        bounds = self._costs(aim.cost) if aim.cost else np.zeros(len(self.wanted))
        read = {(output.model, output.instance) for output, _ in aim.outputs}
        if not aim.understood or read - {self.case.tree}:
            return bounds - inf
        terms = [float(w) * self.leaves.outputs(output.index) for output, w in aim.outputs]
        for (instance, feature), weight in aim.linear:
            domain = boxes[instance][feature]
            ends = np.full_like(bounds, below(domain.low) if weight > 0 else above(domain.high))
            if instance == self.instance:
                axis = self.leaves.axis(feature)
                ends = np.maximum(ends, axis.low) if weight > 0 else np.minimum(ends, axis.high)
            terms.append(float(weight) * ends)
        if aim.constant:
            terms.append(np.full_like(bounds, float(aim.constant)))
        if terms:
            addends = np.array([bounds, *terms])
            bounds = addends.sum(axis=0) - np.abs(addends).sum(axis=0) * (SLACK * len(terms))
        return bounds

    def _costs(self, cost: Cost) -> Floats:
        """A lower bound on the cost at each leaf."""
        if self.instance not in (cost.left, cost.right):
            return np.zeros(len(self.wanted))
        other = self.case.problem.boxes[cost.left if self.instance == cost.right else cost.right]
        return prices_of(self.leaves, cost).between(self.box, other)
