"""Reads an answer back from the names, labels and numbers that it prints."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from math import inf, log

from xdsl.certificates.meaning import Scope
from xdsl.certificates.script import Script
from xdsl.certificates.smtlib import bounded
from xdsl.errors import InternalFault
from xdsl.ir.domains import ONLY_MISSING, Choice, Interval, Label, Points, Value, find_label
from xdsl.ir.formulas import (
    Compare,
    Formula,
    Op,
    Predicts,
    Var,
    Within,
    all_of,
    any_of,
    negate,
    scaled,
    weighted,
)
from xdsl.ir.numbers import Bound, Number, decimal, magnitude, plain, printable
from xdsl.ir.spec import Given, Task
from xdsl.results.conditions import key
from xdsl.results.records import Answer, Condition, Membership, Shown, Values

TOLERANCE = Fraction(1, 10**6)  # between an optimum and its bound
DIGITS = Fraction(1, 10**9)  # between a printed float and what it stands for

_RELATIONS: Mapping[str, tuple[int, Op]] = {
    "<": (1, "<"),
    "<=": (1, "<="),
    "=": (1, "="),
    ">=": (-1, "<="),
    ">": (-1, "<"),
}


def exact(number: Number | float) -> Number:
    return decimal(number) if isinstance(number, float) else number


def position(labels: Sequence[Label], label: Shown) -> int:
    if label is None or (found := find_label(labels, label)) is None:
        raise InternalFault(f"the answer names `{label}`, which the spec does not have")
    return found


def values(task: Task, shown: Values) -> Given:
    indices = {feature.name: index for index, feature in enumerate(task.features)}
    return {indices[name]: value(task, indices[name], each) for name, each in shown.items()}


def points(task: Task, shown: Mapping[str, Values] | None) -> Points:
    read = {instance: values(task, each) for instance, each in (shown or {}).items()}
    return {name: tuple(each[i] for i in range(len(task.features))) for name, each in read.items()}


def value(task: Task, index: int, shown: Shown) -> Value:
    """A given value or a grid's point that no decimal equals is known by what it prints as."""
    feature = task.features[index]
    if shown is None:
        return None
    if not isinstance(feature.domain, Interval):
        return position(feature.labels, shown)
    assert not isinstance(shown, str)
    number, grid = exact(shown), feature.domain.grid
    meant = [given.get(index) for given in task.given.values()]
    meant += [grid.at_most(number), grid.at_least(number)] if grid else []
    return next((n for n in meant if n and not printable(n) and plain(n) == shown), number)


def agreeing(task: Task, instance: str, given: Given) -> Formula:
    return all_of(
        Within(Var(instance, i), task.features[i].domain.only(v)) for i, v in given.items()
    )


def region(task: Task, variables: Iterable[Var], conditions: Iterable[Condition]) -> Formula:
    named = {key(var, task.features): var for var in variables}
    return all_of(_condition(task, named, condition) for condition in conditions)


def _condition(task: Task, named: Mapping[str, Var], condition: Condition) -> Formula:
    if isinstance(condition, Membership):
        var = named[condition.feature]
        if not (labels := task.features[var.feature].labels):
            return Within(var, ONLY_MISSING)
        chosen = frozenset(position(labels, label) for label in condition.values)
        return Within(var, Choice(chosen, len(labels), condition.or_missing))
    terms = [(named[name], weight) for name, weight in condition.terms.items()]
    sign, op = _RELATIONS[condition.op]
    domains = {var: task.features[var.feature].domain for var, _ in terms}
    absent = any_of(Within(var, d.only(None)) for var, d in domains.items() if d.missing)
    holds = Compare(scaled(weighted(terms, -condition.rhs), sign), op)
    return any_of([absent, holds]) if condition.or_missing else all_of([negate(absent), holds])


def span(shown: Number | float, tolerance: Number, sigmoid: bool = False) -> tuple[Bound, Bound]:
    """Where a term lies, if it or its sigmoid is within a relative tolerance of a number."""
    number = exact(shown)
    slack = tolerance * max(1, magnitude(number))
    low, high = number - slack, number + slack
    return (_logit(low), _logit(high)) if sigmoid else (low, high)


def _logit(probability: Number) -> Bound:
    if not 0 < probability < 1:
        return inf if probability > 0 else -inf
    return decimal(log(probability / (1 - probability)))


def state_predictions(script: Script, task: Task, answer: Answer, scope: Scope) -> None:
    """What the answer says that the models make of its points."""
    readings = {reading.text: reading for reading in task.query.readings}
    for text, shown in (answer.predictions or {}).items():
        reading, note = readings[text], f"The answer says {text} = {shown}"
        if reading.term is None:
            label = position(reading.model.classes, shown)
            script.holds(Predicts(reading.model, reading.instance, frozenset([label])), scope, note)
        else:
            assert isinstance(shown, float | int)
            ends = span(shown, DIGITS, reading.sigmoid)
            script.require(bounded(script.term(reading.term, scope), *ends), note)
