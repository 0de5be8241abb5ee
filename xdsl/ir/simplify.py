"""Folds what is known into formulas, and turns constraints on one variable into its domain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from operator import attrgetter
from typing import TypeAlias

from xdsl.ir.decisions import as_comparisons
from xdsl.ir.domains import Boxes, Choice, Domain, Interval, Point, narrowed
from xdsl.ir.evaluator import RELATIONS, Evaluator
from xdsl.ir.formulas import (
    FALSE,
    TRUE,
    And,
    Compare,
    Distance,
    Formula,
    Max,
    Op,
    Or,
    Output,
    Predicts,
    Product,
    Reciprocal,
    Same,
    Sum,
    Term,
    Var,
    Within,
    all_of,
    any_of,
    conjuncts,
    negate,
    scaled,
    weighted,
)
from xdsl.ir.models import DecisionTree, Leaf, Model
from xdsl.ir.numbers import Number, divide
from xdsl.ir.problem import Constraint, Problem

Leaves: TypeAlias = Mapping[tuple[Model, str], Leaf]  # where a tree is known to send an instance

_is_fixed = attrgetter("fixed")


def propagate(problem: Problem, *more: Formula, leaves: Leaves | None = None) -> Problem:
    """The same problem, with `more` constraints, in the form that back ends take."""
    known = Known(problem.boxes, leaves)
    pending = [*problem.constraints, *map(Constraint, more)]
    narrowing = True
    while narrowing and pending:  # each narrowing uses up an atom, so this ends
        narrowing = False
        kept: list[Constraint] = []
        for constraint in pending:
            for part in conjuncts(known.formula(constraint.formula)):
                if isinstance(part, Within):
                    if known.narrow(part.var, part.domain):
                        narrowing = True
                        continue
                elif part != FALSE:
                    kept.append(Constraint(part, constraint.span))
                    continue
                return replace(problem, constraints=(Constraint(FALSE, constraint.span),))
        pending = kept
    objective = problem.objective and known.term(problem.objective)
    return Problem(problem.features, known.boxes, tuple(pending), objective, problem.anchor)


class Known:
    """Simplifies under the knowledge that instances lie in their boxes."""

    def __init__(self, boxes: Boxes, leaves: Leaves | None = None) -> None:
        self.boxes = dict(boxes)
        self.leaves = leaves or {}
        self._points: dict[str, Point] = {}  # of the instances that were found to be fully fixed
        self._facts: Evaluator | None = None

    def domain(self, var: Var) -> Domain:
        return self.boxes[var.instance][var.feature]

    def narrow(self, var: Var, domain: Domain) -> bool:
        """Learn that the variable is in `domain`. False if it cannot be."""
        if (smaller := self.domain(var) & domain).empty:
            return False
        self.boxes[var.instance] = narrowed(self.boxes[var.instance], var.feature, smaller)
        return True

    def formula(self, formula: Formula) -> Formula:
        match formula:
            case Within(var, domain):
                return self._within(var, domain)
            case Compare(term, op):
                return self._compare(self.term(term), op)
            case Same(left, right, equal):
                if left == right:
                    return _truth(equal)
                for fixed, other in (left, right), (right, left):
                    if (domain := self.domain(fixed)).fixed:
                        same = Within(other, domain)
                        return self.formula(same if equal else negate(same))
                return formula
            case Predicts(model, instance, classes):
                if leaf := self.leaves.get((model, instance)):
                    return _truth(leaf.label in classes)
                if evaluator := self._evaluator(instance):
                    return _truth(evaluator.holds(formula))
                return formula if isinstance(model.body, DecisionTree) else as_comparisons(formula)
            case And(parts):
                return all_of(map(self.formula, parts))
            case Or(parts):
                return any_of(map(self.formula, parts))

    def term(self, term: Sum) -> Sum:
        parts = tuple([(self._part(part), weight) for part, weight in term.parts])
        return term if parts == term.parts else weighted(parts, term.constant)

    def _part(self, term: Term) -> Term:
        match term:
            case Var():
                domain = self.domain(term)
                return Sum((), domain.pick() or 0) if domain.fixed else term
            case Sum():
                return self.term(term)
            case Distance():
                evaluator = self._evaluator(term.right, term.left)
            case Output(model, instance, index):
                if leaf := self.leaves.get((model, instance)):
                    return Sum((), leaf.outputs[index])
                evaluator = self._evaluator(instance)
            case Max(terms):
                terms = tuple(map(self.term, terms))
                if any(inner.parts for inner in terms):
                    return Max(terms)
                return Sum((), max(inner.constant for inner in terms))
            case Product(left, right):
                factor, other = sorted(map(self.term, (left, right)), key=lambda s: len(s.parts))
                assert not factor.parts, "analysis admits only products with a fixed side"
                return scaled(other, factor.constant)
            case Reciprocal(inner, span):
                return Sum((), Evaluator({}).value(Reciprocal(self.term(inner), span)))
        return Sum((), evaluator.value(term)) if evaluator else term

    def _evaluator(self, *instances: str) -> Evaluator | None:
        """An evaluator, if these instances are fully fixed."""
        for instance in instances:
            if instance not in self._points:
                box = self.boxes[instance]
                if not all(map(_is_fixed, box)):
                    return None
                self._points[instance] = tuple([domain.pick() for domain in box])
        # A fixed instance's class is a fact, so a near tie falls as it does in the library.
        self._facts = self._facts or Evaluator(self._points, as_printed=True)
        return self._facts

    def _within(self, var: Var, domain: Domain) -> Formula:
        current = self.domain(var)
        if current.fixed:
            return _truth(current.pick() in domain)
        if (smaller := current & domain).empty:
            return FALSE
        return TRUE if smaller == current else Within(var, domain)

    def _compare(self, term: Sum, op: Op) -> Formula:
        match term.parts:
            case ():
                return _truth(RELATIONS[op](term.constant, 0))
            case ((Var() as var, weight),):
                return self.formula(unary(var, self.domain(var), weight, term.constant, op))
        return Compare(term, op)


def unary(var: Var, domain: Domain, weight: Number, constant: Number, op: Op) -> Formula:
    """`weight * var + constant op 0` as sets of values, none of them missing."""
    root = divide(-constant, weight)
    if isinstance(domain, Choice):
        tried = range(domain.count)[max(0, int(root)) :][:1] if op == "=" else range(domain.count)
        chosen = (v for v in tried if RELATIONS[op](weight * v + constant, 0))
        return Within(var, Choice(frozenset(chosen), domain.count))
    if op == "=":
        return Within(var, Interval(root, root))
    below = Within(var, Interval(-inf, root, high_open=op != "<="))
    above = Within(var, Interval(root, inf, low_open=op != "<="))
    return Or((below, above)) if op == "!=" else below if weight > 0 else above


def _truth(holds: bool) -> Formula:
    return TRUE if holds else FALSE
