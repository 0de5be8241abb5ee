"""`minimize` and `maximize`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from xdsl.certificates import printed
from xdsl.certificates.meaning import Scope
from xdsl.certificates.paths import conclusion, turns
from xdsl.certificates.printed import DIGITS, TOLERANCE
from xdsl.certificates.script import Obligation, Part, Script, Uncovered
from xdsl.certificates.smtlib import bounded, negation, numeral
from xdsl.ir.domains import Point, Points
from xdsl.ir.formulas import (
    Formula,
    Same,
    Var,
    all_of,
    any_of,
    calls_in,
    instances_in,
    negate,
    renaming,
)
from xdsl.ir.paths import only_trees
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.spec import EARLIER, Optimize, Task
from xdsl.queries.points import PRICE_OF_SAFETY
from xdsl.queries.posing import fixed_box, premises
from xdsl.results.conditions import key
from xdsl.results.records import Answer, Result


class Optima:
    def __init__(self, task: Task, goal: Optimize) -> None:
        self.task, self.goal = task, goal
        self.problem = premises(task)
        self.maximizing = task.query.kind == "maximize"
        self.models = {m.name: m for m, _ in calls_in(*self.problem.formulas, goal.objective)}

    def parts(self, result: Result) -> Iterator[Part]:
        task, solved = self.task, result.status == "solved"
        if result.status == "unbounded":
            yield self._unbounded()
            return
        problem, script = self.problem, Script(task.features)
        earlier: dict[str, Point] = {}
        for number, answer in enumerate(result.answers, start=1):
            points = printed.points(task, answer.instances)
            scope = script.witness(problem, {**earlier, **points}, f"Answer {number}", printed=True)
            self._state(script, answer, scope, solved)
            path = all_of(turns(task, self.models[r.model], r, points) for r in answer.rules)
            if answer.rules:
                script.holds(path, scope, "It takes these paths.")
            if answer.bound is not None:
                # After a timeout, a path that was not tried may hold a better point.
                rivals = problem if solved else _also(problem, path)
                yield from self._bound(rivals, answer, number)
            if isinstance(distinct := self.goal.distinct, str):
                problem = _also(
                    problem, negate(path) if distinct == "rule" else self._fewer(points)
                )
            else:
                name = f"{EARLIER} {number}"
                earlier[name] = points[self._compared(distinct)]
                boxes = {**problem.boxes, name: fixed_box(task.features, earlier[name])}
                differs = renaming(EARLIER, name).formula(distinct)
                problem = _also(replace(problem, boxes=boxes), differs)
        if result.answers or solved:
            proves = (
                "Each answer meets the constraints, differs from earlier ones, and is as printed."
            )
            if not result.answers:
                script.require("false", "A solved query has an answer.")
            yield script.obligation("points", "sat", proves)
        if solved and not result.more:
            (script := Script(task.features)).anywhere(problem)
            yield script.obligation(
                "complete", "unsat", "No further point differs from all answers."
            )
        if any(answer.changes for answer in result.answers):
            yield Uncovered("That no change can be undone at no cost.")

    def _state(self, script: Script, answer: Answer, scope: Scope, solved: bool) -> None:
        task, goal = self.task, self.goal
        assert answer.value is not None
        ends = printed.span(answer.value, DIGITS, goal.sigmoid)
        note = f"Its value of {task.query.asked} is {answer.value}"
        script.require(bounded(script.term(goal.objective, scope), *ends), note)
        if solved:
            assert answer.bound is not None
            ends = printed.span(answer.value, TOLERANCE)
            note = f"Its bound, {answer.bound}, is within 1e-6 of that."
            script.require(bounded(numeral(printed.exact(answer.bound)), *ends), note)
        printed.state_predictions(script, task, answer, scope)
        for rule in answer.rules:
            note = f"{rule.model}({rule.instance}) is {rule.label} where {rule.text}"
            script.require(conclusion(script, self.models[rule.model], rule, scope), note)
        if goal.pair is None:
            return
        script.note("It changes what it lists, and nothing else.")
        for index in range(len(task.features)):
            old, new = (Var(instance, index) for instance in goal.pair)
            change = (answer.changes or {}).get(key(new, task.features))
            stated: list[Formula] = [Same(old, new, equal=change is None)]
            for instance, shown in zip(goal.pair, change or (), strict=False):
                given = {index: printed.value(task, index, shown)}
                stated.append(printed.agreeing(task, instance, given))
            script.holds(all_of(stated), scope, "")

    def _bound(self, problem: Problem, answer: Answer, number: int) -> Iterator[Part]:
        assert answer.bound is not None
        tolerance = TOLERANCE
        if answer.near_tie and not only_trees(replace(problem, objective=self.goal.objective)):
            tolerance += PRICE_OF_SAFETY
            yield Uncovered(f"Answer {number} is near a tie, so its bound is proved only to 0.1%.")
        low, high = printed.span(answer.bound, tolerance, self.goal.sigmoid)
        script, asked = Script(self.task.features), self.task.query.asked
        objective = script.term(self.goal.objective, script.anywhere(problem))
        ends, side = ((-inf, high), "above") if self.maximizing else ((low, inf), "below")
        better = f"{asked} is {side} {answer.bound} by more than {float(tolerance):g}"
        script.require(negation(bounded(objective, *ends)), f"{better}, relative above 1.")
        rivals = "" if number == 1 else " that differs from the earlier answers"
        yield script.obligation(f"bound-{number}", "unsat", f"At no point{rivals}, {better}.")

    def _unbounded(self) -> Obligation:
        script = Script(self.task.features)
        script.lines.append("(declare-const bound Real)")

        def beyond(scope: Scope) -> str:
            objective = script.term(self.goal.objective, scope)
            return f"({'>' if self.maximizing else '<'} {objective} bound)"

        script.require(script.unreachable(self.problem, {}, beyond), "No point gets past `bound`.")
        return script.obligation("unbounded", "unsat", f"{self.task.query.asked} has no bound.")

    def _fewer(self, points: Points) -> Formula:
        """Some change of this answer is not made."""
        if self.goal.pair is None:
            return any_of(())
        left, right = self.goal.pair
        changed = (i for i, value in enumerate(points[left]) if value != points[right][i])
        return any_of(Same(Var(left, i), Var(right, i)) for i in changed)

    def _compared(self, distinct: Formula) -> str:
        """The instance that `earlier` stands for."""
        named = (instance for instance in instances_in(distinct) if instance != EARLIER)
        return max(named, key=lambda name: len(self.task.given[name]) < len(self.task.features))


def _also(problem: Problem, formula: Formula) -> Problem:
    return replace(problem, constraints=(*problem.constraints, Constraint(formula)))
