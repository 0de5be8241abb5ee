"""One case of a problem, and the best that its boxes and ties allow."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, lru_cache

from xdsl.ir.domains import Boxes, Interval, Points
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Distance, Formula, calls_in, scaled
from xdsl.ir.models import DecisionTree, Model
from xdsl.ir.numbers import Bound
from xdsl.ir.problem import Constraint, Problem

from .aim import aim_of
from .boxes import Best, any_point, closest_points, extremes, quanta_of
from .budgets import Budget, budget_of
from .cost import Cost, cost_of
from .refusals import refusal
from .ties import tied, ties_between


class Case:
    """A propagated problem, with its constraints sorted by kind."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        count = len(problem.features)
        self.aim = aim_of(problem.objective, count)
        self.budgets: list[Budget] = []
        self.ties: dict[int, Interval] = {}
        self.calls: tuple[tuple[Model, str], ...] = ()
        self.cost = self.aim.cost  # its two instances are kept as close as they can be
        if problem.objective and not self.aim.on_boxes:
            self.calls = calls_in(problem.objective)
        if formulas := problem.formulas:
            self.calls = tuple(dict.fromkeys(self.calls + calls_in(*formulas)))
            self.budgets = [b for formula in formulas if (b := budget_of(formula, count))]
            self.cost = self.cost or self._pairing(formulas)
            if self.cost:
                self.ties = ties_between(self.cost.left, self.cost.right, formulas, problem.boxes)

    def _pairing(self, formulas: Iterable[Formula]) -> Cost | None:
        """A cost between the two instances that constraints tie, where the objective has none."""
        if self.budgets:
            return self.budgets[0].cost
        for formula in formulas:
            if tie := tied(formula, self.problem.boxes):
                return _free_cost(tie[0].instance, tie[1].instance, len(self.problem.features))
        return None

    @cached_property
    def tree(self) -> tuple[Model, str] | None:
        """The next tree whose leaf is still to be chosen."""
        return next((call for call in self.calls if isinstance(call[0].body, DecisionTree)), None)

    def relaxed(self) -> Best | None:
        """The optimum under boxes and ties alone. None if these or a budget rule the case out."""
        aim, boxes = self.aim, self.problem.boxes
        if not aim.on_boxes:
            raise refusal("minimizes only distances between two instances, or a linear term")
        bound: Bound = aim.constant
        attained, points = True, {}
        if self.cost:
            if not (pair := self._closest(self.cost, boxes)) or self._over_budget():
                return None
            points = dict(pair.points)
            if aim.cost:
                bound, attained = pair.bound + bound if bound else pair.bound, pair.attained
        if aim.linear:
            least, attained, boxes = extremes(aim.linear, boxes)
            bound += least
            points = dict(p.points) if self.cost and (p := self._closest(self.cost, boxes)) else {}
        for instance, box in boxes.items():
            if instance not in points:
                points[instance] = any_point(box)
        return Best(bound, attained, points)

    def _closest(self, cost: Cost, boxes: Boxes) -> Best | None:
        ties = self.ties
        if cost is not self.cost:
            ties = ties_between(cost.left, cost.right, self.problem.formulas, boxes)
        quanta = quanta_of(cost, *[budget.cost for budget in self.budgets])
        return closest_points(cost, boxes, ties, quanta)

    def _over_budget(self) -> bool:
        for budget in self.budgets:
            least = self._closest(budget.cost, self.problem.boxes)
            if not least or budget.rules_out(least.bound, least.attained):
                return True
        return False


def broken(constraints: Iterable[Constraint], points: Points) -> list[Constraint]:
    holds = Evaluator(points).holds
    return [constraint for constraint in constraints if not holds(constraint.formula)]


@lru_cache(maxsize=64)
def _free_cost(left: str, right: str, feature_count: int) -> Cost:
    return cost_of(scaled(Distance("l0", left, right, (), ())), feature_count)
