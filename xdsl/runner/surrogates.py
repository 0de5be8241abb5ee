"""Surrogates at run time: refitted near each row, and checked against the real model."""

from __future__ import annotations

from dataclasses import replace

from xdsl.ir.domains import Feature, Point, Value, find_label
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Substitution
from xdsl.ir.models import Model
from xdsl.ir.numbers import decimal
from xdsl.ir.problem import Constraint
from xdsl.ir.spec import Explain, Goal, Optimize, Rule, Surrogate, Task, Verify
from xdsl.results.records import Answer, Mimicry, Shown


def refitted(task: Task) -> Task:
    """The task with each surrogate that is near one of several rows fitted near this one."""
    query, trees, surrogates = task.query, {}, []
    for surrogate in query.surrogates:
        if surrogate.near is not None and surrogate.near.several:
            tree, fidelity = surrogate.fit(_given_point(task, surrogate.near.name))
            trees[surrogate.tree] = tree
            surrogate = replace(surrogate, tree=tree, fidelity=fidelity)
        surrogates.append(surrogate)
    if not trees:
        return task
    swap = Substitution(model=lambda model: trees.get(model, model))

    def swapped(constraints: tuple[Constraint, ...]) -> tuple[Constraint, ...]:
        return tuple(replace(c, formula=swap.formula(c.formula)) for c in constraints)

    query = replace(
        query,
        goal=_goal_with(query.goal, swap),
        instances=tuple(replace(i, conditions=swapped(i.conditions)) for i in query.instances),
        constraints=swapped(query.constraints),
        readings=tuple(
            replace(r, model=swap.model(r.model), term=r.term and swap.term(r.term))
            for r in query.readings
        ),
        surrogates=tuple(surrogates),
    )
    return replace(task, query=query)


def _goal_with(goal: Goal, swap: Substitution) -> Goal:
    match goal:
        case Explain(about=about):
            return replace(
                goal, about=swap.model(about) if isinstance(about, Model) else swap.formula(about)
            )
        case Rule(subject, model):
            return Rule(subject, swap.model(model))
        case Optimize(objective, distinct=distinct):
            distinct = distinct if isinstance(distinct, str) else swap.formula(distinct)
            return replace(goal, objective=swap.term(objective), distinct=distinct)
        case Verify(claim):
            return Verify(swap.formula(claim))
    return goal


def with_real_classes(answer: Answer, task: Task) -> Answer:
    """Replays the answer's points, as they are shown, on each model that a surrogate stands for."""
    points = {
        name: _given_point(task, name)
        for name, given in task.given.items()
        if len(given) == len(task.features)
    }
    for name, values in (answer.instances or answer.example or {}).items():
        if len(values) == len(task.features):
            points[name] = tuple(_value(feature, values[feature.name]) for feature in task.features)
    return replace(
        answer, surrogates=tuple(_mimicry(s, task, points) for s in task.query.surrogates)
    )


def _mimicry(surrogate: Surrogate, task: Task, points: dict[str, Point]) -> Mimicry:
    tree = surrogate.tree
    read = {reading.instance for reading in task.query.readings if reading.model is tree}
    names = [name for name in points if name in read]
    real = list(surrogate.predict([points[name] for name in names])) if names else []
    confirmed = real == [Evaluator(points).predict(tree, name) for name in names]
    classes = {name: tree.classes[label] for name, label in zip(names, real, strict=True)}
    return Mimicry(tree.name, surrogate.original, surrogate.fidelity, classes, confirmed)


def _given_point(task: Task, instance: str) -> Point:
    return tuple(task.given[instance][feature] for feature in range(len(task.features)))


def _value(feature: Feature, shown: Shown) -> Value:
    if shown is None:
        return None
    return find_label(feature.labels, shown) if feature.labels else decimal(float(shown))
