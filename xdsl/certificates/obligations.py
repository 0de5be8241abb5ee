"""Hands a result to the obligations for its kind and status."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.certificates.explanations import explained
from xdsl.certificates.optima import Optima
from xdsl.certificates.regions import projected, ruled
from xdsl.certificates.script import Part, Uncovered
from xdsl.certificates.verdicts import infeasible, verified
from xdsl.ir.spec import Explain, Optimize, Project, Rule, Task, Verify
from xdsl.queries.posing import premises
from xdsl.queries.solver import Solver
from xdsl.results.records import Result


def obligations(task: Task, result: Result, solver: Solver) -> Iterator[Part]:
    """What a result claims, and what of that is left unproved. The solver only finds witnesses."""
    if result.status == "timeout":
        yield Uncovered("Time ran out, so no answer is claimed to be minimal, best or the last.")
        if not result.answers:
            return
    if task.query.surrogates:
        yield Uncovered("A surrogate's fidelity, and all that is said of the model that it mimics.")
    match goal := task.query.goal:
        case Explain():
            yield from explained(task, goal, result, solver)
        case _ if result.status == "infeasible":
            yield from infeasible(premises(task), result, solver)
        case Optimize():
            yield from Optima(task, goal).parts(result)
        case Project():
            yield from projected(task, goal, result)
        case Rule():
            yield from ruled(task, goal, result)
        case Verify():
            yield from verified(task, goal, result, solver)
