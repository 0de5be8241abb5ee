"""`rule`: each path that an instance can take through a single tree."""

from __future__ import annotations

from xdsl.ir.domains import Points
from xdsl.ir.formulas import Var, about, negate
from xdsl.ir.models import Branch, DecisionTree
from xdsl.ir.paths import Route, cross
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.ir.spec import Rule, Task
from xdsl.protocol import Found, OutOfTime
from xdsl.queries.points import present, show
from xdsl.queries.solver import Solver
from xdsl.regions.cells import Cell
from xdsl.regions.shadows import shadows
from xdsl.regions.wording import constraints
from xdsl.results.conditions import path_rule
from xdsl.results.records import Answer, Outcome


def rule(task: Task, problem: Problem, solver: Solver) -> Outcome:
    goal = task.query.goal
    assert isinstance(goal, Rule)
    answers: list[Answer] = []
    try:
        for case, (route,) in cross(problem, [(goal.model, goal.subject)]):
            if isinstance(found := solver.check(case), Found):
                if len(answers) == task.query.limit:
                    return Outcome("solved", tuple(answers), more=True)
                answers.append(_answer(task, case, route, found.points(), solver))
    except OutOfTime:
        return Outcome("timeout", tuple(answers), more=True)
    return Outcome("solved" if answers else "infeasible", tuple(answers))


def _answer(task: Task, case: Problem, route: Route, points: Points, solver: Solver) -> Answer:
    cell = _own_cell(task, route, points, solver)
    if route.path.rest:
        case = propagate(case, *cell.atoms())
    shown = present(task, case, points, solver)
    return Answer(
        constraints=constraints(cell, task.features),
        example=show(task.features, shown.points),
        rules=(path_rule(route, task.features),),
        near_tie=shown.near_tie,
    )


def _own_cell(task: Task, route: Route, points: Points, solver: Solver) -> Cell:
    """What the path asks of any instance. Where that is not convex, the part around the point."""
    tree, instance = route.model.body, route.instance
    assert isinstance(tree, DecisionTree)
    turns = []
    for index, held in route.path.turns:
        branch = tree.nodes[index]
        assert isinstance(branch, Branch)
        turns.append(about(instance, branch.condition if held else negate(branch.condition)))
    declared = tuple(feature.domain for feature in task.features)
    free = Problem(task.features, {instance: declared})
    variables = [Var(instance, feature) for feature in range(len(declared))]
    path = propagate(free, *turns)
    (cell,) = next(shadows(path, variables, solver.exact, solver.deadline, points))
    return cell
