"""Splits a case into smaller ones, to be rid of a point that breaks a constraint."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf, isfinite, prod

from xdsl.ir.domains import Boxes, Choice, Domain, Interval, Points, edge
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import (
    And,
    Compare,
    Distance,
    Formula,
    Max,
    Or,
    Same,
    Var,
    Within,
    all_of,
    calls_in,
    minus,
    negate,
    scaled,
    walk,
    weighted,
)
from xdsl.ir.models import Ensemble
from xdsl.ir.numbers import Number, divide
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.simplify import propagate, unary

from .boxes import extremes
from .budgets import budget_of


def by_alternatives(
    problem: Problem, broken: Sequence[Constraint], points: Points
) -> list[Problem] | None:
    """One case for each way to meet the broken constraint that has the fewest ways."""
    choices = [(ways, c) for c in broken if (ways := _ways(c.formula, problem, points)) is not None]
    if not choices:
        return None
    ways, chosen = min(choices, key=lambda choice: len(choice[0]))
    others = [constraint for constraint in problem.constraints if constraint is not chosen]
    cases = []
    for way in ways:
        constraints = (Constraint(way, chosen.span), *others)
        cases.append(propagate(replace(problem, constraints=constraints)))
        if isinstance(opposite := negate(way), Within):  # disjoint cases, where that is free
            others.append(Constraint(opposite))
    return cases


def _ways(formula: Formula, problem: Problem, points: Points) -> Sequence[Formula] | None:
    """Formulas that together mean the same, and are each simpler."""
    if budget := budget_of(formula, len(problem.features)):
        return budget.ways(problem.boxes, points)
    match formula:
        case Within() | And():
            return [formula]
        case Or(parts):
            return parts
        case Compare(term, "!="):
            return Compare(term, "<"), Compare(scaled(term, -1), "<")
        case Compare(term, op) if peaks := [p for p in term.parts if isinstance(p[0], Max)]:
            if op == "=":
                return [And((Compare(term, "<="), Compare(scaled(term, -1), "<=")))]
            peak, weight = peaks[0]
            assert isinstance(peak, Max)
            swapped = (weighted([(term, 1), (peak, -weight), (t, weight)]) for t in peak.terms)
            each = [Compare(one, op) for one in swapped]
            return [all_of(each)] if weight > 0 else each
        case Same(left, right, False):
            a, b = (Within(var, _present(problem, var)) for var in (left, right))
            apart = Compare(minus(left, right), "!=")
            return all_of([a, b, apart]), all_of([a, negate(b)]), all_of([negate(a), b])
    return None


def _present(problem: Problem, var: Var) -> Domain:
    domain = problem.boxes[var.instance][var.feature]
    return replace(domain, missing=False) if isinstance(domain, Choice) else Interval()


def by_bounds(
    problem: Problem, broken: Sequence[Constraint], points: Points
) -> list[Problem] | None:
    """The case within the bounds that a linear constraint implies, if these exclude the points."""
    for constraint in broken:
        bounds = all_of(_implied_bounds(constraint.formula, problem.boxes))
        if not Evaluator(points).holds(bounds):
            return [propagate(problem, bounds)]
    return None


def _implied_bounds(formula: Formula, boxes: Boxes) -> Iterator[Formula]:
    """What each variable must do even if all the others help as much as they can."""
    if not isinstance(formula, Compare) or formula.op == "!=":
        return
    for term in (formula.term, scaled(formula.term, -1))[: 1 + (formula.op == "=")]:
        linear = [(var, weight) for var, weight in term.parts if isinstance(var, Var)]
        domains = [boxes[var.instance][var.feature] for var, _ in linear]
        if len(linear) < len(term.parts) or any(domain.missing for domain in domains):
            return
        for (var, weight), domain in zip(linear, domains, strict=True):
            least, attained, _ = extremes([part for part in linear if part[0] != var], boxes)
            if not isinstance(least, float):
                strict = formula.op == "<" or not attained
                yield unary(var, domain, weight, term.constant + least, "<" if strict else "<=")


def by_thresholds(
    problem: Problem, broken: Sequence[Constraint], models: Sequence[Ensemble]
) -> list[Problem] | None:
    """Halves the thresholds within a coupled number's range. None once it lies in one cell."""
    most: tuple[int, Var, Number] | None = None
    for var in dict.fromkeys(var for constraint in broken for var in _read(constraint.formula)):
        domain = problem.boxes[var.instance][var.feature]
        if isinstance(domain, Interval) and domain.has_values:
            cuts = _thresholds(tuple(models), var.feature)
            first, last = (bisect_left(cuts, end) for end in (domain.low, domain.high))
            first += domain.low_open and cuts[first : first + 1] == [domain.low]
            if last - first > (most[0] if most else 0):
                most = last - first, var, cuts[(first + last) // 2]
    return most and by_cut(problem, Within(most[1], Interval(high=most[2])))


@lru_cache(maxsize=256)
def _thresholds(models: tuple[Ensemble, ...], feature: int) -> list[Number]:
    cuts = {cut for model in models for cut in model.threshold[model.feature == feature].tolist()}
    return [edge(cut) for cut in sorted(cuts) if isfinite(cut)]


def by_cut(problem: Problem, cut: Formula) -> list[Problem]:
    return [propagate(problem, cut), propagate(problem, negate(cut))]


def by_halves(problem: Problem, broken: Sequence[Constraint], most: float) -> list[Problem] | None:
    """Halves a finite domain, if under `most` choices of values leave a constraint one variable."""
    for constraint in broken:
        if calls_in(constraint.formula):
            continue
        read = _read(constraint.formula)
        domains = {var: problem.boxes[var.instance][var.feature] for var in read}
        sizes = sorted((_size(domain), var) for var, domain in domains.items() if not domain.fixed)
        if not sizes:
            return []
        if len(sizes) <= 3 and prod(size for size, _ in sizes[:-1] or sizes) < most:
            var = sizes[0][1]
            return by_cut(problem, Within(var, _half(domains[var])))
    return None


def _read(formula: Formula) -> Iterator[Var]:
    for node in walk(formula):
        if isinstance(node, Var):
            yield node
        elif isinstance(node, Distance):
            yield from (Var(side, f) for side in (node.left, node.right) for f in node.features)


def _size(domain: Domain) -> float:
    if isinstance(domain, Choice):
        return len(domain.values)
    return 1 + float((domain.high - domain.low) / domain.grid.step) if domain.grid else inf


def _half(domain: Domain) -> Domain:
    """Some of the values of a finite domain that has several, but not all."""
    if isinstance(domain, Choice):
        lower = sorted(domain.values)[: (len(domain.values) + 1) // 2]
        return Choice(frozenset(lower), domain.count)
    assert not isinstance(domain.low, float) and not isinstance(domain.high, float)
    return Interval(-inf, divide(domain.low + domain.high, 2))
