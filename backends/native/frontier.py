"""Best-first search over cases. It is kept between calls, so a new constraint only adds to it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import TypeAlias

from xdsl.errors import Refusal
from xdsl.ir.domains import Points
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Formula, Or
from xdsl.ir.models import Ensemble
from xdsl.ir.numbers import Bound
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.simplify import propagate
from xdsl.protocol import Deadline, Found, Optimum, OutOfTime, Refuted, Unbounded

from .boxes import Best, any_point
from .case import Case, broken
from .engines import Engines, Share, share_of
from .fan import Fan
from .refusals import COUPLING, ENGINE, MOST_ENGINE_CASES, SPLIT, Allowance, coupling
from .repairs import Repair, is_linear, repair
from .splits import by_alternatives, by_bounds, by_cut, by_halves, by_thresholds


@dataclass(slots=True)
class NextLeaf:
    """A tree's most promising untried leaf. Its bound stands for the later ones too."""

    fan: Fan
    leaf: int
    later: Iterator[tuple[float, int]]


@dataclass(slots=True)
class Unsolved:
    """A case that waits for its engine."""

    case: Case
    share: Share
    best: Best  # without the model


@dataclass(slots=True)
class Candidate:
    """The best points of a case if the `unchecked` constraints are left out."""

    case: Case
    points: Points
    unchecked: Sequence[Constraint]


@dataclass(slots=True)
class Divided:
    """Cases that wait under a bound which is better than that of their boxes."""

    cases: Sequence[Problem]


@dataclass(slots=True)
class Stuck:
    """A case that cannot be decided, which matters only if no other one is as good."""

    refusal: Refusal


Node: TypeAlias = NextLeaf | Unsolved | Candidate | Divided | Stuck


class Frontier:
    def __init__(
        self, problem: Problem, required: Sequence[Formula], engines: Engines, deadline: Deadline
    ) -> None:
        self._objective = problem.objective
        self._required = required  # it grows, and each node notes how much of it it has taken in
        self._engines = engines
        self._deadline = deadline
        # By bound, then attained before approached, then stuck last, then depth first.
        self._heap: list[tuple[Bound, bool, bool, int, int, Node]] = []
        self._order = count(0, -1)
        self._allowance = Allowance()
        self._add(problem, 0)

    def best(self) -> Optimum | Refuted | Unbounded:
        self._allowance = Allowance()
        heap = self._heap
        while heap:
            entry = bound, approached, _, _, taken, node = heappop(heap)
            try:
                self._deadline.check()
                if outcome := self._expand(node, bound, approached, taken):
                    return outcome
            except OutOfTime:
                heappush(heap, entry)
                return self._incumbent()
            except Refusal as refusal:
                if isinstance(node, Stuck | NextLeaf | Divided) or self._allowance.spent:
                    heappush(heap, entry)
                    raise
                self._push(Stuck(refusal), bound, approached, taken)
        return Refuted()

    def _push(self, node: Node, bound: Bound, approached: bool, taken: int) -> None:
        stuck = isinstance(node, Stuck)
        heappush(self._heap, (bound, approached, stuck, next(self._order), taken, node))

    def _add(self, problem: Problem, taken: int) -> None:
        self._allowance.spend(1, problem)
        if taken < len(self._required):
            problem = propagate(problem, *self._required[taken:])
            taken = len(self._required)
        if problem.contradictory:
            return
        case = Case(problem)
        if case.tree:
            fan = Fan(case)
            self._add_leaf(fan, fan.best_first(), taken)
            return
        share = share_of(problem, problem.objective) if case.calls else None
        if share and not case.aim.on_boxes:
            points = {name: any_point(box) for name, box in problem.boxes.items()}
            self._push(Unsolved(case, share, Best(-inf, True, points)), -inf, False, taken)
        elif best := case.relaxed():
            candidate = Candidate(case, best.points, problem.constraints)
            node = Unsolved(case, share, best) if share else candidate
            self._push(node, best.bound, not best.attained, taken)

    def _add_leaf(self, fan: Fan, leaves: Iterator[tuple[float, int]], taken: int) -> None:
        if first := next(leaves, None):
            self._push(NextLeaf(fan, first[1], leaves), first[0], False, taken)

    def _expand(
        self, node: Node, bound: Bound, approached: bool, taken: int
    ) -> Optimum | Unbounded | None:
        if isinstance(node, Stuck):
            raise node.refusal
        if isinstance(node, NextLeaf):
            self._add_leaf(node.fan, node.later, taken)
            self._add(node.fan.child(node.leaf), taken)
        elif isinstance(node, Divided):
            self._add_all(node.cases, taken)
        elif taken < len(self._required):
            self._add(node.case.problem, taken)
        elif isinstance(node, Unsolved):
            return self._solve(node, taken)
        elif node.unchecked and (failed := broken(node.unchecked, node.points)):
            self._split(node, failed, bound, taken)
        elif node.unchecked and isinstance(bound, float):
            # A ray is known to stay inside plain boxes only, so even what holds must be split away.
            if not (choices := [c for c in node.unchecked if isinstance(c.formula, Or)]):
                raise coupling(node.unchecked[0])
            self._split(node, choices, bound, taken)
        else:
            self._push(node, bound, approached, taken)
            return Unbounded() if isinstance(bound, float) else Optimum(node.points, bound)
        return None

    def _solve(self, node: Unsolved, taken: int) -> Optimum | None:
        case, share = node.case, node.share
        self._allowance.spend(ENGINE, case.problem)
        bound, attained, points = node.best
        if (objective := case.problem.objective) and objective.parts:
            match self._engines.minimize(share):
                case Refuted():
                    return None
                case Unbounded():
                    bound = -inf
                case Optimum(found, least, proved):
                    bound, points = max(bound, least), {**points, **found}
                    if not proved:
                        self._push(node, bound, False, taken)
                        return self._incumbent(Candidate(case, points, share.unseen))
                    attained = Evaluator(points).value(objective) == bound
        elif isinstance(checked := self._engines.session(share).check(), Found):
            points = {**points, **checked.points()}
        else:
            return None
        self._push(Candidate(case, points, share.unseen), bound, not attained, taken)
        return None

    def _split(
        self, node: Candidate, failed: Sequence[Constraint], bound: Bound, taken: int
    ) -> None:
        problem = node.case.problem
        self._allowance.spend(SPLIT, problem)
        cases = by_alternatives(problem, failed, node.points)
        if cases is None and node.case.calls and self._settled_by_budget(node, taken):
            return
        if cases is None:
            self._allowance.spend(COUPLING, problem)
            cases = by_bounds(problem, failed, node.points)
        if cases is None:
            cases = self._uncoupled(node, failed, bound, taken)
        self._add_all(cases, taken)

    def _uncoupled(
        self, node: Candidate, failed: Sequence[Constraint], bound: Bound, taken: int
    ) -> list[Problem]:
        """Splits until no model can tell what the broken constraints read, and then mends them."""
        case, problem = node.case, node.case.problem
        ensembles = [model.body for model, _ in case.calls if isinstance(model.body, Ensemble)]
        linear = [constraint for constraint in failed if is_linear(constraint.formula)]
        if len(ensembles) == len(case.calls) and linear and not isinstance(bound, float):
            if cases := by_thresholds(problem, linear, ensembles):
                return cases
            match repair(case, linear, node.unchecked, node.points, bound):
                case Repair(least, points) if points is not None:
                    reached = (
                        not problem.objective or Evaluator(points).value(problem.objective) == least
                    )
                    self._push(Candidate(case, points, ()), least, not reached, taken)
                    return []
                case Repair(least, _, cut) if cut is not None:
                    self._push(Divided(by_cut(problem, cut)), least, False, taken)
                    return []
                case Repair(least) if least == inf:
                    return []
        if (cases := by_halves(problem, failed, MOST_ENGINE_CASES if case.calls else inf)) is None:
            raise coupling(failed[0])
        return cases

    def _add_all(self, cases: Sequence[Problem], taken: int) -> None:
        for problem in reversed(cases):
            self._add(problem, taken)

    def _settled_by_budget(self, node: Candidate, taken: int) -> bool:
        """Whether the engine's cheapest points refute the case, or are points of it."""
        problem = node.case.problem
        for budget in node.case.budgets:
            if (share := share_of(problem, budget.formula.term)) is None:
                break
            cheapest = self._engines.minimize(share)
            if not isinstance(cheapest, Optimum) or budget.rules_out(cheapest.bound + budget.limit):
                return True
            points = {**node.points, **cheapest.points}
            if problem.objective is None and not broken(node.unchecked, points):
                self._push(Candidate(node.case, points, ()), 0, False, taken)
                return True
            self._deadline.check()
        return False

    def _incumbent(self, *latest: Candidate) -> Optimum:
        """The best points that are known to meet every constraint, now that time is up."""
        required = [Constraint(formula) for formula in self._required]
        nodes = [*latest, *(entry[-1] for entry in sorted(self._heap)[:100])]
        valid = [
            node.points
            for node in nodes
            if isinstance(node, Candidate) and not broken([*node.unchecked, *required], node.points)
        ]
        if not valid or (objective := self._objective) is None:
            raise OutOfTime
        points = min(valid, key=lambda points: Evaluator(points).value(objective))
        return Optimum(points, self._heap[0][0], proved=False)
