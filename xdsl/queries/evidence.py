"""What `abduce`, `contrast` and `attribute` explain, posed as a search for a counterexample."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction

from xdsl.errors import XplError
from xdsl.ir.decisions import with_lead
from xdsl.ir.domains import Domain, Feature, Point, around
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE, FALSE, Formula, Predicts, conjuncts, instances_in, negate
from xdsl.ir.models import Model
from xdsl.ir.numbers import Number
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.simplify import Known, propagate
from xdsl.ir.spec import Explain, Given, Instance, Task
from xdsl.protocol import Found, Mask, members
from xdsl.queries.posing import fixed_box, pose
from xdsl.queries.solver import Solver
from xdsl.results.records import Shown


@dataclass(frozen=True, slots=True)
class Evidence:
    claim: Formula  # over bare features
    prediction: Shown
    anchor: Point  # the subject, with its open features filled in
    setting: Problem  # where the subject may vary, not yet propagated
    problem: Problem  # the part of that where the claim fails
    units: dict[Mask, str]  # each given feature or group with its name, in the order of dropping
    near_tie: bool

    def overturning(self) -> Problem:
        """`problem` with its constraints as the spec has them, to find those that clash."""
        constraints = (*self.setting.constraints, Constraint(negate(self.claim)))
        return replace(self.setting, constraints=constraints, anchor=None)

    def pinning(self, kept: Mask, problem: Problem) -> Problem:
        """The problem with these features fixed at the subject's values, not yet propagated."""
        box = list(problem.boxes[BARE])
        for feature in members(kept):
            box[feature] = box[feature].only(self.anchor[feature])
        return replace(problem, boxes={**problem.boxes, BARE: tuple(box)}, anchor=None)


def evidence(task: Task, goal: Explain, solver: Solver) -> Evidence | None:
    """None if the subject itself breaks the constraints."""
    features, given = task.features, task.given[goal.subject]
    if len(given) == len(features):
        anchor = tuple([given[feature] for feature in range(len(features))])
    elif isinstance(completion := solver.check(pose(task)), Found):
        anchor = completion.points()[BARE]
    else:
        return None
    evaluator = Evaluator({BARE: anchor, goal.subject: anchor}, as_printed=True)
    constraints = task.query.constraints
    if not all(Evaluator(evaluator.points).holds(c.formula) for c in constraints):
        return None
    claim, prediction = _claim(goal.about, evaluator)
    if not evaluator.holds(claim):
        raise XplError(f"the claim does not hold of `{goal.subject}`, so nothing explains it")
    boxes = {BARE: tuple([_reach(f, i, given, goal.within) for i, f in enumerate(features)])}
    if goal.subject in instances_in(*(constraint.formula for constraint in constraints)):
        boxes[goal.subject] = fixed_box(features, anchor)
    setting = propagate(written := Problem(features, boxes, constraints, anchor=anchor))
    # Not propagated: that would narrow the box until it no longer held the anchor.
    failure = Known(setting.boxes).formula(negate(claim))
    if evaluator.near_ties and Evaluator(evaluator.points).holds(failure):
        # The library's rounding decided this row, so explain it up to that rounding.
        failure = with_lead(failure, Fraction(max(evaluator.near_ties.values())))
    kept = () if failure == FALSE else setting.constraints
    problem = replace(setting, constraints=(*kept, *map(Constraint, conjuncts(failure))))
    units = _units(task, goal, given)
    return Evidence(claim, prediction, anchor, written, problem, units, bool(evaluator.near_ties))


def _claim(about: Model | Formula, evaluator: Evaluator) -> tuple[Formula, Shown]:
    if isinstance(about, Model):
        label = evaluator.predict(about, BARE)
        return Predicts(about, BARE, frozenset([label])), about.classes[label]
    if isinstance(about, Predicts) and len(about.classes) == 1:
        return about, about.model.classes[min(about.classes)]
    return about, None


def _reach(feature: Feature, index: int, given: Given, radius: Number | None) -> Domain:
    """The values that lie within `radius` of the given one."""
    if radius is None or index not in given:
        return feature.domain
    return around(feature.domain, given[index], radius, feature.width)


def _units(task: Task, goal: Explain, given: Given) -> dict[Mask, str]:
    if isinstance(goal.order, Instance):
        ranks = {f: value for f, value in task.given[goal.order.name].items() if value is not None}
        first = sorted(ranks, key=lambda feature: (ranks[feature], feature))
    else:
        first = list(goal.order or ())
    groups = {
        feature: (sum(1 << member for member in members if member in given), name)
        for name, members in goal.groups
        for feature in members
    }
    return dict(
        groups.get(feature) or (1 << feature, task.features[feature].name)
        for feature in (*first, *range(len(task.features)))
        if feature in given
    )
