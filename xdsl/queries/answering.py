"""Hands a task to the algorithm for its kind of query."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from xdsl.clock import uncounted
from xdsl.errors import XplError
from xdsl.ir.problem import Problem
from xdsl.ir.spec import Explain, Optimize, Project, Rule, Task, Verify
from xdsl.protocol import Deadline, OutOfTime, Posed, members
from xdsl.queries.conflict import conflict
from xdsl.queries.evidence import evidence
from xdsl.queries.explain import explain
from xdsl.queries.optimize import optimize
from xdsl.queries.posing import pose, premises
from xdsl.queries.solver import Backends, Solver
from xdsl.queries.verify import refutation, verify
from xdsl.results.records import Outcome


def answer(task: Task, solver: Solver) -> Outcome:
    goal = task.query.goal
    clashing: Callable[[], Problem] = partial(premises, task)
    try:
        match goal:
            case Explain():
                if (facts := evidence(task, goal, solver)) is None:
                    outcome = Outcome("infeasible")
                else:
                    outcome = explain(task, goal, facts, solver)
                    clashing = facts.overturning
            case Optimize():
                outcome = optimize(task, goal, pose(task), solver)
            case Verify():
                outcome = verify(task, goal, pose(task), solver)
            case Project():
                with uncounted():
                    from xdsl.queries.project import project
                outcome = project(task, pose(task), solver)
            case Rule():
                with uncounted():
                    from xdsl.queries.rule import rule
                outcome = rule(task, pose(task), solver)
    except OutOfTime:
        return Outcome("timeout", more=True)
    if outcome.status != "infeasible":
        return outcome
    return conflict(clashing(), solver)


def check_posing(task: Task) -> None:
    """Raise what `answer` would before it asks a back end."""
    goal = task.query.goal
    if isinstance(goal, Explain) and len(task.given[goal.subject]) == len(task.features):
        evidence(task, goal, Solver(Backends(), Deadline()))
    elif isinstance(goal, Verify):
        refutation(goal, pose(task))
    else:
        pose(task)


def posed(task: Task, solver: Solver) -> Posed:
    """The problem that `xpl compile` writes."""
    goal = task.query.goal
    if isinstance(goal, Verify):
        return Posed(task, refutation(goal, pose(task)), premises=pose(task))
    if not isinstance(goal, Explain):
        return Posed(task, pose(task))
    if (facts := evidence(task, goal, solver)) is None:
        raise XplError(f"`{goal.subject}` breaks the constraints, so there is nothing to explain")
    return Posed(task, facts.problem, tuple(i for unit in facts.units for i in members(unit)))
