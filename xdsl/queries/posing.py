"""Turns a task into the problem that a back end is asked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir.domains import Box, Feature, Point
from xdsl.ir.formulas import BARE, scaled
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.ir.spec import Explain, Given, Optimize, Task


def box_of(features: Sequence[Feature], given: Given) -> Box:
    return tuple(
        [f.domain.only(given[i]) if i in given else f.domain for i, f in enumerate(features)]
    )


def fixed_box(features: Sequence[Feature], point: Point) -> Box:
    return tuple([f.domain.only(value) for f, value in zip(features, point, strict=True)])


def premises(task: Task) -> Problem:
    """The instances with their given values, under the constraints, not yet propagated.

    An explanation's constraints are over bare features, so its subject is the BARE instance too.
    """
    given, goal = dict(task.given), task.query.goal
    if isinstance(goal, Explain):
        given = dict.fromkeys((BARE, goal.subject), given[goal.subject])
    boxes = {name: box_of(task.features, values) for name, values in given.items()}
    return Problem(task.features, boxes, task.query.constraints)


def pose(task: Task) -> Problem:
    problem, goal = premises(task), task.query.goal
    if isinstance(goal, Optimize):
        objective = scaled(goal.objective, -1) if task.query.kind == "maximize" else goal.objective
        problem = replace(problem, objective=objective)
    return propagate(problem)
