"""Looks for witnesses. None is trusted: each is written into an obligation, which checks it."""

from __future__ import annotations

from contextlib import suppress

from xdsl.errors import Refusal
from xdsl.ir.domains import Points
from xdsl.ir.formulas import Formula
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.protocol import Found, OutOfTime
from xdsl.queries.solver import Solver


def example(problem: Problem, solver: Solver, *more: Formula) -> Points | None:
    """None if there is none, or no time to find one."""
    with suppress(OutOfTime, Refusal):
        if isinstance(found := solver.check(propagate(problem, *more)), Found):
            return found.points()
    return None
