"""`verify`: a claim holds for all instances that meet the constraints, or here is why not."""

from __future__ import annotations

from xdsl.ir.formulas import negate
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.ir.spec import Task, Verify
from xdsl.protocol import Found
from xdsl.queries.points import present, readings, show
from xdsl.queries.solver import Solver
from xdsl.results.records import Answer, Outcome


def refutation(goal: Verify, premises: Problem) -> Problem:
    return premises if premises.contradictory else propagate(premises, negate(goal.claim))


def verify(task: Task, goal: Verify, premises: Problem, solver: Solver) -> Outcome:
    problem = refutation(goal, premises)
    if not isinstance(found := solver.check(problem), Found):
        return Outcome("holds" if isinstance(solver.check(premises), Found) else "infeasible")
    # Two instances are easiest to compare when they differ in no more than they must.
    first, *others = task.given
    pair = (first, others[0]) if others else None
    shown = present(task, problem, found.points(), solver, pair=pair, claims=[negate(goal.claim)])
    answer = Answer(
        instances=show(task.features, shown.points),
        predictions=readings(task, shown.evaluator),
        near_tie=shown.near_tie,
    )
    return Outcome("violated", (answer,))
