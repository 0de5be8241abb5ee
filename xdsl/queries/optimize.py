"""`minimize` and `maximize`: the optimum, and further answers that differ from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from xdsl.errors import XplError
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Formula, Same, Var, any_of, instances_in, renaming
from xdsl.ir.numbers import Bound, plain
from xdsl.ir.paths import Route, cross, tree_calls
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.ir.spec import EARLIER, Optimize, Status, Task
from xdsl.protocol import Optimum, OutOfTime, Unbounded
from xdsl.queries.points import Presented, present, readings, show, sigmoid
from xdsl.queries.posing import fixed_box
from xdsl.queries.rounding import changed_between
from xdsl.queries.solver import Solver
from xdsl.results.conditions import path_rule
from xdsl.results.records import Answer, Outcome


def optimize(task: Task, goal: Optimize, problem: Problem, solver: Solver) -> Outcome:
    if goal.distinct == "rule":
        return _best_of_each_path(task, goal, problem, solver)
    answers: list[Answer] = []
    claims: list[Formula] = []
    try:
        while True:
            optimum = solver.minimize(problem)
            if isinstance(optimum, Unbounded):
                return Outcome("unbounded")
            if not isinstance(optimum, Optimum):
                return Outcome("solved" if answers else "infeasible", tuple(answers))
            shown = _present(task, goal, problem, optimum, solver, claims)
            answers.append(_answer(task, goal, shown))
            if not optimum.proved:
                raise OutOfTime
            if len(answers) == task.query.limit:
                more = goal.distinct != "features" or bool(answers[-1].changes)
                return Outcome("solved", tuple(answers), more)
            problem, differs = _unlike(shown, f"{EARLIER} {len(answers)}", task, goal, problem)
            claims.append(differs)
    except OutOfTime:
        return Outcome("timeout", tuple(answers), more=True)


def _unlike(
    shown: Presented, name: str, task: Task, goal: Optimize, problem: Problem
) -> tuple[Problem, Formula]:
    """The problem of the next answer, and what sets that apart from this one."""
    if isinstance(goal.distinct, str):
        left, right = goal.pair or ("", "")
        differs = any_of(Same(Var(left, i), Var(right, i)) for i in _changed(goal, shown))
        return propagate(problem, differs), differs
    compared = [other for other in instances_in(goal.distinct) if other != EARLIER]
    varying = max(compared, key=lambda other: len(task.given[other]) < len(task.features))
    differs = renaming(EARLIER, name).formula(goal.distinct)
    if Evaluator({**shown.points, name: shown.points[varying]}).holds(differs):
        cause = "the `distinct` formula holds between an answer and itself"
        raise XplError(cause, hint="make it rule that out, as `l1(CE, earlier) >= 0.1` does")
    boxes = {**problem.boxes, name: fixed_box(task.features, shown.points[varying])}
    return propagate(replace(problem, boxes=boxes), differs), differs


def _best_of_each_path(task: Task, goal: Optimize, problem: Problem, solver: Solver) -> Outcome:
    optima: list[tuple[Optimum, Problem, Sequence[Route]]] = []
    finished = True
    try:
        for case, routes in cross(problem, tree_calls(problem)):
            optimum = solver.minimize(case)
            if isinstance(optimum, Unbounded):
                return Outcome("unbounded")
            if isinstance(optimum, Optimum):
                optima.append((optimum, case, routes))
                finished &= optimum.proved
    except OutOfTime:
        finished = False
    optima.sort(key=lambda found: float(found[0].bound))
    answers = tuple(
        _answer(task, goal, _present(task, goal, case, optimum, solver), routes)
        for optimum, case, routes in optima[: task.query.limit]
    )
    status: Status = "timeout" if not finished else "solved" if answers else "infeasible"
    return Outcome(status, answers, more=not finished or len(answers) < len(optima))


def _present(
    task: Task,
    goal: Optimize,
    problem: Problem,
    optimum: Optimum,
    solver: Solver,
    claims: Sequence[Formula] = (),
) -> Presented:
    points, bound, lean = optimum.points, optimum.bound, optimum.lean
    return present(
        task, problem, points, solver, pair=goal.pair, bound=bound, claims=claims, lean=lean
    )


def _changed(goal: Optimize, shown: Presented) -> list[int]:
    if goal.pair is None:
        return []
    return changed_between(*(shown.points[instance] for instance in goal.pair))


def _answer(task: Task, goal: Optimize, shown: Presented, routes: Sequence[Route] = ()) -> Answer:
    def reported(value: Bound) -> int | float | None:
        if goal.sigmoid:
            return sigmoid(float(value))
        float(value)  # raises where no reader of the result could hold it
        return None if isinstance(value, float) else plain(value)

    assert shown.bound is not None
    value = shown.evaluator.value(goal.objective)
    maximizing = task.query.kind == "maximize"
    bound = max(value, -shown.bound) if maximizing else min(value, shown.bound)
    instances = show(task.features, {name: shown.points[name] for name in task.given})
    left, right = goal.pair or ("", "")
    names = [task.features[feature].name for feature in _changed(goal, shown)]
    changes = {f"{right}.{n}": (instances[left][n], instances[right][n]) for n in names}
    return Answer(
        value=reported(value),
        bound=reported(bound),
        instances=instances,
        changes=changes if goal.pair else None,
        predictions=readings(task, shown.evaluator),
        rules=tuple([path_rule(route, task.features) for route in routes]),
        near_tie=shown.near_tie,
    )
