"""`holds`, `violated` and `infeasible`."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from xdsl.certificates import printed
from xdsl.certificates.script import Part, Script
from xdsl.certificates.searching import example
from xdsl.ir.formulas import negate
from xdsl.ir.problem import Problem
from xdsl.ir.spec import Task, Verify
from xdsl.queries.posing import premises
from xdsl.queries.solver import Solver
from xdsl.results.records import Clash, Result


def verified(task: Task, goal: Verify, result: Result, solver: Solver) -> Iterator[Part]:
    problem, claim = premises(task), task.query.asked
    failure = f"The claim fails: {claim}"
    if result.status == "holds":
        script = Script(task.features)
        script.holds(negate(goal.claim), script.anywhere(problem), failure)
        yield script.obligation("holds", "unsat", f"Wherever the premises hold, so does {claim}.")
        script = Script(task.features)
        script.witness(problem, example(problem, solver), "Points that meet the premises")
        yield script.obligation("premises", "sat", "The premises can hold.")
    elif result.status == "violated":
        (answer,), script = result.answers, Script(task.features)
        points = printed.points(task, answer.instances)
        scope = script.witness(problem, points, "The counterexample", printed=True)
        script.holds(negate(goal.claim), scope, failure)
        printed.state_predictions(script, task, answer, scope)
        proves = f"The counterexample meets the premises, and not {claim}."
        yield script.obligation("counterexample", "sat", proves)


def infeasible(problem: Problem, result: Result, solver: Solver) -> Iterator[Part]:
    def keeping(clashes: Collection[Clash]) -> Problem:
        lines = {(clash.file, clash.line) for clash in clashes}
        kept = (
            c
            for c in problem.constraints
            if not c.span or (c.span.source.name, c.span.line) in lines
        )
        return replace(problem, constraints=tuple(kept))

    conflict = result.conflict or ()
    script = Script(problem.features)
    script.anywhere(keeping(conflict))
    lines = "".join(f", with line {clash.line} ({clash.text})" for clash in conflict)
    proves = f"The domains and the given values{lines} leave no answer."
    yield script.obligation("infeasible", "unsat", proves)
    if conflict:
        script = Script(problem.features)
        for clash in conflict:
            rest = keeping([other for other in conflict if other is not clash])
            script.witness(rest, example(rest, solver), f"Without {clash.file}, line {clash.line}")
        yield script.obligation(
            "conflict", "sat", "Without any one of its lines, the rest can hold."
        )
