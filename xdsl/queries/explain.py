"""`abduce`, `contrast` and `attribute`."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from itertools import islice

from xdsl.errors import XplError
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE, negate
from xdsl.ir.simplify import propagate
from xdsl.ir.spec import Explain, Status, Task
from xdsl.protocol import Found, Mask, OutOfTime, members
from xdsl.queries.evidence import Evidence
from xdsl.queries.points import present, readings, show, show_value
from xdsl.queries.solver import Solver
from xdsl.queries.subsets import Side, Subsets
from xdsl.results.records import Answer, Outcome


def explain(task: Task, goal: Explain, facts: Evidence, solver: Solver) -> Outcome:
    kind = task.query.kind
    side: Side = "contrast" if kind == "contrast" else "reason"
    limit = None if kind == "attribute" else task.query.limit
    sets: list[tuple[Mask, Found | None]] = []
    finished = True
    with solver.open(facts.problem) as session:
        subsets = Subsets(session.check, list(facts.units))
        partly_fixed = len(task.given[goal.subject]) < len(task.features)
        if partly_fixed and isinstance(session.check(subsets.everything), Found):
            cause = f"the values that `{goal.subject}` fixes force nothing"
            raise XplError(cause, hint="fix more of its features, or list the cases with `project`")
        if goal.smallest:
            weights = [goal.weights.get(next(members(unit)), 1) for unit in facts.units]
            search = subsets.smallest(side, weights, solver.deadline)
        else:
            search = subsets.minimal(side, solver.deadline)
        try:
            with closing(search):
                for found in islice(search, limit):
                    sets.append((found, subsets.witness))
        except OutOfTime:
            finished = False
            if not sets and side in subsets.so_far:
                sets.append((subsets.so_far[side], subsets.witness))
        if kind == "contrast":
            answers = [_contrast(task, goal, facts, *found, solver) for found in sets]
    if kind == "attribute":
        answers = [_shares(facts, [kept for kept, _ in sets], finished)]
    elif kind == "abduce":
        answers = [_answer(task, goal, facts, kept) for kept, _ in sets]
        if goal.inflate or goal.ranked:
            from xdsl.queries.refine import refine

            try:
                for index, (kept, _) in enumerate(sets):
                    answers[index] = refine(answers[index], kept, goal, facts, solver)
            except OutOfTime:
                finished = False
    status: Status = "timeout" if not finished else "solved" if answers else "infeasible"
    more = not finished or (len(sets) == limit and bool(sets[-1][0]))
    return Outcome(status, tuple(answers), more)


def _answer(task: Task, goal: Explain, facts: Evidence, chosen: Mask) -> Answer:
    features = task.features
    return Answer(
        features={
            features[i].name: show_value(features[i], facts.anchor[i]) for i in members(chosen)
        },
        prediction=facts.prediction,
        groups=tuple(n for unit, n in facts.units.items() if unit & chosen)
        if goal.groups
        else None,
        near_tie=facts.near_tie,
    )


def _contrast(
    task: Task, goal: Explain, facts: Evidence, freed: Mask, witness: Found | None, solver: Solver
) -> Answer:
    assert witness is not None
    problem = propagate(facts.pinning(sum(facts.units) & ~freed, facts.problem))
    shown = present(task, problem, witness.points(), solver, claims=[negate(facts.claim)])
    points = {goal.subject: shown.points[BARE]}
    return replace(
        _answer(task, goal, facts, freed),
        instances=show(task.features, points),
        predictions=readings(task, Evaluator(points, as_printed=True)),
        near_tie=facts.near_tie or shown.near_tie,
    )


def _shares(facts: Evidence, reasons: list[Mask], complete: bool) -> Answer:
    shares = {
        name: sum(bool(unit & reason) for reason in reasons) / len(reasons)
        for unit, name in facts.units.items()
    }
    return Answer(
        shares=shares,
        explanations=len(reasons),
        estimate=not complete,
        prediction=facts.prediction,
        near_tie=facts.near_tie,
    )
