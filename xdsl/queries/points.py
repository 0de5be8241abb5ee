"""From a back end's points to those that are shown: tidied, then replayed exactly as printed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from math import exp

from xdsl.errors import InternalFault, Refusal, XplError
from xdsl.ir.decisions import with_lead
from xdsl.ir.domains import Feature, Points, Value
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Formula
from xdsl.ir.models import Network
from xdsl.ir.numbers import Bound, plain
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.spec import Task
from xdsl.protocol import Found, Optimum, OutOfTime
from xdsl.queries.rounding import TOLERANCE, Tidying, as_floats, near_ties, on_decimals
from xdsl.queries.solver import Solver
from xdsl.results.records import Shown, Values

# How much more a point may cost to be clear of a network's rounding error, which nothing emulates.
PRICE_OF_SAFETY = Fraction(1, 1000)


@dataclass(frozen=True, slots=True)
class Presented:
    points: Points
    near_tie: bool
    evaluator: Evaluator  # of those points
    bound: Bound | None = None


def present(
    task: Task,
    problem: Problem,
    points: Points,
    solver: Solver,
    *,
    pair: tuple[str, str] | None = None,
    bound: Bound | None = None,
    claims: Sequence[Formula] = (),
    lean: bool = False,
) -> Presented:
    """Points of `problem` that also meet the spec and `claims` when they are typed back in.

    `pair` names the instances that changes lead from and to. `bound` comes with an objective.
    """
    shown = _replayed(task, Tidying(problem, points, pair, bound).tidied(lean), claims, bound)
    if shown is not None and not shown.near_tie:
        return shown
    ties = near_ties(problem, points if shown is None else shown.points)
    if ties and (clear := _clear_of(max(ties.values()), problem, solver)):
        safer_problem, safer_points, safer_bound = clear
        emulated = not any(isinstance(model.body, Network) for model, _ in ties)
        if bound is not None and safer_bound is not None:
            extra = (safer_bound - bound) / max(1, abs(float(bound)))
            if extra <= TOLERANCE / 2:
                safer_bound = bound
            elif shown is not None and (emulated or extra > PRICE_OF_SAFETY):
                return shown
        safer_points = Tidying(safer_problem, safer_points, pair, safer_bound).tidied()
        if safer := _replayed(task, safer_points, claims, safer_bound):
            return replace(safer, near_tie=safer.near_tie or safer_bound != bound)
    return shown or _between_floats(task, problem, points, solver, bound, claims)


def _clear_of(
    noise: float, problem: Problem, solver: Solver
) -> tuple[Problem, Points, Bound | None] | None:
    """The problem solved again, with every model's decision made by more than its noise."""
    lead = Fraction(4 * noise)
    constraints = tuple(Constraint(with_lead(c.formula, lead), c.span) for c in problem.constraints)
    safer = replace(problem, constraints=constraints)
    found = _solved(safer, solver)
    return found and (safer, *found)


def _solved(problem: Problem, solver: Solver) -> tuple[Points, Bound | None] | None:
    with suppress(OutOfTime):
        match solver.check(problem) if problem.objective is None else solver.minimize(problem):
            case Found(points):
                return points(), None
            case Optimum(points, bound, True):
                return points, bound
    return None


def _between_floats(
    task: Task,
    problem: Problem,
    points: Points,
    solver: Solver,
    bound: Bound | None,
    claims: Sequence[Formula],
) -> Presented:
    """For points that rounding spoils: others that need none, or else the nearest floats."""
    solver.deadline.check()
    valid = _in_domains(task, points) and all(map(Evaluator(points).holds, _formulas(task, claims)))
    # An ensemble is run in floats, so a value less than one float above a threshold looks invalid.
    doubtful = next(as_floats(points, task.features)) != points
    for places in (2, 6) if valid or doubtful else ():
        with suppress(Refusal):
            if found := _solved(on_decimals(problem, places), solver):
                others, least = found
                near = bound is None or least is None or least - bound <= TOLERANCE / 2
                if near and (shown := _replayed(task, others, claims, bound)):
                    return shown
    if not valid:
        cause = f"a point from the {solver.backend} back end failed its replay"
        hint = "no answer is shown that the model does not confirm; try another `--backend`"
        raise InternalFault(cause, hint=hint)
    if shown := _replayed(task, points, claims, bound, touching=True):
        return shown
    cause = "the point that was found lies between two floats, and neither of them will do"
    raise XplError(cause, hint="leave more room between the bounds that pin it")


def _replayed(
    task: Task,
    points: Points,
    claims: Sequence[Formula],
    bound: Bound | None,
    touching: bool = False,
) -> Presented | None:
    """Against the spec as it was written, which no simplification or back end has touched."""
    if _in_domains(task, points):
        for printed in as_floats(points, task.features):
            evaluator = Evaluator(printed, as_printed=True, touching=touching)
            if all(map(evaluator.holds, _formulas(task, claims))):
                return Presented(printed, bool(evaluator.near_ties), evaluator, bound)
    return None


def _in_domains(task: Task, points: Points) -> bool:
    for instance, point in points.items():
        given = task.given.get(instance, {})
        for index, (feature, value) in enumerate(zip(task.features, point, strict=True)):
            if index in given:
                if value is not given[index] and value != given[index]:
                    return False
            elif value not in feature.domain:
                return False
    return True


def _formulas(task: Task, claims: Sequence[Formula]) -> list[Formula]:
    return [*(constraint.formula for constraint in task.query.constraints), *claims]


def show_value(feature: Feature, value: Value) -> Shown:
    return None if value is None else feature.labels[int(value)] if feature.labels else plain(value)


def show(features: Sequence[Feature], points: Points) -> dict[str, Values]:
    return {
        instance: {f.name: show_value(f, value) for f, value in zip(features, point, strict=True)}
        for instance, point in points.items()
    }


def readings(task: Task, evaluator: Evaluator) -> Mapping[str, Shown]:
    """What the models say of the shown points, in the terms that the query uses."""
    values: dict[str, Shown] = {}
    for reading in task.query.readings:
        if reading.term is None:
            position = evaluator.predict(reading.model, reading.instance)
            values[reading.text] = reading.model.classes[position]
        else:
            value = float(evaluator.value(reading.term))
            values[reading.text] = sigmoid(value) if reading.sigmoid else value
    return values


def sigmoid(logit: float) -> float:
    return 1 / (1 + exp(-logit)) if logit >= 0 else exp(logit) / (1 + exp(logit))
